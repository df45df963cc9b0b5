import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import * as library from "../src/index.ts";
import { fuzzyscale } from "./support/cli.js";
import { scratchFile } from "./support/files.js";

const { createKnowledge, createSettings, InputError, readTrace, simulate, step } = library;

const CONFIG = { interval: "2s", targets: [{ name: "app", slo: { latency: "2s" }, replicas: { min: 1, max: 32 } }] };
const NET = {
  parameters: { rate: 1 },
  places: { Server: { service: { rate: 4 } } },
  transitions: { Arrive: { delay: { rate: "$rate" }, outputs: "Server" }, Leave: { inputs: "Server" } },
};
const TWO_COLUMNS = "time,web,api\n0,60,120\n60,120,60\n120,60,60\n";
const observations = Array.from({ length: 40 }, (_, index) => ({
  time: 2 * index,
  targets: { app: { rate: 5 + index, serviceTime: 0.2, meanLatency: 0.3, replicas: 4, ready: 4 } },
}));

test("the exports are these, and each is a promise for good", () => {
  const names = ["InputError", "createKnowledge", "createSettings", "readTrace", "simulate", "step"];
  const declared = readFileSync("dist/index.d.ts", "utf8").matchAll(/^export declare \w+ (\w+)/gm);
  expect(Object.keys(library).sort()).toEqual(names);
  expect(Array.from(declared, ([, name]) => name).sort()).toEqual(names);
});

test("settings and knowledge show no fields", () => {
  expect([createSettings(CONFIG), createKnowledge()].flatMap(Reflect.ownKeys)).toEqual([]);
});

test("with the same history, the step answers as `decide` does, whatever is done to its earlier answers", async () => {
  const config = { ...CONFIG, targets: [{ ...CONFIG.targets[0], policy: "fuzzy" }] };
  const history = scratchFile("load.csv", "time,rate\n0,3\n60,30\n120,12\n180,18\n");
  const { stdout } = await fuzzyscale(
    ["decide", "--config", scratchFile("app.yml", stringify(config)), "--history", history],
    { input: observations.map((observation) => `${JSON.stringify(observation)}\n`).join("") },
  );
  const [settings, knowledge] = [createSettings(config), createKnowledge({ app: await readTrace(history) })];
  const answers = observations.map((observation) => {
    const decision = step(settings, knowledge, observation);
    const line = JSON.stringify(decision);
    Object.assign(decision.targets.app.predicted ?? {}, { meanLatency: 99 });
    return line;
  });
  expect(answers).toEqual(stdout.split("\n"));
});

test("a net as an object gives the report of the same net as a file", async () => {
  const file = "examples/nets/web-and-database.yml";
  const { stdout } = await fuzzyscale([
    "simulate",
    file,
    "--set=workers=8",
    "--requests=5000",
    "--warm-up=0.2",
    "--json",
  ]);
  const options = { parameters: { workers: 8 }, requests: 5000, warmUp: 0.2 };
  expect(await simulate(parse(readFileSync(file, "utf8")), options)).toEqual(JSON.parse(stdout));
});

test("a net's trace can add up its columns", async () => {
  const speed = { trace: scratchFile("load.csv", TWO_COLUMNS), sum: true };
  const Arrive = { delay: { type: "deterministic", rate: 1 }, speed, outputs: "Server" };
  const { requests } = await simulate({ ...NET, transitions: { ...NET.transitions, Arrive } });
  expect(requests / 480).toBeCloseTo(1, 1);
});

test("a trace's column can be given by its number", async () => {
  const { rates } = await readTrace(scratchFile("load.csv", TWO_COLUMNS), { timeColumn: 1, column: 3 });
  expect([...rates]).toEqual([2, 1, 1]);
});

const stepOn = (observation) => step(createSettings(CONFIG), createKnowledge(), observation);
const trace = (times, rates) => ({ times: Float64Array.from(times), rates: Float64Array.from(rates), step: 1 });

test.for([
  ['config.intervall: unknown key; did you mean "interval"?', () => createSettings({ ...CONFIG, intervall: 2 })],
  ["config.targets[0].slo: is required", () => createSettings({ targets: [{ name: "a", replicas: { max: 2 } }] })],
  ["config: is required", () => createSettings()],
  ["settings: expected what createSettings() returns", () => step(CONFIG, createKnowledge(), { time: 0 })],
  ["knowledge: expected what createKnowledge() returns", () => step(createSettings(CONFIG), {}, { time: 0 })],
  ["observation.targets.app.rate: ", () => stepOn({ time: 0, targets: { app: { rate: Number.NaN } } })],
  ["observation.time: expected seconds since 1970, not milli", () => stepOn({ time: Date.now() })],
  ["history.app.times: expected seconds since 1970", () => createKnowledge({ app: trace([Date.now()], [1]) })],
  ["history.app.times: expected ascending times", () => createKnowledge({ app: trace([2, 1], [1, 1]) })],
  ["history.app: expected a rate for each time", () => createKnowledge({ app: trace([1, 2], [1]) })],
  ["net: expected a mapping", () => simulate("spr")],
  ["net: expected a mapping", () => simulate(() => NET)],
  ['transition "Leave": ', () => simulate({ ...NET, transitions: { Leave: { inputs: "Nowhere" } } })],
  ['no parameter "rat"; did you mean "rate"?', () => simulate(NET, { parameters: { rat: 2 } })],
  ["options.warmUp: expected a number from 0 to 0.9", () => simulate(NET, { warmUp: 1 })],
  ["give options.requests or options.duration, not both", () => simulate(NET, { requests: 9, duration: 9 })],
  ["name it with options.column", () => readTrace(scratchFile("load.csv", TWO_COLUMNS))],
  ["options.timezone: expected a time zone", () => readTrace("load.csv", { timezone: "Mars" })],
])("bad input throws an InputError: %s", async ([message, call]) => {
  const error = await Promise.resolve()
    .then(call)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
});
