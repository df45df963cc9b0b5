// The figures are those of the test suites and manuals of Kubernetes, Knative Serving and OpenFaaS.
import { expect, test } from "vitest";
import {
  DEFAULT_BEHAVIOR,
  limitWithBehavior,
  limitWithoutBehavior,
  recommendForPods,
  recommendForTotal,
} from "../../../src/core/policies/peers/hpa.ts";
import { initialPanic, scaleKpa } from "../../../src/core/policies/peers/kpa.ts";
import { replicasAfter } from "../../../src/core/policies/peers/openfaas-alert.ts";
import { emptyMean, meanAt, record } from "../../../src/core/policies/peers/peer.ts";

test.for([
  [30, [300, 500, 700], 5],
  [30, ["unready", 500, 700], 4],
  [50, [100, 300, 500, 250, 250], 3],
  [100, [1010, 1030, 1020], 3],
  [100, [400, 95, "missing", "missing"], 3],
  [100, [1900, "missing"], 2],
  [50, ["unready", 2000, "missing"], 4],
  [50, ["unready", 100, 100, "missing"], 3],
])("the HPA at %i percent takes pods using %j millicores to %i", ([percent, pods, expected]) => {
  const samples = pods.filter(Number.isFinite);
  const summary = {
    usage: samples.reduce((a, b) => a + b) / 1000,
    ready: samples.length,
    unready: pods.filter((pod) => pod === "unready").length,
    missing: pods.filter((pod) => pod === "missing").length,
  };
  expect(recommendForPods(pods.length, percent / 100, summary)).toBe(expected);
});

test("the HPA tolerates an external total within a tenth of its target", () => {
  expect([89, 90, 110, 111].map((total) => recommendForTotal(10, 10, total))).toEqual([9, 10, 10, 12]);
});

test("one pod can become five under an HPA with a behavior, and four without", () => {
  const wanted = { latest: 50, highest: 50 };
  expect([1, 10].map((current) => limitWithBehavior(current, wanted, DEFAULT_BEHAVIOR))).toEqual([5, 20]);
  expect([1, 10].map((current) => limitWithoutBehavior(current, wanted))).toEqual([4, 20]);
});

test("an HPA that may drop 4 pods or 10 percent goes from 80 to 72 to 64, and from 20 to 16", () => {
  const behavior = { ...DEFAULT_BEHAVIOR, down: { pods: 4, percent: 10 } };
  const after = (current) => limitWithBehavior(current, { latest: 10, highest: 10 }, behavior);
  expect([80, 72, 20].map(after)).toEqual([72, 64, 16]);
});

test.for([
  ["panics and calms down", 1, ["0 11 25 10", "30 30 41 40", "62 50 56 55"], [25, 41, 50]],
  ["keeps its peak in panic", 10, ["0 100 100 1", "0 100 1000 10", "30 1 1 10", "61 1 1 10"], [10, 100, 100, 1]],
  ["limits an increase", 10, ["0 1000 1001 1"], [10]],
  ["limits a decrease", 10, ["0 1 1 100"], [10]],
])("the KPA %s", ([, target, rows, expected]) => {
  let panic = initialPanic(0, 1);
  const counts = rows.map((row) => {
    const [now, stable, burst, ready] = row.split(" ").map(Number);
    const result = scaleKpa(panic, { now, stable, burst, ready }, { target, upRate: 10, downRate: 10 });
    panic = result.panic;
    return result.replicas;
  });
  expect(counts).toEqual(expected);
});

function fiveSecondMean(values) {
  const mean = emptyMean(5);
  for (const [now, value] of values.entries()) if (value !== null) record(mean, { now, elapsed: 1, value });
  return mean;
}

test("the KPA's window covers only the time from its first reading to its last", () => {
  const mean = fiveSecondMean([1, 2, 3, 4, 5]);
  expect([4, 6, 10].map((now) => meanAt(mean, now))).toEqual([3, 4, 0]);
  expect(meanAt(fiveSecondMean([2, 4]), 1)).toBe(3);
});

test("a gap in the KPA's window counts as zero, unless it is as long as the window", () => {
  expect(meanAt(fiveSecondMean([6, null, null, 6]), 3)).toBe(3);
  expect(meanAt(fiveSecondMean([6, null, null, null, null, null, 6]), 6)).toBe(6);
});

test.for([
  ["firing", 1, 20, 20, 5],
  ["firing", 4, 20, 20, 8],
  ["firing", 19, 20, 20, 20],
  ["resolved", 8, 20, 20, 1],
  ["firing", 1, 20, 100, 20],
  ["firing", 1, 20, 0, 1],
  ["firing", 1, 5, 10, 2],
])("a %s alert takes %i of %i replicas at factor %i to %i", ([notice, current, max, factor, expected]) => {
  expect(replicasAfter(notice, current, { min: 1, max }, factor)).toBe(expected);
});
