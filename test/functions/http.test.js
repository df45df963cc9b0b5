import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { countPrimes } from "../../functions/calc/primes.ts";
import { readStack } from "../../src/adapters/platforms/openfaas/stack.ts";
import { packagePath } from "../../src/util/files.ts";
import { startBroker } from "../adapters/mqtt/support.js";
import { spawnFunction, startFunction } from "./support.js";

async function post(url, body) {
  const reply = await fetch(url, { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) });
  return reply.ok ? reply.json() : `${reply.status} ${(await reply.text()).trim()}`;
}

test("every function of the stack starts with the stack's settings and stops cleanly", async (context) => {
  const broker = await startBroker(context);
  const stack = readStack(packagePath("functions/stack.yml"), { MQTT_URL: broker.url, REGISTRY: "pi:5000/" });
  expect(stack.map(({ service }) => service)).toEqual(["gatherer", "decision", "calc", "metrics", "fuzzy"]);
  for (const { service, image, envVars } of stack) {
    expect(image).toBe(`pi:5000/fuzzyscale-${service}:latest`);
    expect(existsSync(packagePath("dist/functions", `${service}.mjs`))).toBe(true);
    expect(await (await startFunction(service, envVars)).stop()).toMatchObject({ exitCode: 0, stderr: "" });
  }
});

test("a port that is taken ends the function with the cause", async (context) => {
  const broker = await startBroker(context);
  const replica = await spawnFunction("metrics", { mqtt_url: broker.url, port: String(broker.port) });
  expect(await replica.exited()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("address is in use") });
});

test("decision advises by its signal plan and names what is wrong with a request", async () => {
  const { url } = await startFunction("decision", { signal_spacing: "2000", speed_limit_kmh: "36" });
  const advice = await post(url, { position: 500, speed: 30 });
  expect(advice).toMatchObject({ action: "go", distance: 1500 });
  expect(advice.speed).toBeLessThanOrEqual(10);
  expect(await post(url, { position: 500 })).toBe("400 speed must be a number from 0 to 1000");
  expect(await post(url, "")).toBe("400 the body is not JSON");
});

test("calc counts primes up to a bounded limit", async () => {
  expect([1, 2, 3, 9, 100].map(countPrimes)).toEqual([0, 1, 2, 4, 25]);
  const { url } = await startFunction("calc");
  expect(await post(url, "")).toEqual({ limit: 200_000, primes: 17_984 });
  expect(await post(`${url}/?limit=1000`, "")).toEqual({ limit: 1000, primes: 168 });
  expect(await post(`${url}/?limit=1e12`, "")).toMatch(/^400 limit must be a whole number/);
});

const QUESTION = { rate: 50, calibration: { median: 50, stddev: 10, max: 100 }, replicas: { min: 1, max: 9 } };

test("fuzzy gives the middle of the range at the median, and more after a shift to the left", async () => {
  const { url } = await startFunction("fuzzy");
  expect(await post(url, QUESTION)).toEqual({
    level: expect.closeTo(0.5, 2),
    scale: 5,
    shift: 0,
    sets: { low: { mean: 30, sigma: 10 }, average: { mean: 50, sigma: 10 }, high: { mean: 70, sigma: 10 } },
  });
  expect(await post(url, { ...QUESTION, shift: -2 })).toMatchObject({ scale: 9, sets: { high: { mean: 50 } } });
  expect(await post(url, { ...QUESTION, shift: 40 })).toMatchObject({ shift: 3, sets: { high: { mean: 100 } } });
});

test("fuzzy answers bad input with 400 and the cause", async () => {
  const { url } = await startFunction("fuzzy");
  for (const [change, cause] of [
    [{ rate: null }, "rate must be a number"],
    [{ calibration: undefined }, "calibration must be a JSON object"],
    [{ calibration: { median: 5, stddev: 0, max: 5 } }, "calibration.stddev must be a number"],
    [{ replicas: { min: 4, max: 2 } }, "replicas.max must be a whole number from 4"],
  ]) {
    expect(await post(url, { ...QUESTION, ...change })).toContain(`400 ${cause}`);
  }
});
