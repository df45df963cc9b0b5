import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadUntil, planDemo } from "../../src/traffic/demo.ts";
import { fuzzyscale, stderrOf } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { needProgram, needShared } from "../support/needs.js";

async function expectGoodDemo(flags) {
  const args = ["demo", "--duration", "40s", "--policy", "fuzzy", "--json", ...flags];
  const { exitCode, stdout, stderr } = await fuzzyscale(args);
  expect(exitCode, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result.runs.map(({ policy }) => policy)).toEqual(["fuzzy"]);
  expect(result.sent).toBeGreaterThan(1000);
  expect(result.answered, stderr).toBe(result.sent);
  expect(result.lateShare, stderr).toBeLessThan(0.1);
  expect(result.replicas.max - result.replicas.min).toBeGreaterThanOrEqual(3);
  expect(result.scaleDowns).toBeGreaterThan(0);
  expect(result.replicaSeconds).toBeGreaterThan(40);
  expect(result.replicaSeconds).toBeLessThan(0.8 * 8 * 40);
}

test("a day on a Los Angeles on-ramp is followed up and down, and no message is lost", {
  timeout: 120_000,
}, async (context) => {
  // The file ends at midnight, before the fall has lasted long enough to be followed. This day runs from 4 to 4.
  const rows = readFileSync(needShared(context, "traces/load/road_dodgers_5min.csv"), "utf8").split("\n");
  const folder = scratch({ "ramp.csv": rows.slice(0, -20 * 12).join("\n") });
  await expectGoodDemo(["--trace", join(folder, "ramp.csv")]);
});

test("the same loop runs on Mosquitto and Prometheus", { timeout: 120_000 }, async (context) => {
  needProgram(context, "mosquitto");
  needProgram(context, "prometheus");
  await expectGoodDemo(["--broker", "mosquitto", "--monitor", "prometheus"]);
});

test("a demo reads decision's calls from the router, and Ctrl-C ends it with a summary and no file left", async () => {
  const temporary = scratch();
  const demo = fuzzyscale(["demo", "--duration", "1m", "--decision", "gateway"], { env: { TMPDIR: temporary } });
  const shown = stderrOf(demo);
  await expect.poll(shown, { timeout: 25_000 }).toMatch(/\d\/s .* (predictive|fuzzy): /);
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(shown());
  const decision = async () => (await (await fetch(`${url}/status`)).json()).targets.decision;
  await expect.poll(async () => (await decision()).decision.traffic?.rate).toBeGreaterThan(0);
  expect((await decision()).settings.routing).toBe("least-busy");
  demo.kill("SIGINT");
  expect(await demo).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /^policy +predictive\nmessages +\d+ sent, [1-9]\d* answered.*\n\npolicy +fuzzy\nmessages /s,
    ),
  });
  expect(shown()).toMatch(/Next.*\n +fuzzyscale backtest /);
  expect(readdirSync(temporary)).toEqual([]);
});

test("a demo gives both policies the same load, and a backtest replays what it saved", {
  timeout: 120_000,
}, async () => {
  const saved = join(scratch(), "load.csv");
  const demo = await fuzzyscale(["demo", "--duration", "10s", "--save-trace", saved, "--json"]);
  expect(demo.exitCode, demo.stderr).toBe(0);
  const { runs, ...first } = JSON.parse(demo.stdout);
  const { sent, serviceTime, window, interval } = first;
  expect(runs).toEqual([{ ...first, policy: "predictive" }, expect.objectContaining({ policy: "fuzzy", sent })]);
  for (const { replicas } of runs) expect(replicas.max).toBeGreaterThan(1);
  expect({ window, interval }).toEqual({ window: 1, interval: 0.25 });
  expect(serviceTime).toBeGreaterThan(0.045);
  const ample = ["--policy", "fixed", "--replicas", "8:8", "--service-time", "50ms"];
  const replay = await fuzzyscale(["backtest", "--trace", saved, "--from", "10s", ...ample, "--json"]);
  expect(Math.abs(JSON.parse(replay.stdout).policies[0].requests / sent - 1)).toBeLessThan(0.2);
});

const hourly = (rates) => ({
  times: Float64Array.from(rates, (_, hour) => hour * 3600),
  rates: Float64Array.from(rates),
  step: 3600,
});

test("the last day is fitted to the duration and the range, and the rest is the history", () => {
  const lastDay = Array.from({ length: 24 }, (_, hour) => (hour === 12 ? 4 : 2));
  const plan = planDemo(hourly([...new Array(48).fill(1), ...lastDay]), 240);
  expect([0, 125, 239].map(plan.load)).toEqual([60, 120, 60]);
  expect(plan).toMatchObject({ calibration: { samples: 48, median: 30 }, window: 4, interval: 1 });
});

test("the history ends where the run begins, at the run's scale and speed", () => {
  const plan = planDemo(hourly([1, 3, 2, 4]), 60);
  const past = { times: Float64Array.of(940, 970), rates: Float64Array.of(30, 90), step: 30 };
  expect(loadUntil(plan, 1000, 0)).toEqual(past);
  expect(loadUntil(plan, 1000, 31).rates).toEqual(Float64Array.of(30, 90, 60));
});

test("half of a short trace is replayed, and one that ends with no load is refused", () => {
  expect(planDemo(hourly([1, 1, 2, 2]), 60)).toMatchObject({ replayed: 7200, calibration: { samples: 2 } });
  expect(planDemo(hourly([1, 1, 0, 0]), 60)).toBeNull();
});
