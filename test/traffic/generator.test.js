import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Timings } from "../../src/traffic/fleet.ts";
import { STATUS_TOPICS } from "../../src/traffic/messages.ts";
import { generatorReport } from "../../src/traffic/vehicles.ts";
import { listen, startBroker } from "../adapters/mqtt/support.js";
import { startFunction } from "../functions/support.js";
import { fuzzyscale } from "../support/cli.js";

function timingsOf(values) {
  const timings = new Timings();
  for (const value of values) timings.add(value);
  return timings;
}

test("percentiles are close to the true ones, never above the longest time, and unknown without times", () => {
  const { percentiles } = timingsOf(Array.from({ length: 1000 }, (_, index) => (index + 1) / 1000));
  const near = (value) => expect.closeTo(value, 2);
  expect(percentiles).toEqual({ p50: near(0.5), p90: near(0.9), p95: near(0.95), p99: near(0.99) });
  expect(timingsOf([0.25]).percentiles.p99).toBe(0.25);
  expect(timingsOf([]).percentiles).toEqual({ p50: null, p90: null, p95: null, p99: null });
});

test.for([
  ["the usual lateness of timers", [0.001, 0.002], 0.001, false],
  ["a lag that is small beside the roundtrip", [0.02, 0.04], 1.5, false],
  ["a lag that is much of the roundtrip", [0.02, 0.04], 0.05, true],
  ["falling behind, however slow the cluster", [0, 0.4, 0.8], 9, true],
  ["falling behind with nobody answering", [0, 0.4, 0.8], null, true],
  ["sending nothing", [], null, false],
])("%s is judged", ([, delays, roundtrip, bottleneck]) => {
  expect(generatorReport(timingsOf(delays), roundtrip).bottleneck).toBe(bottleneck);
});

async function run(context, settings, flags, meanwhile = () => {}) {
  const { url } = await startBroker(context, "Mosquitto");
  await startFunction("gatherer", { mqtt_url: url, ...settings });
  const child = fuzzyscale(["vehicles", "--broker", url, "--json", ...flags]);
  await meanwhile(child, { url });
  const { stdout, stderr } = await child;
  return { ...JSON.parse(stdout), stderr };
}

test("a slow cluster is not blamed on the generator", async (context) => {
  const result = await run(context, { message_cost: "150ms" }, ["--count", "20", "--duration", "1s"]);
  expect(result.percentiles.p99).toBeGreaterThan(1.5);
  expect(result.generator.bottleneck).toBe(false);
  expect(result.stderr).not.toContain("bottleneck");
});

test("a generator that is held up says so", async (context) => {
  const result = await run(context, {}, ["--count", "50", "--duration", "3s"], async (child, broker) => {
    const { heard } = await listen(broker, STATUS_TOPICS.filter);
    await expect.poll(() => heard.length).toBeGreaterThan(0);
    process.kill(child.pid, "SIGSTOP");
    await sleep(1000);
    process.kill(child.pid, "SIGCONT");
  });
  expect(result).toMatchObject({ sent: 150, answered: 150, generator: { bottleneck: true } });
  expect(result.stderr).toContain("the generator was the bottleneck");
});
