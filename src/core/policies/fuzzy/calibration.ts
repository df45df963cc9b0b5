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
  const sorted = Float64Array.from(rates).sort();
  const samples = sorted.length;
  const max = sorted.at(-1);
  if (max === undefined) return null;
  const median = ((sorted[(samples - 1) >> 1] ?? 0) + (sorted[samples >> 1] ?? 0)) / 2;
  // Summing differences from the median makes the deviation of a constant load exactly zero.
  const mean = median + sorted.reduce((sum, rate) => sum + (rate - median), 0) / samples;
  const variance = sorted.reduce((sum, rate) => sum + (rate - mean) ** 2, 0) / samples;
  return { samples, step, median, stddev: Math.sqrt(variance), max };
}
