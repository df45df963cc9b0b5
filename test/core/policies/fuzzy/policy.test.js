import { expect, test } from "vitest";
import { adoptCalibration } from "../../../../src/core/knowledge.ts";
import { reasonOf } from "../../../../src/core/reason.ts";
import { CALIBRATION, timeline } from "../../../support/timeline.js";

const calm = { rate: 50, meanLatency: 0.5 };
const broken = { rate: 50, meanLatency: 2 };

test.for([
  [0, 1],
  [30, 1],
  [40, 8],
  [50, 11],
  [60, 14],
  [70, 21],
  [5000, 21],
])("%d a second gets %d of 1 to 21 replicas", ([rate, replicas]) => {
  expect(timeline().counts(20, { rate }).at(-1)).toBe(replicas);
});

test("a window at or above the objective shifts left by the adjustment factor, once", () => {
  const line = timeline({ app: { fuzzy: { adjustmentFactor: 0.25 } } });
  line.run(20, broken);
  expect(line.shift).toBe(0);
  const [decision] = line.run(2, broken);
  expect(decision.proposal.sets.average).toEqual({ mean: 47.5, sigma: 10 });
  expect(reasonOf(decision)).toBe(
    "50/s is average load and calls for 11 replicas; 2 s against the objective of 2 s shifted the sets left to -0.25 σ",
  );
  line.run(18, broken);
  expect(line.shift).toBe(-0.25);
});

test("the sets shift right until the first violation, and again after a calm hour", () => {
  const line = timeline();
  line.run(62, calm);
  expect(line.shift).toBeCloseTo(0.3);
  line.run(20, broken);
  line.run(3590, calm);
  expect(line.shift).toBeCloseTo(0.2);
  line.run(20, calm);
  expect(line.shift).toBeCloseTo(0.3);
});

test("with calmPeriod: never, as in the paper, they never shift right again", () => {
  const line = timeline({ app: { fuzzy: { calmPeriod: "never" } } });
  line.run(22, broken);
  line.run(20_000, calm);
  expect(line.shift).toBeCloseTo(-0.1);
});

test.for([
  ["replicas are starting or cannot be placed", { ...broken, ready: 4 }],
  ["a rollout runs", { ...broken, rollout: true }],
  ["the platform holds a count that is not ours", { ...broken, replicas: 3, ready: 3 }],
  ["the load is unknown", { ...broken, rate: null }],
  ["the latency is unknown", { ...broken, meanLatency: null }],
  ["the maximum runs already", { rate: 90, meanLatency: 9 }],
  ["one replica fewer is predicted to break the objective", { ...calm, serviceTime: 0.2 }],
  ["the minimum runs already", { rate: 1, meanLatency: 0.1 }],
])("nothing shifts while %s", ([, seen]) => {
  const line = timeline();
  line.run(20, { rate: seen.rate });
  line.run(400, seen);
  expect(line.shift).toBe(0);
});

test("the latency of a start-up is not held against the replicas that it brings", () => {
  const line = timeline();
  line.run(60, { rate: 50, meanLatency: 30, ready: 2 });
  line.run(20, calm);
  expect(line.shift).toBeCloseTo(0.1);
});

test("in a closed loop, an optimistic calibration is corrected and stays so", () => {
  const line = timeline();
  const queue = (replicas) => ({
    rate: 50,
    throughput: 50,
    meanLatency: replicas * 3.2 > 50 ? 1 / (3.2 - 50 / replicas) : 30,
  });
  const counts = line.counts(1800, queue);
  expect(new Set(counts.slice(-500))).toEqual(new Set([19]));
  expect(queue(18).meanLatency).toBeGreaterThan(2);
});

test.for([
  ["no history", null],
  ["flat history", { ...CALIBRATION, stddev: 0, max: 50 }],
])("with %s, the usual load gets half the range and twice that load all of it", ([, calibration]) => {
  const line = timeline({ calibration });
  expect(line.run(200, { rate: 50 }).at(-1)).toMatchObject({ replicas: 11, proposal: { provisional: true } });
  expect(line.counts(20, { rate: 105 }).at(-1)).toBe(21);
  expect(line.counts(40, { rate: 0 }).at(-1)).toBe(1);
});

test("the first load of a function that has only ever been idle is its usual load", () => {
  const line = timeline({ calibration: { ...CALIBRATION, median: 0, stddev: 0, max: 0 } });
  expect(line.counts(60, { rate: 0 }).at(-1)).toBe(1);
  expect(line.counts(200, { rate: 0.5 }).at(-1)).toBe(11);
});

test("a new calibration keeps the shift, within its own limits", () => {
  const line = timeline();
  line.run(202, calm);
  adoptCalibration(line.knowledge, "app", { ...CALIBRATION, max: 75 });
  expect(line.run(2, calm)[0].proposal.sets.high.mean).toBe(75);
});

test("a group gets default scale × global scale, and an inverse member what that leaves", () => {
  const others = [
    { name: "decision", replicas: { max: 30 }, group: { leader: "app", defaultScale: 2 } },
    { name: "calc", replicas: { min: 0, max: 15 }, group: { leader: "app", inverse: true } },
  ];
  const line = timeline({ others });
  const after = (seen) => {
    // Longer than the hysteresis.
    line.run(340, seen);
    return ["app", "decision", "calc"].map((name) => line.all.get(name).replicas);
  };
  expect(after({ rate: 0 })).toEqual([1, 2, 15]);
  expect(after({ rate: 70 })).toEqual([21, 30, 0]);
  expect(after({ rate: 50 })).toEqual([11, 22, 10]);
  expect(after({ replicas: 1 })).toEqual([1, 22, 10]);
});

test("an early spike does not starve the usual load", () => {
  const line = timeline({ calibration: null });
  line.run(600, { rate: 20 });
  line.run(30, { rate: 5000 });
  expect(line.counts(60, { rate: 20 }).at(-1)).toBe(11);
});

test("a violation far below the low centre adds replicas at the first shift", () => {
  const line = timeline({ calibration: { ...CALIBRATION, median: 500, max: 600 }, replicas: 1 });
  expect(line.counts(22, broken).slice(-2)).toEqual([1, 2]);
});

test("it adapts when every other round is missed", () => {
  const line = timeline();
  let turn = 0;
  line.run(44, () => (turn++ % 2 ? null : broken));
  expect(line.shift).toBeCloseTo(-0.1);
});
