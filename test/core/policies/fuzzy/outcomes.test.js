import { expect, test } from "vitest";
import { reasonOf } from "../../../../src/core/reason.ts";
import { timeline } from "../../../support/timeline.js";

const UNCHECKED = { fuzzy: { checkStepDown: false } };

/** 50 requests a second, of which the refused and the failed are answered at once. */
function outcomes({ rate = 50, refusedShare = 0, failedShare = 0, servedLatency = 0.1 }) {
  const lateShare = refusedShare + failedShare;
  const meanLatency = (1 - lateShare) * (servedLatency ?? 0);
  return { rate, throughput: rate, meanLatency, lateShare, refusedShare, failedShare, servedLatency };
}

test.for([
  ["all succeed", {}, 0.3],
  ["fewer are refused than the objective allows", { refusedShare: 0.005 }, 0.3],
  ["a few fail", { failedShare: 0.03 }, 0.3],
  ["a fifth are refused", { refusedShare: 0.2 }, -0.3],
  ["slightly too many are refused, which takes three windows to tell", { refusedShare: 0.0112 }, -0.1],
  ["many fail quickly", { failedShare: 0.4 }, 0],
  ["all are refused", { refusedShare: 1, servedLatency: null }, 0],
])("when %s, three windows shift the sets by the right amount", ([, seen, shift]) => {
  const line = timeline({ app: UNCHECKED });
  line.run(62, outcomes(seen));
  expect(line.shift).toBeCloseTo(shift);
});

test("the reason names the refusals", () => {
  const last = timeline()
    .run(22, outcomes({ refusedShare: 0.2 }))
    .at(-1);
  expect(reasonOf(last)).toContain("calls for 11 replicas; 20 % refused shifted the sets left to -0.1 σ");
});

test("quick failures do not hide that the successes are slow", () => {
  const line = timeline({ app: UNCHECKED });
  line.run(20, outcomes({}));
  line.run(2, outcomes({}));
  const last = line.run(20, outcomes({ failedShare: 0.4, servedLatency: 3 })).at(-1);
  expect(last.traffic.meanLatency).toBeCloseTo(1.8);
  expect(reasonOf(last)).toContain("3 s against the objective of 2 s shifted the sets left to 0 σ");
});

test("nothing is taken away while requests are refused", () => {
  const line = timeline({ app: { fuzzy: { checkStepDown: false, adjustmentFactor: 0 } } });
  const { guards } = line.run(60, outcomes({ rate: 10, refusedShare: 0.2 })).at(-1);
  expect(guards).toEqual([{ code: "objective-broken", before: 1, after: 11 }]);
  expect(line.counts(20, outcomes({ rate: 10 })).at(-1)).toBe(1);
});

test("a function that refuses what it has no room for gets the replicas that it needs, and keeps them", () => {
  // Each replica takes 3.2 a second, so 50 need 16.
  const limited = (replicas) => outcomes({ refusedShare: Math.max(0, 1 - (3.2 * replicas) / 50) });
  expect(new Set(timeline().counts(1800, limited).slice(-500))).toEqual(new Set([16]));
});

test("with only a gateway's metrics, no step down is taken that is expected to break the objective", () => {
  // Replicas that serve 5.6 a second, one at a time. The sets give 35 a second 5, which would be overloaded.
  const queue = (replicas) => {
    const meanLatency = 35 < 5.6 * replicas ? 1 / (5.6 - 35 / replicas) : 30;
    return { rate: 35, throughput: 35, meanLatency, lateShare: Math.exp(-1 / meanLatency) };
  };
  const play = (fuzzy) =>
    timeline({ app: { routing: "random", slo: { latency: 1, attainment: 0.9 }, fuzzy }, replicas: 14 }).run(600, queue);
  expect(Math.min(...play({ checkStepDown: false }).map(({ replicas }) => replicas))).toBe(5);

  const decisions = play({});
  const steps = decisions.filter(({ replicas, previous }) => replicas < previous);
  expect(steps.length).toBeGreaterThan(0);
  expect(Math.max(...steps.map(({ predicted }) => predicted.meanLatency))).toBeLessThan(1);
  expect(Math.max(...steps.map(({ predicted }) => predicted.lateShare))).toBeLessThanOrEqual(0.1);
  // 10 % late needs 35 ÷ n < 5.6 − ln(10), so n = 11.
  expect([11, 12]).toContain(decisions.at(-1).replicas);
  expect(decisions.at(-1).guards).toMatchObject([{ code: "predicted-violation", before: 5 }]);
});
