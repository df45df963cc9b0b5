import { describe, expect, test } from "vitest";
import { STATUS_TOPICS } from "../../src/traffic/messages.ts";
import { runVehicles } from "../../src/traffic/vehicles.ts";
import { BROKERS, listen, recordingLog, startBroker, startLockedBroker } from "../adapters/mqtt/support.js";
import { startFunction } from "../functions/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";

function drive(broker, options) {
  const { signal } = new AbortController();
  const defaults = { load: () => 20, duration: 1, objective: 100, timeout: 100, seed: 1, log: recordingLog() };
  return runVehicles({ broker, signal, ...defaults, ...options });
}

async function servedBroker(context, kind) {
  const broker = await startBroker(context, kind);
  await startFunction("gatherer", { mqtt_url: broker.url });
  return broker;
}

describe.each(BROKERS)("on %s", (kind) => {
  test("two fleets get their own replies, and end once all are answered", async (context) => {
    const broker = await servedBroker(context, kind);
    const tallies = await Promise.all([drive(broker, { load: () => 1000 }), drive(broker)]);
    expect(tallies).toMatchObject([
      { sent: 1000, answered: 1000, lateShare: 0 },
      { sent: 20, answered: 20, lateShare: 0 },
    ]);
  });
});

test("with nobody answering, vehicles send on schedule and every message is late", async (context) => {
  const broker = await startBroker(context);
  const [road, progress] = [await listen(broker, STATUS_TOPICS.filter), []];
  const load = (elapsed) => (elapsed < 1 ? 10 : 30);
  const totals = await drive(broker, { load, duration: 2, timeout: 0.1, onProgress: (each) => progress.push(each) });
  expect(totals).toMatchObject({
    sent: 40,
    answered: 0,
    unanswered: 40,
    lateShare: 1,
    meanLatency: null,
    maxLatency: null,
  });
  expect(progress).toMatchObject([
    { elapsed: 1, vehicles: 10, recentLatency: null },
    { elapsed: 2, vehicles: 30 },
  ]);
  await expect.poll(() => new Set(road.heard.map(({ topic }) => topic)).size).toBe(30);
});

test("a broker that dies in mid-run makes messages late, not the run fail", async (context) => {
  const broker = await startBroker(context);
  const log = recordingLog();
  const totals = await drive(broker, { duration: 2, timeout: 0.1, log, onProgress: () => broker.close() });
  expect(totals).toMatchObject({ sent: 40, lateShare: 1 });
  expect(log.warnings[0]).toContain("lost the connection");
});

test("the command fits a trace to its duration and peak", async (context) => {
  const { url } = await servedBroker(context);
  const trace = scratchFile("road.csv", "time,north,south\n1700000000,600,1\n1700000300,300,1\n");
  const flags = ["--trace", trace, "--column", "north", "--duration", "1s", "--peak", "40", "--json"];
  const { stdout, exitCode } = await fuzzyscale(["vehicles", "--broker", url, ...flags]);
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ sent: 30, answered: 30 });
});

test.for([
  [["--ramp", "0,40"], 20],
  [["--steps", "10,50"], 30],
])("the command plays %j and reports percentiles", async ([flags, sent], context) => {
  const { url } = await servedBroker(context);
  const { stdout } = await fuzzyscale(["vehicles", "--broker", url, "--duration", "1s", ...flags]);
  expect(stdout).toMatch(new RegExp(`^answered +${sent}$`, "m"));
  expect(stdout).toMatch(/^p99 roundtrip +\d/m);
});

test("an interrupted command prints what it has", async (context) => {
  const broker = await startBroker(context);
  const road = await listen(broker, STATUS_TOPICS.filter);
  const child = fuzzyscale(["vehicles", "--broker", broker.url, "--day", "--scale", "10"]);
  await expect.poll(() => road.heard.length).toBeGreaterThan(0);
  child.kill("SIGINT");
  expect(await child).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^sent +[1-9]/) });
});

test("an unreachable broker is a clear error", async (context) => {
  const broker = await startBroker(context);
  await broker.close();
  const result = await fuzzyscale(["vehicles", "--broker", broker.url, "--count", "1", "--json"]);
  expect(result).toMatchObject({ exitCode: 1, stdout: "" });
  expect(result.stderr).toContain(`error: cannot reach the broker at ${broker.url}: connection refused`);
});

test("the password comes from the environment, and a wrong one is a clear error", async (context) => {
  const { url } = await startLockedBroker(context, { fleet: "right" });
  const args = ["vehicles", "--broker", url, "--user", "fleet", "--count", "0.1", "--duration", "100ms"];
  const run = (password) => fuzzyscale(args, { env: { FUZZYSCALE_MQTT_PASSWORD: password } });
  expect(await run("right")).toMatchObject({ exitCode: 0 });
  expect(await run("wrong")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("refused the login") });
});

test.for([
  [[], /give the load/],
  [["--count", "5", "--day"], /cannot be used with/],
  [["--day", "--scale", "2", "--peak", "5"], /cannot be used with/],
  [["--ramp", "5"], /two or more numbers/],
  [["--steps", "5,,9"], /two or more numbers/],
  [["--count", "5", "--column", "north"], /cannot be used with/],
  [["--fcd", "city.xml", "--peak", "5"], /cannot be used with/],
  [["--fcd", "no-such.xml"], /no-such.xml: cannot read the file: no such file/],
  [["--day", "--peak", "1e9"], /the limit is 100000/],
  [["--trace", "no-such.csv"], /no-such.csv: cannot read the trace/],
  [["--count", "5", "--password-file", "secret"], /needs --user/],
])("the flags %j are refused", async ([flags, message], context) => {
  const { url } = await startBroker(context);
  const result = await fuzzyscale(["vehicles", "--broker", url, ...flags]);
  expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(message) });
});
