import fc from "fast-check";
import { expect, test } from "vitest";
import { advise, SLOWEST_SHARE } from "../../src/traffic/advice.ts";

const PLAN = { spacing: 400, cycle: 60, green: 30, speedLimit: 10 };

test.each([
  ["speeds up to the limit to catch this green", 200, 5, 0, { action: "go", speed: 10, distance: 200 }],
  ["keeps a speed that makes this green", 200, 8, 0, { action: "go", speed: 8, distance: 200 }],
  ["slows down to arrive just after the red", 200, 10, 21.5, { action: "go", speed: 5, distance: 200 }],
  ["stops close to a red light", 780, 10, 35, { action: "stop", speed: 0, distance: 20 }],
  ["drives off from a light that has turned green", 399, 0, 62, { action: "go", speed: 10, distance: 1 }],
])("a vehicle %s", (_, position, speed, time, advice) => {
  expect(advise(PLAN, { position, speed }, time)).toEqual(advice);
});

const between = (min, max) => fc.integer({ min: min * 1000, max: max * 1000 }).map((value) => value / 1000);
const plans = fc
  .tuple(between(20, 3000), between(20, 180), between(0.1, 0.9), between(3, 40))
  .map(([spacing, cycle, share, speedLimit]) => ({ spacing, cycle, green: share * cycle, speedLimit }));
const motions = fc.record({ position: between(0, 1e5), speed: between(0, 50) });
const always = (check) =>
  fc.assert(
    fc.property(plans, motions, fc.integer({ min: 0, max: 2e9 }), (plan, motion, time) => {
      check(advise(plan, motion, time), plan, time);
    }),
    { numRuns: 1000 },
  );

test("advice to go is legal, no crawl, and reaches the light at green", () => {
  always(({ action, speed, distance }, plan, time) => {
    if (action === "stop") return;
    expect(speed).toBeLessThanOrEqual(plan.speedLimit + 1e-9);
    expect(speed).toBeGreaterThanOrEqual(SLOWEST_SHARE * plan.speedLimit);
    expect((time + distance / speed) % plan.cycle).toBeLessThan(plan.green);
  });
});

test("no legal speed would arrive well within an earlier green, or within any when the advice is to stop", () => {
  always(({ action, speed, distance }, plan, time) => {
    const cycleOf = (arrival) => Math.floor(arrival / plan.cycle);
    const advised = action === "stop" ? Infinity : cycleOf(time + distance / speed);
    const better = Array.from({ length: 76 }, (_, n) => time + distance / (plan.speedLimit * (1 - n / 100))).filter(
      (arrival) => Math.abs((arrival % plan.cycle) / plan.green - 0.5) < 0.4 && cycleOf(arrival) < advised,
    );
    expect(better).toEqual([]);
  });
});
