// The benchmark `ordinary` in short, with a quicker loop.
import { expect, test } from "vitest";
import { isLate, isRefused, REFUSES, runTrial, shareOf, WAITS } from "../../bench/ordinary-trial.mjs";
import { seededRandom } from "../../src/util/random.ts";
import { scratch } from "../support/files.js";

const DURATION = 50;

/** The calls of its second half, and the last status. */
async function settled(kind, directory) {
  const changes = { interval: "1s", window: "4s" };
  const { calls, target } = await runTrial(kind, { duration: DURATION, directory, random: seededRandom(1), changes });
  return { calls: calls.filter(({ time }) => time > DURATION / 2), target };
}

test("with nothing declared, a handler that waits stays on one replica, and one that refuses gets enough", {
  timeout: 120_000,
}, async () => {
  const [waits, refuses] = await Promise.all([settled(WAITS, scratch()), settled(REFUSES, scratch())]);
  expect.soft(new Set(waits.calls.map(({ replicas }) => replicas))).toEqual(new Set([1]));
  expect.soft(shareOf(waits.calls, isLate)).toBe(0);
  expect.soft(shareOf(refuses.calls, isRefused)).toBeLessThan(0.01);
  expect.soft(refuses.target.model).toMatchObject({ concurrency: 1, refuses: true });
});
