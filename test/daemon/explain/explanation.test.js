import { expect, test } from "vitest";
import { explanationOf, journalOnDisk, lookUp } from "../../../src/daemon/explain/explanation.ts";
import { scratch } from "../../support/files.js";
import { recording, START, target } from "../journal/support.js";

const traffic = { rate: 10, throughput: 10, meanLatency: 0.4, lateShare: 0.02 };
const predicted = { meanLatency: 0.5, lateShare: 0.01, horizon: 20, unchanged: { meanLatency: 3, lateShare: 0.8 } };

function round(time, { previous, replicas = previous, ready = previous, ...decision }) {
  const proposal = { kind: "fixed", replicas };
  return {
    target: "app",
    time,
    observation: { replicas: previous, ready },
    decision: { previous, replicas, traffic, proposal, guards: [], predicted: null, ...decision },
  };
}

/** The sections by title, for a change from 2 to 4 and the rounds that follow it 5 s apart, with a window of 10 s. */
function sectionsAfter(rounds, story = {}) {
  const record = round(0, { previous: 2, replicas: 4, predicted });
  const later = rounds.map((one, index) => round(5 * (index + 1), one));
  const rest = { events: [], nodes: [], gaps: [], window: 10, dryRun: false, isGrowing: false, change: null, since: 0 };
  const { headline, sections } = explanationOf({ record, later, interval: 5, ...rest, ...story });
  return { headline, ...Object.fromEntries(sections.map(({ title, lines }) => [title, lines])) };
}
const happened = (...args) => sectionsAfter(...args)["What then happened"];

test("a change is followed to its write, its replicas, its prediction and what came next", () => {
  const rounds = [2, 3, 4, 4].map((ready) => ({ previous: 4, ready }));
  const events = [{ time: 22, event: "pin", text: "app was pinned" }];
  expect(happened([...rounds, { previous: 4, replicas: 1 }], { events })).toEqual([
    "the write took: the platform showed 4 requested after 5 s",
    "4 replicas ready after 15 s",
    "measured over those 20 s: 400 ms and 2 % late, against the predicted 500 ms and 1 % late",
    "after 22 s: app was pinned",
    "after 25 s: scaled from 4 to 1",
  ]);
});

test("what is too early to say is told from what will never be known", () => {
  expect(happened([], { isGrowing: true })).toEqual([
    "it is too early to say whether the write took",
    "it is too early to check the prediction, which covers 20 s",
  ]);
  expect(happened([])).toEqual([
    "whether the write took cannot be known: no later count is recorded",
    "the prediction cannot be checked: no latency is recorded for all of its 20 s",
    "the journal breaks off here, as it does when the daemon stops",
  ]);
});

test("a write that fails is one change that did not take, however often it is tried", () => {
  const lines = happened(Array(4).fill({ previous: 2, replicas: 4 }), { isGrowing: true });
  expect(lines[0]).toContain("the write did not take: the platform showed 2 requested after 15 s");
  expect(lines[1]).toBe("the prediction cannot be checked: it is for 4 replicas, and the count was 2 after 5 s");
  expect(lines.at(-1)).toBe("no further change in the next 20 s");
});

test("nothing is said to have been scaled that was not", () => {
  const story = sectionsAfter([4, 5, 5, 5, 5].map((replicas) => ({ previous: 2, replicas })));
  expect(story.headline).toBe("app was to be scaled up from 2 to 4 replicas, but the write did not take");
  expect(story["What then happened"].at(-1)).toBe("after 10 s: tried in vain to scale from 2 to 5");
});

test("rounds that are missing are named, in their place among the rest", () => {
  const later = [5, 200].map((time) => round(time, { previous: 4 }));
  expect(happened([], { record: round(0, { previous: 4 }), later }).slice(0, 2)).toEqual([
    "after 5 s: no round is recorded for 3.33 min, as when the daemon is stopped",
    "after 3.33 min: load 10/s, mean latency 400 ms, 2 % late",
  ]);
});

test("a target that follows another is not said to lack a load", () => {
  const proposal = { kind: "group", leader: "api", globalScale: 2, inverse: false, replicas: 1 };
  const follower = { previous: 1, traffic: null, proposal };
  expect(JSON.stringify(sectionsAfter([follower, follower], { record: round(0, follower) }))).not.toContain("load");
});

test("a horizon that the journal has rounded up is still one window", () => {
  const record = round(0, { previous: 4, predicted: { ...predicted, horizon: 11.6667 } });
  const lines = happened(Array(6).fill({ previous: 4 }), { record, window: 35 / 3 });
  expect(lines[0]).toMatch(/^measured over those 11.7 s: 400 ms/);
});

test("replicas that never start are not called ready", () => {
  expect(happened(Array(3).fill({ previous: 4, ready: 2 }))).toContain("2 replicas ready after 15 s, not yet 4");
});

test("each guard shows its before and after, also one from another release", () => {
  const guards = [
    { code: "maximum", before: 9, after: 8 },
    { code: "moon-phase", before: 8, after: 4 },
  ];
  const record = round(0, { previous: 2, replicas: 4, guards, proposal: { kind: "oracle", replicas: 9 } });
  expect(sectionsAfter([], { record })).toMatchObject({
    "What was proposed": ["9 replicas, by the oracle policy"],
    "Which guard changed it": [
      "9 → 8: capped at the maximum of 8 (maximum)",
      "8 → 4: a guard of another release (moon-phase)",
    ],
  });
});

test("every kind of proposal is explained from the files, and a hold leads back to the last change", async () => {
  const targets = [
    ...["fuzzy", "predictive", "hpa", "kpa", "openfaas-alert"].map((policy) => target(policy, { policy })),
    { name: "member", replicas: { max: 4 }, group: { leader: "fuzzy", defaultScale: 1 } },
    { name: "spare", replicas: { max: 4 }, background: true },
  ];
  const run = recording(scratch(), { targets, served: true });
  for (let batch = 0; batch < 3; batch++) await run.runAndFlush(6);
  const source = { journal: journalOnDisk(run.directory), window: 20, interval: 5, dryRun: false, now: null };
  const all = await Promise.all(targets.map(({ name }) => lookUp(source, name, START + 62)));
  expect(all.map(({ decision }) => decision.proposal.kind)).toEqual([
    ...["fuzzy", "predictive", "hpa", "kpa", "openfaas-alert"],
    ...["group", "hold"],
  ]);
  for (const { time, headline, sections } of all) {
    expect(time).toBe(START + 60);
    expect(sections.filter(({ lines }) => lines.length > 0).length).toBeGreaterThanOrEqual(5);
    expect(JSON.stringify([headline, sections])).not.toMatch(/undefined|NaN|null|Infinity/);
  }
  const { lastChange } = await lookUp(source, "fuzzy", Infinity);
  expect(lastChange.time).toBeLessThan(START + 60);
  expect((await lookUp(source, "fuzzy", lastChange.time)).headline).toBe("fuzzy was scaled up from 1 to 2 replicas");
  expect(await lookUp(source, "fuzzy", START)).toBeNull();
});
