import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { pino } from "pino";
import { expect, test } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { adoptHistory, createKnowledge, knowledgeOf } from "../../src/core/knowledge.ts";
import { FORECAST_STATE } from "../../src/core/policies/predictive/forecast-state.ts";
import { rateIn } from "../../src/core/policies/predictive/load-history.ts";
import { step } from "../../src/core/step.ts";
import { KnowledgeFile } from "../../src/daemon/state/knowledge-file.ts";
import { PolicyFiles } from "../../src/daemon/state/policy-files.ts";
import { generatedTrace } from "../../src/traffic/load.ts";
import { fakeDocker } from "../adapters/platforms/docker.js";
import { queues } from "../core/policies/predictive-support.js";
import { scratch } from "../support/files.js";
import { fakeCluster, released, runDaemon, target } from "./support.js";

const V1 = released("habits/web.json.gz");
const FILE = "habits/app.json.gz";
const HOUR = 3600;
const log = pino({ level: "silent" });

/** What a daemon finds in `directory` when it starts, and how it saves. */
async function start(directory, { readOnly = false } = {}) {
  const clock = { now: 0 };
  const [file, files] = [new KnowledgeFile(directory), new PolicyFiles(directory, () => clock.now)];
  const knowledge = await file.load(log, { readOnly });
  await files.load(knowledge, log, { readOnly });
  async function save(isStopping = false) {
    await file.save(knowledge);
    await files.save(knowledge, { isStopping });
  }
  return { knowledge, clock, save };
}

function altered(change) {
  const json = JSON.parse(gunzipSync(V1));
  change(json);
  return gzipSync(JSON.stringify(json));
}

const settings = configSchema(".").parse({ targets: [{ name: "app", slo: { latency: 1 }, replicas: { max: 20 } }] });

/** The proposals for `rates`, one to a step from `time` on, each carried out at once. */
function play(knowledge, time, replicas, rates) {
  return rates.map((rate, index) => {
    const app = { ...queues(rate, replicas), replicas, ready: replicas };
    const observation = { time: time + 5 * index, targets: new Map([["app", app]]) };
    const decision = step({ ...settings, replay: true }, knowledge, observation).decision.targets.get("app");
    replicas = decision.replicas;
    return decision.proposal;
  });
}

test("after a restart there is no second warm start, and the decisions are those of a daemon that never stopped", async () => {
  const directory = scratch();
  const history = generatedTrace(1);
  const first = await start(directory);
  adoptHistory(first.knowledge, "app", history);
  const before = play(first.knowledge, 24 * HOUR, 5, new Array(200).fill(40));
  expect(before[0].rehearsed).toBeGreaterThan(0);
  await first.save(true);

  const second = await start(directory);
  expect(second.knowledge.targets.get("app").large.predictive).toEqual(
    first.knowledge.targets.get("app").large.predictive,
  );
  adoptHistory(second.knowledge, "app", history);
  const [unbroken, restarted] = [first, second].map(({ knowledge }) =>
    play(knowledge, 24 * HOUR + 1000, before.at(-1).replicas, [...new Array(60).fill(40), ...new Array(20).fill(90)]),
  );
  expect(restarted.filter(({ rehearsed }) => rehearsed !== null)).toEqual([]);
  expect(restarted[0].price).toBeCloseTo(unbroken[0].price, 3);
  // The moving averages start afresh, so after a jump the two may stop on either side of a move that would not pay.
  expect(restarted[59].replicas).toBe(unbroken[59].replicas);
  expect(restarted[79].forecast.rate / unbroken[79].forecast.rate).toBeCloseTo(1, 1);
  expect(Math.abs(restarted[79].replicas - unbroken[79].replicas)).toBeLessThanOrEqual(1);
  expect(restarted[79].replicas).toBeGreaterThan(restarted[59].replicas);
});

test("a daemon saves its habits at a stop and finds them for a target that it discovers later; a dry run saves none", async () => {
  const cluster = await fakeCluster();
  const directory = scratch();
  const state = { directory: join(directory, "state") };
  const queries = { rate: "test_rate", serviceTime: "test_latency" };
  const app = { ...target("app"), policy: "predictive", metrics: { queries } };
  const config = { ...cluster.config, state, targets: [app] };
  const proposalOf = async (daemon) => (await daemon.status()).targets.app?.decision.proposal;
  const dry = await runDaemon(directory, config, { flags: ["--dry-run"] });
  await dry.turns(2);
  await dry.stop();
  expect(existsSync(state.directory)).toBe(false);

  const first = await runDaemon(directory, config);
  await expect.poll(async () => (await proposalOf(first))?.rehearsed).toBeGreaterThan(0);
  await first.stop();
  const saved = async () => (await start(state.directory)).knowledge.targets.get("app").large.predictive;
  const { history } = await saved();
  expect(rateIn(history, history.newest - 1000)).toBeCloseTo(50, 1);

  // With the monitor's history gone, only the saved history leaves anything to rehearse on.
  cluster.history = false;
  const docker = await fakeDocker();
  const platform = { type: "swarm", socket: docker.socket };
  const second = await runDaemon(directory, { ...config, platform, targets: [], discovery: { interval: "100ms" } });
  const labels = Object.entries(queries).map(([key, query]) => [`fuzzyscale.metrics.queries.${key}`, query]);
  docker.add("app", { labels: { "fuzzyscale.slo.latency": "1s", ...Object.fromEntries(labels) } });
  await expect.poll(async () => (await proposalOf(second))?.rehearsed).toBeGreaterThan(0);
  await second.stop();
});

