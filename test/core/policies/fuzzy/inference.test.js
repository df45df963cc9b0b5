import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { setsOf } from "../../../../src/core/calibration.ts";
import { centroidAt, clampShift, globalScale, levelAt } from "../../../../src/core/policies/fuzzy/inference.ts";

const between = (min, max) => fc.double({ min, max, noNaN: true });
const placements = fc
  .record({ median: fc.oneof(fc.constant(0), between(0, 100)), stddev: between(1, 60), tail: between(0, 40) })
  .map(({ median, stddev, tail }) => ({ median, stddev, max: median + tail * stddev }));
const shifts = between(-8, 8);
const rates = fc.integer({ min: 0, max: 40_000 }).map((hundredths) => hundredths / 100);

test("the curve is scikit-fuzzy's, within 0.002", () => {
  const rows = readFileSync("test/fixtures/reference/fuzzy.csv", "utf8").trim().split("\n").slice(1);
  expect(rows.length).toBeGreaterThan(10);
  for (const [z, centroid, level] of rows.map((row) => row.split(",").map(Number))) {
    expect(Math.abs(centroidAt(z) - centroid)).toBeLessThan(0.002);
    expect(Math.abs(levelAt({ median: 50, stddev: 10, max: 200 }, 0, 50 + 10 * z) - level)).toBeLessThan(0.002);
    expect(Math.abs(levelAt({ median: 50, stddev: 10, max: 200 }, -1.5, 35 + 10 * z) - level)).toBeLessThan(0.002);
  }
});

test("the curve is the Mamdani centroid, integrated directly", () => {
  fc.assert(
    fc.property(between(-2, 2), (z) => {
      const [low, average, high] = [-2, 0, 2].map((centre) => Math.exp(-((z - centre) ** 2) / 2));
      let area = 0;
      let moment = 0;
      for (let x = 0.0005; x < 1; x += 0.001) {
        const height = Math.max(
          Math.min(low, 1 - 2 * x),
          Math.min(average, 1 - Math.abs(2 * x - 1)),
          Math.min(high, 2 * x - 1),
        );
        area += height;
        moment += x * height;
      }
      expect(Math.abs(centroidAt(z) - moment / area)).toBeLessThan(0.001);
    }),
  );
});

test("more load never gives fewer replicas", () => {
  fc.assert(
    fc.property(
      placements,
      shifts,
      rates,
      rates,
      fc.integer({ min: 1, max: 500 }),
      (placement, wanted, rate, more, max) => {
        const at = (load) => globalScale(levelAt(placement, clampShift(placement, wanted), load), { min: 1, max });
        expect(at(rate + more)).toBeGreaterThanOrEqual(at(rate));
        expect(at(rate + 0.01)).toBeGreaterThanOrEqual(at(rate));
      },
    ),
    { numRuns: 2000 },
  );
});

test("no load gives level 0, and load at the high centre or far beyond gives 1", () => {
  fc.assert(
    fc.property(placements, shifts, (placement, wanted) => {
      const shift = clampShift(placement, wanted);
      expect(levelAt(placement, shift, 0)).toBeCloseTo(0, 9);
      expect(levelAt(placement, shift, setsOf(placement, shift).high.mean)).toBeCloseTo(1, 9);
      expect(levelAt(placement, shift, 1e12)).toBeCloseTo(1, 9);
    }),
  );
});

test("a shift to the left never lowers the level, on skewed load too", () => {
  fc.assert(
    fc.property(placements, shifts, between(0, 2), rates, (placement, shift, further, rate) => {
      const at = (wanted) => levelAt(placement, clampShift(placement, wanted), rate);
      expect(at(shift - further)).toBeGreaterThan(at(shift) - 0.002);
    }),
    { numRuns: 2000 },
  );
});

test("the high centre is shifted neither past the maximum nor down to zero", () => {
  const placement = { median: 10, stddev: 4, max: 30 };
  expect(setsOf(placement, clampShift(placement, 99)).high.mean).toBeCloseTo(30);
  expect(setsOf(placement, clampShift(placement, -99)).high.mean).toBeCloseTo(0.2);
  expect(clampShift({ ...placement, max: 15 }, 1)).toBe(0);
});
