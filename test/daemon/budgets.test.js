import { expect, test } from "vitest";
import { Budgets } from "../../src/daemon/budgets.ts";

test("under any policy the budget left is the late requests allowed, less those that were", () => {
  const budgets = new Budgets();
  const target = { name: "app", policy: "hpa", slo: { attainment: 0.99 } };
  const after = (seen) => budgets.record(target, {}, seen, 10);
  expect(after({ rate: 100, lateShare: null })).toBeNull();
  expect(after({ throughput: 100, lateShare: 0 })).toBeCloseTo(10);
  expect(after(undefined)).toBeCloseTo(10);
  expect(after({ throughput: 100, lateShare: 0.05 })).toBeCloseTo(-30);
  budgets.forget("app");
  expect(after(undefined)).toBeNull();
});
