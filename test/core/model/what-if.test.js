import { expect, test } from "vitest";
import { settledState } from "../../../src/core/analyse.ts";
import { initialModel } from "../../../src/core/model/service-model.ts";
import { emptyTable } from "../../../src/core/model/table.ts";
import { whatIf } from "../../../src/core/model/what-if.ts";

const table = emptyTable();

/** With exponential service and random routing, each replica is an M/M/1 queue that serves 10 a second. */
function ask(rate, replicas, { latency = 1 } = {}) {
  const plant = initialModel();
  for (const band of plant.bands) band.variability = 2;
  const target = { routing: "random", concurrency: 1, slo: { latency, attainment: 0.99 } };
  const work = whatIf(table, settledState(target, plant, { serviceTime: 0.1, rate, window: 20 }), target.slo, replicas);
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
