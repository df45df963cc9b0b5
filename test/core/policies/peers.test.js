import fc from "fast-check";
import { expect, test } from "vitest";
import { configSchema } from "../../../src/config/config.ts";
import { reasonOf } from "../../../src/core/reason.ts";
import { step } from "../../../src/core/step.ts";
import { emptyKnowledge } from "../../support/knowledge.js";

const APP = { name: "app", slo: { latency: 2 }, replicas: { min: 1, max: 20 } };
const HPA_RATE = { policy: "hpa", hpa: { metric: "rate", target: 10 } };
const KPA_RATE = { policy: "kpa", kpa: { metric: "rate", target: 10 } };
const ALERT = { policy: "openfaas-alert" };

/** Steps from time 0 to `seconds` on a platform that grants each decision at once. `seen` may depend on the time. */
function drive(keys, seen, { seconds = 0, interval = 1, replicas = 1, replay = true } = {}) {
  const settings = { ...configSchema("/").parse({ interval, targets: [{ ...APP, ...keys }] }), replay };
  const knowledge = emptyKnowledge();
  let count = replicas;
  return Array.from({ length: Math.round(seconds / interval) + 1 }, (_, index) => {
    const time = Number((index * interval).toFixed(6));
    const app = { replicas: count, ready: count, ...(typeof seen === "function" ? seen(time) : seen) };
    const decision = step(settings, knowledge, { time, targets: new Map([["app", app]]) }).decision.targets.get("app");
    count = decision.replicas;
    return { ...decision, time, reason: reasonOf(decision) };
  });
}

/** The new count at each time of change. */
function changes(...args) {
  const changed = drive(...args).filter(({ replicas, previous }) => replicas !== previous);
  return Object.fromEntries(changed.map(({ time, replicas }) => [time, replicas]));
}

test.for([
  [0.1, { 0: 5, 15: 10, 30: 20 }],
  [2, { 0: 5, 16: 10, 30: 20 }],
  [60, { 0: 5, 60: 10, 120: 20 }],
])("hpa syncs every 15 s, or as near as an interval of %d s allows", ([interval, expected]) => {
  expect(changes(HPA_RATE, { rate: 200 }, { seconds: 120, interval })).toEqual(expected);
});

test("hpa without a behavior goes up by its own limit", () => {
  const keys = { ...HPA_RATE, hpa: { ...HPA_RATE.hpa, behavior: false } };
  expect(changes(keys, { rate: 200 }, { seconds: 60 })).toEqual({ 0: 4, 15: 8, 30: 16, 45: 20 });
});

test("hpa keeps the count that it started with for five minutes", () => {
  expect(changes(HPA_RATE, { rate: 20 }, { seconds: 400, replicas: 9 })).toEqual({ 300: 2 });
});

test("hpa takes a count outside its range to the bound and no further in that sync", () => {
  const keys = { ...HPA_RATE, replicas: { min: 3, max: 20 } };
  expect(changes(keys, { rate: 60 }, { seconds: 20, replicas: 0 })).toEqual({ 0: 3, 15: 6 });
});

test("hpa takes CPU to be the share of a replica's slots that are serving", () => {
  const keys = { policy: "hpa", concurrency: 4, hpa: { target: 0.5 } };
  expect(drive(keys, { rate: 90, throughput: 24, serviceTime: 0.25 }, { replicas: 2 })[0]).toMatchObject({
    replicas: 3,
    reason: "75 % busy against a target of 50 % calls for 3 replicas",
  });
});

test("hpa does not add to replicas that are still starting", () => {
  const seen = { throughput: 2, serviceTime: 1, ready: 2 };
  expect(changes({ policy: "hpa", hpa: { target: 0.5 } }, seen, { seconds: 400, replicas: 2 })).toEqual({ 0: 4 });
});

test("hpa follows a backlog as it stands", () => {
  const seen = (time) => ({ inFlight: time < 15 ? 0 : 12, span: 20 });
  expect(changes({ policy: "hpa", hpa: { metric: "backlog", target: 3 } }, seen, { seconds: 20 })).toEqual({ 15: 4 });
});

test("a gap in the metrics does not lower the rate that hpa sees", () => {
  const seen = (time) => ({ rate: time > 5 && time < 25 ? null : 40 });
  expect(drive(HPA_RATE, seen, { seconds: 30 }).at(-1).proposal.recommended).toBe(4);
});

test.for([
  [{ policy: "hpa" }, { rate: 50, throughput: 50 }, "the CPU share is unknown without a service time"],
  [{ policy: "hpa", hpa: { metric: "backlog", target: 1 } }, { rate: 50 }, "requests in flight is unknown"],
  [{ policy: "kpa" }, { rate: 50 }, "requests in flight is unknown"],
  [KPA_RATE, {}, "the load is unknown"],
  [ALERT, {}, "the load is unknown"],
])("%j holds and says why when it sees only %j", ([keys, seen, reason]) => {
  for (const replay of [true, false]) {
    const last = drive(keys, seen, { seconds: 400, interval: 5, replicas: 7, replay }).at(-1);
    expect(last).toMatchObject({ replicas: 7, reason: expect.stringContaining(reason) });
  }
});

test("hpa on CPU knows that no traffic is no load, though it has no service time", () => {
  expect(changes({ policy: "hpa" }, { rate: 0, throughput: 0 }, { seconds: 300, replicas: 7 })).toEqual({ 300: 1 });
});

