// What users stored with the last release opens whole. See test/fixtures/released/README.txt.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { pino } from "pino";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { replayJournal } from "../../src/daemon/journal/replay.ts";
import { State } from "../../src/daemon/state/state.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { fakeCluster, runDaemon, target } from "./support.js";

const RELEASED = "test/fixtures/released";
const STATE = join(RELEASED, "state");
const jsonIn = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const learned = jsonIn(STATE, "knowledge.json").targets;

/** A daemon on a copy of the state. Its monitor has no history and no latency, so it can only know what was stored. */
async function upgraded() {
  const directory = scratch();
  cpSync(STATE, join(directory, "fuzzyscale-state"), { recursive: true });
  const cluster = await fakeCluster({
    replicas: { app: 15, web: 13, held: 1, resting: 2 },
    history: false,
    latency: null,
  });
  const targets = [
    target("app"),
    { ...target("web"), policy: "predictive", concurrency: 4 },
    target("held"),
    target("resting"),
  ];
  const daemon = await runDaemon(directory, { ...cluster.config, interval: "1s", window: "2s", targets });
  await expect.poll(async () => (await daemon.status()).targets.web?.decision.predicted).toBeTruthy();
  return { cluster, daemon, directory };
}

/** What an entry of knowledge.json must still hold once it is migrated. */
function inVersion2({ plant: { serviceTime, overhead, startup }, budget, ...rest }) {
  const { balance, rate, seconds, overspent, swing, base } = budget;
  return {
    ...rest,
    plant: { replica: serviceTime && { concurrency: 1, serviceTime, overhead }, startup },
    budget: { balance, rate, seconds },
    pricing: { balance, overspent, swing, base },
  };
}

/** Such as "targets.app.model.startup". */
function keyPaths(value, path = []) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [path.join(".")];
  return Object.entries(value).flatMap(([key, inner]) => keyPaths(inner, [...path, key]));
}

test("a daemon goes on with the pins, pauses and learned values, and shows them under the same keys", async () => {
  const { cluster, daemon, directory } = await upgraded();
  await expect.poll(() => cluster.replicas.held).toBe(3);
  await expect.poll(async () => (await daemon.status()).targets.app.decision.predicted).toBeTruthy();
  const status = await daemon.status();
  expect(daemon.said(/damaged/)).toEqual([]);
  expect(cluster.replicas.resting).toBe(2);
  expect(status.overrides).toMatchObject({
    held: { kind: "pin", replicas: 3, seconds: null },
    resting: { kind: "pause", seconds: null },
  });
  const { app, web } = learned;
  const { serviceTime, overhead, startup } = app.plant;
  expect(status.targets.app).toMatchObject({
    calibration: app.calibration,
    model: { serviceTime, variability: 2, overhead, startup },
    decision: { proposal: { shift: app.fuzzy.shift, provisional: false } },
  });
  expect(status.targets.web).toMatchObject({
    calibration: web.calibration,
    model: { serviceTime: web.plant.serviceTime, concurrency: 4 },
  });
  // The rounds since the start have added what the objective allows in a few seconds.
  expect(status.targets.web.budgetLeft - web.budget.balance).toSatisfy((added) => added >= 0 && added < 10);

  // These keys come and go with the round.
  const passing = /^targets\.(held|resting|idle)|^overrides\.idle|\.(unchanged|adaptation|alternative)\b/;
  // The manual never named these of the estimators' workings, but for `bands`, which CHANGELOG.md has.
  const internal = /\.model\.(recentServiceTime|guesses|guessed|relief|fitted|bands)$/;
  const shown = keyPaths(jsonIn(RELEASED, "status.json")).filter((path) => !passing.test(path) && !internal.test(path));
  expect(keyPaths(status)).toEqual(expect.arrayContaining(shown));

  await daemon.stop();
  const { targets, goneFor } = jsonIn(directory, "fuzzyscale-state/knowledge.json");
  expect(targets.gone).toMatchObject(inVersion2(learned.gone));
  // `idle` has left the config only now.
  expect(goneFor.gone - goneFor.idle).toBe(jsonIn(STATE, "knowledge.json").goneFor.gone);
});

test("what is read can be written again without loss", async () => {
  const open = (directory) => new State(directory, pino({ level: "silent" }), () => 0);
  const copy = scratch();
  await open(copy).save(await open(STATE).load({ readOnly: true }), { isStopping: true });
  const { version, targets } = jsonIn(copy, "knowledge.json");
  expect(version).toBe(2);
  for (const [name, entry] of Object.entries(learned)) expect(targets[name]).toMatchObject(inVersion2(entry));
  expect(targets.resting.plant.replica.variability).toBe(3);
  const [before, after] = [STATE, copy].map((directory) => readFileSync(join(directory, "habits/web.json.gz")));
  expect(JSON.parse(gunzipSync(after))).toMatchObject(JSON.parse(gunzipSync(before)));
});

test("the journal is listed and explained as it was, also after today's daemon has added to it", async () => {
  const { daemon, directory } = await upgraded();
  const explained = jsonIn(RELEASED, "explain.json");
  const { target, time, observation, decision, outcome, sections, gaps } = explained;
  const explanation = await (await daemon.get(`/targets/web/explain?at=${time}`)).json();
  expect(explanation).toMatchObject({ target, time, observation, decision, gaps });
  expect(explanation.outcome).toMatchObject({ write: outcome.write, ready: outcome.ready, check: outcome.check });
  const titlesOf = (all) => all.map(({ title }) => title);
  expect(titlesOf(explanation.sections)).toEqual(["Why", ...titlesOf(sections)]);
  expect(explanation.sections[0].lines[0]).toBe(
    `the load is 50/s, which calls for ${decision.proposal.replicas} replicas`,
  );
  await daemon.stop();

  expect(readdirSync(join(directory, "fuzzyscale-state/journal"))).toContain("0000000003.fsj");
  const listed = JSON.parse(
    (await fuzzyscale(["journal", "--json", "--config", join(directory, "config.yml")])).stdout,
  );
  const entries = jsonIn(RELEASED, "journal.json").entries.map(({ reason: _, ...entry }) => entry);
  expect(listed.gaps).toEqual([]);
  expect(listed.entries.slice(0, entries.length)).toMatchObject(entries);
});

test("the journal is not replayed by a release that decides otherwise", async () => {
  const refusal = expect.stringContaining('only release "0.1.0", which wrote it, can replay it');
  expect(await replayJournal(join(STATE, "journal"), manifest.version)).toMatchObject({
    decisions: 0,
    gaps: [refusal, refusal],
  });
});
