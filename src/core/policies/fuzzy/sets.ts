import type { Calibration } from "./calibration.ts";

/** The outer sets lie this many deviations from the median. */
export const SPREAD = 2;

/** The high centre stays this many deviations above zero, so that there is always a range of load to scale over. */
const LEAST_HIGH_CENTRE = 0.05;

/** What the sets are placed on. The deviation must be above zero. */
export type Placement = Pick<Calibration, "median" | "stddev" | "max">;

export interface GaussianSet {
  readonly mean: number;
  readonly sigma: number;
}

export type FuzzySets = Readonly<Record<"low" | "average" | "high", GaussianSet>>;

/** The three sets over the request rate. `shift` is in deviations, and negative to the left. */
export function setsOf({ median, stddev }: Placement, shift = 0): FuzzySets {
  const at = (deviations: number): GaussianSet => ({ mean: median + (deviations + shift) * stddev, sigma: stddev });
  return { low: at(-SPREAD), average: at(0), high: at(SPREAD) };
}

/** The nearest shift that moves the high centre neither past the calibrated maximum nor down to zero. */
export function clampShift({ median, stddev, max }: Placement, shift: number): number {
  const highCentre = median / stddev + SPREAD;
  // Load with short tails has its high centre past the maximum unshifted. It may stay there, but go no further.
  const most = Math.max(0, max / stddev - highCentre);
  return Math.min(most, Math.max(LEAST_HIGH_CENTRE - highCentre, shift));
}
