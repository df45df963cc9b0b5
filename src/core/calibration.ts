// The statistics of a target's load, and the three fuzzy sets (low, average, high) that are placed on them.

/** The statistics of past load, in requests per second, on which the fuzzy sets are placed. */
export interface Calibration {
  /** How many rates there were, gaps left out. */
  readonly samples: number;
  /** Seconds between them, so `samples × step` is how much history there really was. */
  readonly step: number;
  readonly median: number;
  /** The population deviation, as Prometheus computes it. */
  readonly stddev: number;
  readonly max: number;
}

/** The calibration of rates that are `step` seconds apart, or null if there are none. */
export function calibrate(rates: ArrayLike<number>, step: number): Calibration | null {
  return calibrateSorted(Float64Array.from(rates).sort(), step);
}

/** The same of rates in ascending order, which it need not copy. */
export function calibrateSorted(sorted: Float64Array, step: number): Calibration | null {
  const samples = sorted.length;
  const max = sorted.at(-1);
  if (max === undefined) return null;
  const median = ((sorted[(samples - 1) >> 1] ?? 0) + (sorted[samples >> 1] ?? 0)) / 2;
  // Summing differences from the median makes the deviation of a constant load exactly zero.
  const mean = median + sorted.reduce((sum, rate) => sum + (rate - median), 0) / samples;
  const variance = sorted.reduce((sum, rate) => sum + (rate - mean) ** 2, 0) / samples;
  return { samples, step, median, stddev: Math.sqrt(variance), max };
}

/** The outer sets lie this many deviations from the median. */
export const SPREAD = 2;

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

// Where the sets stand when there is no history to calibrate on, or none with any spread.

/** The rates seen so far, weighted by time. Its size is bounded. */
export interface LoadHistogram {
  seconds: number;
  mean: number;
  variance: number;
  max: number;
  /** Seconds by bucket. The first is for no load; each of the others is 4.4 % wider than the one before. */
  buckets: number[];
}

const MIN_RATE = 2 ** -10;
const BUCKETS_PER_DOUBLING = 16;
const DAY = 86400;
const MEMORY = 90 * DAY;

export function emptyLoadHistogram(): LoadHistogram {
  return { seconds: 0, mean: 0, variance: 0, max: 0, buckets: [] };
}

export function recordLoad(histogram: LoadHistogram, rate: number, seconds: number): void {
  if (histogram.seconds > MEMORY) {
    histogram.seconds /= 2;
    histogram.buckets = histogram.buckets.map((weight) => weight / 2);
  }
  const bucket = rate < MIN_RATE ? 0 : 1 + Math.round(BUCKETS_PER_DOUBLING * Math.log2(rate / MIN_RATE));
  while (histogram.buckets.length <= bucket) histogram.buckets.push(0);
  histogram.buckets[bucket] = (histogram.buckets[bucket] ?? 0) + seconds;
  histogram.seconds += seconds;
  const share = seconds / histogram.seconds;
  const distance = rate - histogram.mean;
  histogram.mean += share * distance;
  histogram.variance = (1 - share) * (histogram.variance + share * distance ** 2);
  histogram.max = Math.max(histogram.max, rate);
}

/** The median of the load seen, leaving out `skipped` seconds of the lowest. */
function medianOf({ buckets, seconds, max }: LoadHistogram, skipped = 0): number {
  let below = 0;
  const bucket = buckets.findIndex((weight) => {
    below += weight;
    return below >= (seconds + skipped) / 2;
  });
  return bucket <= 0 ? 0 : Math.min(max, MIN_RATE * 2 ** ((bucket - 1) / BUCKETS_PER_DOUBLING));
}

/** A deviation under 1 % of the median is rounding noise, and sets that narrow would swing the whole range on it. */
export function isUsable({ median, stddev }: Placement): boolean {
  return stddev > Math.max(0.01 * median, 1e-9);
}

/**
 * The safe default: sets so wide that the usual load gets the middle of the replica range and twice that load gets
 * the maximum. The maximum leaves the shift room to give back what turns out not to be needed.
 */
function safeDefault(median: number, max: number): Placement {
  const width = Math.max(median / SPREAD, MIN_RATE);
  return { median, stddev: width, max: Math.max(max, median + 2 * SPREAD * width) };
}

/** The placement from the load seen so far: the safe default until a day of it has shown the real spread. */
export function provisionalPlacement(histogram: LoadHistogram): Placement {
  const placement = { median: medianOf(histogram), stddev: Math.sqrt(histogram.variance), max: histogram.max };
  if (histogram.seconds >= DAY && isUsable(placement)) return placement;
  // Idle time is not the usual load: counting it would give the first trickle of requests the whole range.
  return safeDefault(medianOf(histogram, histogram.buckets[0]), histogram.max);
}

/** The placement that a calibration leads to. */
export function placementOf(calibration: Calibration): Placement {
  return isUsable(calibration) ? calibration : safeDefault(calibration.median, calibration.max);
}
