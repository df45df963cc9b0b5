import { expect, test } from "vitest";
import { assumedReplica } from "../../../src/core/model/candidates.ts";
import { initialModel } from "../../../src/core/model/service-model.ts";
import { emptyTable } from "../../../src/core/model/table.ts";
import { whatIf } from "../../../src/core/model/what-if.ts";

const table = emptyTable();

/** With exponential service and random routing, each replica is an M/M/1 queue that serves 10 a second. */
function ask(rate, replicas, { latency = 1, refuses = false, failing = 0, from = table } = {}) {
  const model = { ...initialModel(), replica: { ...assumedReplica(1, 0.1), refuses }, failing };
  const work = whatIf(from, model, { routing: "random", slo: { latency, attainment: 0.99 } }, { rate, replicas });
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

test("a what-if gives the exact queue's latency and late share", () => {
  const { utilisation, meanLatency, lateShare, holds } = ask(28, 4);
  expect([utilisation.toFixed(2), holds]).toEqual(["0.70", false]);
  expect(Math.abs(meanLatency * (10 - 7) - 1)).toBeLessThan(0.05);
  expect(Math.abs(lateShare - Math.exp(-3))).toBeLessThan(0.01);
});

test("the fewest replicas that hold are the same from any count that is asked about", () => {
  // exp(−(10 − λ)) ≤ 0.01 takes λ ≤ 5.39 on each.
  expect([1, 3, 5, 6, 40].map((replicas) => ask(29, replicas).fewest)).toEqual([6, 6, 6, 6, 6]);
  expect(ask(0, 3)).toMatchObject({ holds: true, fewest: 1 });
});

test("close to saturation, the latency goes on growing as the exact queue's does", () => {
  for (const rate of [9.9, 9.99]) {
    const { meanLatency, holds } = ask(rate, 1, { latency: 40 });
    expect(Math.abs(meanLatency * (10 - rate) - 1)).toBeLessThan(0.25);
    expect(holds).toBe(false);
  }
});

test("an overload has no latency, and service that is too slow has no count", () => {
  expect(ask(50, 4)).toMatchObject({ meanLatency: null, lateShare: 1, holds: false });
  expect(ask(5, 20, { latency: 0.2 })).toMatchObject({ holds: false, fewest: null });
});

test("replicas that refuse lose what Erlang's formula says, and keep their latency in an overload", () => {
  for (const rate of [2, 30]) {
    const { lateShare, meanLatency } = ask(rate, 1, { refuses: true });
    expect(Math.abs(lateShare / (rate / (10 + rate)) - 1)).toBeLessThan(0.1);
    expect(meanLatency).toBeCloseTo(0.1);
  }
});

test("no count holds while too many calls fail", () => {
  expect(ask(5, 20, { failing: 0.03 })).toMatchObject({ lateShare: expect.closeTo(0.03), fewest: null });
});

test("the answer does not depend on what was asked before", () => {
  ask(50, 4);
  expect(ask(9, 2, { from: emptyTable() })).toEqual(ask(9, 2));
});
