import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { parseSweep } from "../../../src/analysis/simulator/sweep.ts";
import { progressText } from "../../../src/cli/progress.ts";
import { scratch, scratchFile } from "../../support/files.js";
import { expectNear, refusal, report, simulate } from "./support.js";

test.for(["spr", "cls", "mbs"])("one instance of %s is the M/M/1 queue", async (model) => {
  const flags = "--instances 1 --tokens 1 --arrivals poisson --rate 2 --service-rate 4 --requests 200000 --seed 7";
  const result = await report(`${model} ${flags}`);
  const exact = { throughput: 2, responseTime: 0.5, population: 1, waiting: 0.5, utilisation: 0.5, power: 4 };
  for (const [name, value] of Object.entries(exact)) {
    expectNear(result[name], value, 0.05);
    expect(result.confidence[name]).toHaveLength(2);
  }
  expect(result).toMatchObject({ requests: 200000, stable: true });
});

test("a common flag that does not apply is passed over with a note", async () => {
  const { exitCode, stderr } = await simulate("spr --tokens 4 --requests 5000");
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "--tokens has no effect on spr." });
});

test("unlimited instances stand beside the formula", async () => {
  const { formula, population } = await report("spr --instances unlimited --rate 15 --requests 100000");
  expect(formula).toMatchObject({ population: 5, power: 45 });
  expectNear(population, 5);
});

test("the shapes and the shared dependency reach the net", async () => {
  const steady = "spr --instances 1 --rate 1 --service-rate 2 --requests 100000 --arrivals poisson";
  // Pollaczek and Khinchine: 0.5 + 0.25 × (1 + cv²).
  expectNear((await report(`${steady} --service erlang-4`)).responseTime, 0.8125);
  expectNear((await report(`${steady} --service lognormal-0.5`)).responseTime, 0.8125);
  expectNear((await report(`${steady} --speeds 2`)).responseTime, 1 / 3);
  expectNear((await report(`${steady} --dependency-rate 10`)).places.Dependency.utilisation, 0.1);
});

test("a request that finds its instance cold waits for the start-up", async () => {
  const flags = "--arrivals deterministic --service deterministic --rate 0.1 --service-rate 1 --requests 100";
  const { responseTime, meanInstances } = await report(`spr ${flags} --startup 2s --idle-period 1s`);
  expect(responseTime).toBeCloseTo(3);
  expect(meanInstances).toBeCloseTo(0.4);
});

test("a run on a trace lasts the trace, and holds its rate through a gap", async () => {
  const trace = scratchFile("load.csv", "time,rate\n1767600000,10\n1767600100,\n1767600200,20\n1767600300,0\n");
  const { seconds, series } = await report(
    "spr --arrivals deterministic --time-series 100 --places Arriving --trace",
    trace,
  );
  expect(seconds).toBeCloseTo(400);
  expect(series.places.Arriving.map(({ throughput }) => Math.round(throughput))).toEqual([10, 10, 20, 0]);
});

test("an overloaded net is marked in every output", async () => {
  const out = scratch();
  const line = "cls --requests 5000 --sweep rate=5,20";
  const { exitCode, stdout } = await simulate(line, "--out", out);
  expect(exitCode).toBe(0);
  expect(
    stdout
      .split("\n")
      .slice(1, 3)
      .map((row) => row.endsWith("unstable")),
  ).toEqual([false, true]);
  const rows = parse(readFileSync(join(out, "results.csv")), { columns: true });
  expect(rows.map(({ stable }) => stable)).toEqual(["true", "false"]);
  expect(readFileSync(join(out, "response-time.svg"), "utf8")).toContain("depend on the run's length");
  expect((await report(line)).points.map(({ warning }) => warning)).toEqual([
    undefined,
    expect.stringContaining("unstable"),
  ]);
  expect((await simulate("cls --requests 5000 --rate 20")).stdout).toContain("* unstable");
});

test("an overload too great for memory is reported on a shorter run", async () => {
  const result = await report("spr --instances 1 --rate 100 --requests 200000");
  expect(result).toMatchObject({ stable: false, shortened: true });
  expectNear(result.throughput, 3);
});

test("a sweep gives the same on any number of threads, and the same as single runs", async () => {
  const line = "cls --requests 3000 --sweep rate=1:2:0.5 --sweep instances=2,4 --places";
  const { points } = await report(`${line} --workers 1`);
  expect((await report(`${line} --workers 3`)).points).toEqual(points);
  expect(points).toHaveLength(6);
  expect(points[4]).toEqual({
    parameters: { rate: 1.5, instances: 4 },
    ...(await report("cls --requests 3000 --rate 1.5 --instances 4")),
  });
});

test("ranges and lists mix, and keep their decimals", () => {
  expect(parseSweep("x=0.1:0.3:0.1,7,1m:2m:30s").values).toEqual(["0.1", "0.2", "0.3", "7", "60", "90", "120"]);
});

test("the progress bar estimates the time left", () => {
  expect(progressText(0.2, 10)).toMatch(/^█{6}·{24} 20 %, about 40 s left$/);
});

test("the paper's six figures are rerun by one command", async () => {
  const out = scratch();
  const { points } = await report("paper --requests 2000 --out", out);
  const figures = new Set(readdirSync(out).flatMap((name) => /^figure-(\d+)-.*svg$/.exec(name)?.[1] ?? []));
  expect(figures).toEqual(new Set(["5", "6", "7", "8", "9", "10"]));
  const deep = points.find(({ parameters }) => parameters.curve === "M1: 2 × 6" && parameters.rate === 12);
  expect(deep.stable).toBe(false);
  expectNear(deep.throughput, 6, 0.1);
});

test.for([
  ["sprr", "unknown model"],
  ["spr --rate -1", "--rate: expected a number"],
  ["spr --instances 1e9", "--instances: expected a whole number from 1 to 1000"],
  ["spr --requests 1e15", "--requests: expected"],
  ["spr --duration 3000d --rate 100", "shorter --duration"],
  ["spr --duration 1h --requests 10", "not both"],
  ["spr --upper 0.5", 'spr has no parameter "upper"'],
  ["cls --instances unlimited", "only spr"],
  ["mbs --upper 0.2", "must be below --upper"],
  ["mbs --rate 1e-6", "longer --window"],
  ["mbs --instances 1000 --replications 1000", "--replications"],
  ["spr --sweep rate=1:1e12", "10000 points at most"],
  ["spr --sweep rate=3:1", "must ascend"],
  ["spr --sweep rate=1 --sweep rate=2", "swept twice"],
  ["spr --sweep rate=1,0", "at rate=0: --rate: expected"],
  ["spr --places Nowhere", 'no place "Nowhere"'],
  ["spr --out package.json", "it is a file"],
  ["paper --rate 3", "--rate does not apply"],
])("%s is refused", async ([line, message]) => {
  expect(await refusal(line)).toContain(message);
});

test.for([
  ["spr --rate 40 --requests 1000 --replications 100", true],
  ["mbs --rate 20 --requests 50000", true],
  ["spr --rate 40 --requests 50000", false],
])("%s is said to be too short: %s", async ([flags, isShort]) => {
  expect((await simulate(flags)).stdout.includes("too short to settle")).toBe(isShort);
});
