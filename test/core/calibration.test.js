import { expect, test } from "vitest";
import { calibrate, emptyLoadHistogram, provisionalPlacement, recordLoad } from "../../src/core/calibration.ts";

test("the median interpolates and the deviation is the population's, as in Prometheus", () => {
  expect(calibrate([9, 2, 4, 4, 4, 5, 5, 7], 20)).toEqual({ samples: 8, step: 20, median: 4.5, stddev: 2, max: 9 });
  expect(calibrate([100, 3, 20], 20).median).toBe(20);
});

test("a constant load has no deviation at all, and no load has no calibration", () => {
  expect(calibrate(new Array(1000).fill(0.1), 20).stddev).toBe(0);
  expect(calibrate([], 20)).toBeNull();
});

test("the load seen gives wide sets at first, and the real statistics after a day", () => {
  const rates = Array.from({ length: 4320 }, (_, i) => 50 + 10 * Math.sin((2 * Math.PI * i) / 1080));
  const seen = emptyLoadHistogram();
  for (const rate of rates.slice(0, -1)) recordLoad(seen, rate, 20);
  expect(provisionalPlacement(seen).stddev).toBeGreaterThan(24);

  recordLoad(seen, rates.at(-1), 20);
  const exact = calibrate(rates, 20);
  const { median, stddev, max } = provisionalPlacement(seen);
  expect(Math.abs(median / exact.median - 1)).toBeLessThan(0.025);
  expect(stddev).toBeCloseTo(exact.stddev, 6);
  expect(max).toBe(exact.max);
});