test("format 1 opens whole", async () => {
  const knowledge = released("knowledge.json");
  const { large } = (await start(scratch({ [FILE]: V1, "knowledge.json": knowledge }))).knowledge.targets.get("app");
  const habits = large.predictive;
  const json = JSON.parse(gunzipSync(V1));
  // The load that the release was given as its history.
  const seconds = 60 * (json.diary.newest - 30) + 30;
  const rate = 40 + 20 * Math.sin(seconds / 1100) + 5 * Math.sin(seconds / 431);
  expect(Math.abs(rateIn(habits.history, json.diary.newest - 30) - rate)).toBeLessThan(2);
  expect(habits.warmedFor).toEqual({
    startup: 9.5046807729,
    patience: expect.closeTo(10),
    allowed: expect.closeTo(0.01),
  });
  for (const key of ["products", "moments", "weights"])
    expect(habits.dynamics.rules.map((rule) => [...rule[key]])).toEqual(json.dynamics.rules.map((rule) => rule[key]));
  expect(habits.dynamics.regimes.size).toBeGreaterThan(10);
  for (const { seconds, bins } of habits.dynamics.regimes.values())
    expect(bins.reduce((sum, bin) => sum + bin) / seconds).toBeCloseTo(1, 3);
});

test("without the price in knowledge.json, a warm start is due again", async () => {
  const { knowledge } = await start(scratch({ [FILE]: V1 }));
  expect(knowledge.targets.get("app").large.predictive).toMatchObject({
    warmedFor: null,
    history: { newest: expect.any(Number) },
  });
});

test("habits are written after a warm start, every six hours and at a stop, and only if they have changed", async () => {
  const directory = scratch();
  const { knowledge, clock, save } = await start(directory);
  const habits = FORECAST_STATE.initial();
  knowledgeOf(knowledge, "app").large.predictive = habits;
  async function writes(hours, isStopping) {
    const inode = () => statSync(join(directory, FILE), { throwIfNoEntry: false })?.ino;
    const before = inode();
    clock.now = hours * HOUR;
    await save(isStopping);
    return inode() !== before;
  }
  expect(await writes(1)).toBe(false);
  habits.warmedFor = { startup: 15, patience: 10, allowed: 0.01 };
  expect(await writes(1)).toBe(true);
  habits.dynamics.unfitted++;
  expect([await writes(5.9), await writes(6), await writes(12), await writes(13, true)]).toEqual([
    false,
    true,
    false,
    false,
  ]);
  habits.dynamics.unfitted++;
  expect([await writes(14), await writes(14, true)]).toEqual([false, true]);
});

test("a file that cannot be written is a failure that spares the others, and is tried again", async () => {
  const directory = scratch({ "habits/app.json.gz.tmp/in-the-way": "" });
  const { knowledge, clock, save } = await start(directory);
  for (const name of ["app", "other"]) knowledgeOf(knowledge, name).large.predictive = FORECAST_STATE.initial();
  clock.now = 6 * HOUR;
  await expect(save()).rejects.toThrow("app.json.gz: cannot save the habits");
  expect(existsSync(join(directory, "habits/other.json.gz"))).toBe(true);
  rmSync(join(directory, `${FILE}.tmp`), { recursive: true });
  await save();
  expect(existsSync(join(directory, FILE))).toBe(true);
});

test("no name leads out of the directory", async () => {
  const directory = scratch();
  const knowledge = createKnowledge();
  knowledgeOf(knowledge, "../app").large.predictive = FORECAST_STATE.initial();
  await new PolicyFiles(directory, () => 0).save(knowledge, { isStopping: true });
  expect(readdirSync(directory, { recursive: true })).toEqual(["habits", "habits/..%2Fapp.json.gz"]);
});

const binsOf = (value) => Buffer.from(new Float32Array(97).fill(value).buffer).toString("base64");

test.for([
  ["nothing", Buffer.alloc(0)],
  ["its end cut off", V1.subarray(0, -20)],
  ["a flipped bit", Buffer.from(V1.map((byte, index) => (index === 500 ? byte ^ 1 : byte)))],
  ["no version", altered((json) => Object.assign(json, { version: undefined }))],
  ["a short diary", altered(({ diary }) => Object.assign(diary, { minutes: "AAAA" }))],
  ["a missing weight", altered(({ dynamics }) => dynamics.rules[0].weights.pop())],
  ["a weight that is no number", altered(({ dynamics }) => dynamics.rules[0].weights.fill(null))],
  ["an unknown regime", altered(({ dynamics }) => dynamics.regimes[0].splice(0, 1, 255))],
  ["bins of NaN", altered(({ dynamics }) => Object.assign(dynamics.regimes[0][1], { bins: binsOf(Number.NaN) }))],
  ["endless bins", altered(({ dynamics }) => Object.assign(dynamics.regimes[0][1], { bins: binsOf(Infinity) }))],
])("a file with %s is set aside, but not in a dry run, and the others open", async ([, bytes]) => {
  const directory = scratch({ [FILE]: bytes, "habits/other.json.gz": V1 });
  await start(directory, { readOnly: true });
  expect(existsSync(join(directory, FILE))).toBe(true);
  expect([...(await start(directory)).knowledge.targets.keys()]).toEqual(["other"]);
  const [aside] = readdirSync(join(directory, "habits"));
  expect(aside).toMatch(/^app\.json\.gz\.damaged/);
  expect(readFileSync(join(directory, "habits", aside))).toEqual(bytes);
});

test("a file from a newer release is refused and left alone", async () => {
  const directory = scratch({ [FILE]: gzipSync('{"version":2}') });
  await expect(start(directory)).rejects.toThrow("app.json.gz: format version 2 is from a newer fuzzyscale");
  expect(readdirSync(join(directory, "habits"))).toEqual(["app.json.gz"]);
});