test("kpa panics within seconds of a burst, and comes down by halves once it is calm", () => {
  const seen = (time) => ({ rate: time > 100 && time <= 106 ? 160 : 10 });
  expect(changes(KPA_RATE, seen, { seconds: 200, interval: 2 })).toEqual({
    ...{ 102: 6, 104: 11, 106: 16 },
    ...{ 164: 8, 166: 4, 168: 2, 170: 1 },
  });
});

test("kpa starts in panic, so it keeps the replicas that it finds for a minute", () => {
  const decisions = drive({ policy: "kpa" }, { inFlight: 2.1 }, { seconds: 62, replicas: 5 });
  expect(decisions.at(-2)).toMatchObject({ replicas: 5, reason: expect.stringContaining("panic mode") });
  expect(decisions.at(-1).reason).toBe(
    "2.1 in flight over 60 s at a target of 0.7 in flight a replica leads to 3 replicas",
  );
});

test("means over 20 s are not stretched beyond a peer's own window", () => {
  const seen = (time) => ({ span: 20, rate: 5 * Math.min(20, Math.max(0, time - 100)) });
  const decisions = drive(KPA_RATE, seen, { seconds: 160, interval: 2 });
  expect(decisions.find(({ time }) => time === 120).proposal.burst).toBe(100);
  expect(decisions.at(-1).proposal.stable).toBe(100);
});

test.for([0.5, 5])("openfaas-alert steps every 40 s and drops straight to the minimum (interval %d s)", (interval) => {
  const seen = (time) => ({ throughput: time <= 120 ? 6 : 0 });
  expect(changes(ALERT, seen, { seconds: 200, interval })).toEqual({ 20: 5, 60: 9, 100: 13, 140: 1 });
});

test("openfaas-alert keeps its pace when steps are far apart", () => {
  expect(changes(ALERT, { throughput: 6 }, { seconds: 120, interval: 60 })).toEqual({ 60: 9, 120: 13 });
});

test("openfaas-alert ignores a rate at its threshold, and one that is over it for a single evaluation", () => {
  const seen = (time) => ({ throughput: time > 20 && time <= 30 ? 50 : 5 });
  expect(changes(ALERT, seen, { seconds: 100, replicas: 3 })).toEqual({});
});

test("fixed holds the minimum whatever the load", () => {
  const keys = { policy: "fixed", replicas: { min: 4, max: 20 } };
  expect(changes(keys, { rate: 1000 }, { seconds: 60, replicas: 9 })).toEqual({ 0: 4 });
});

test("a peer is guarded and predicted, but not in a replay", () => {
  const seen = { rate: 20, throughput: 20, serviceTime: 0.01, meanLatency: 3 };
  const last = (replay) => drive(HPA_RATE, seen, { seconds: 300, interval: 5, replicas: 9, replay }).at(-1);
  expect(last(true)).toMatchObject({ replicas: 2, guards: [], predicted: null });
  expect(last(false)).toMatchObject({ replicas: 9, predicted: { lateShare: expect.any(Number) } });
});

test("a decrease that a guard puts off is made once the guard lets go", () => {
  const options = { seconds: 400, interval: 5, replicas: 9, replay: false };
  expect(changes(HPA_RATE, { rate: 20 }, options)).toEqual({ 315: 2 });
});

test("fuzzy predicts nothing in a replay", () => {
  const first = (replay) => drive({ policy: "fuzzy" }, { rate: 2, serviceTime: 0.1 }, { replay })[0].predicted;
  expect(first(true)).toBeNull();
  expect(first(false)).not.toBeNull();
});

test.for([
  [{ hpa: { metric: "rate" } }, "hpa.target", "is required"],
  [{ hpa: { metric: "backlog" } }, "hpa.target", "is required"],
  [{ hpa: { target: 80 } }, "hpa.target", "such as 0.8"],
  [{ hpa: { metric: "memory" } }, "hpa.metric", "cpu, rate, backlog"],
  [{ kpa: { metric: "rate" } }, "kpa.target", "is required"],
])("the config %j is refused", ([keys, path, message]) => {
  const { issues } = configSchema("/").safeParse({ targets: [{ ...APP, policy: "hpa", ...keys }] }).error;
  expect(issues).toMatchObject([
    { path: ["targets", 0, ...path.split(".")], message: expect.stringContaining(message) },
  ]);
});

test("whatever a peer observes, however far apart, its count is whole and in range and its reason has real numbers", () => {
  const amount = fc.option(fc.oneof(fc.nat(100), fc.double({ min: 0, max: 1e12, noNaN: true })));
  const count = fc.option(fc.oneof(fc.nat(30), fc.maxSafeNat()));
  const traffic = { rate: amount, throughput: amount, serviceTime: amount, inFlight: amount, span: amount };
  const lines = fc.array(fc.tuple(amount, fc.record({ ...traffic, replicas: count, ready: count })), {
    size: "medium",
  });
  const peers = fc.constantFrom({ policy: "hpa" }, HPA_RATE, { policy: "kpa" }, KPA_RATE, ALERT);
  fc.assert(
    fc.property(peers, lines, (keys, observed) => {
      const settings = { ...configSchema("/").parse({ targets: [{ ...APP, ...keys }] }), replay: true };
      const knowledge = emptyKnowledge();
      for (const [elapsed, app] of observed) {
        const { targets } = step(settings, knowledge, { time: 0, elapsed, targets: new Map([["app", app]]) }).decision;
        expect(targets.get("app").replicas).toSatisfy((n) => Number.isInteger(n) && n >= 1 && n <= 20);
        expect(reasonOf(targets.get("app"))).not.toMatch(/NaN|Infinity|null|undefined/);
      }
    }),
  );
});
