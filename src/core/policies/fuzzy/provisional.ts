// Where the sets stand when there is no history to calibrate on, or none with any spread.
import type { Calibration } from "./calibration.ts";
import { type Placement, SPREAD } from "./sets.ts";

/** The rates seen so far, weighted by time. Its size is bounded. */
export interface LoadHistogram {
  seconds: number;
  mean: number;
  variance: number;
  max: number;
  /** Seconds by bucket. The first is for no load; each of the others is 4.4 % wider than the one before. */
  buckets: number[];
}

const LEAST_RATE = 2 ** -10;
const BUCKETS_PER_DOUBLING = 16;
const DAY = 86400;
const MEMORY = 90 * DAY;

export function emptyLoadHistogram(): LoadHistogram {
  return { seconds: 0, mean: 0, variance: 0, max: 0, buckets: [] };
}

export function recordLoad(seen: LoadHistogram, rate: number, seconds: number): void {
  if (seen.seconds > MEMORY) {
    seen.seconds /= 2;
    seen.buckets = seen.buckets.map((weight) => weight / 2);
  }
  const bucket = rate < LEAST_RATE ? 0 : 1 + Math.round(BUCKETS_PER_DOUBLING * Math.log2(rate / LEAST_RATE));
  while (seen.buckets.length <= bucket) seen.buckets.push(0);
  seen.buckets[bucket] = (seen.buckets[bucket] ?? 0) + seconds;
  seen.seconds += seconds;
  const share = seconds / seen.seconds;
  const distance = rate - seen.mean;
  seen.mean += share * distance;
  seen.variance = (1 - share) * (seen.variance + share * distance ** 2);
  seen.max = Math.max(seen.max, rate);
}

/** The median of the load seen, leaving out `skipped` seconds of the lowest. */
function medianOf({ buckets, seconds, max }: LoadHistogram, skipped = 0): number {
  let below = 0;
  const bucket = buckets.findIndex((weight) => {
    below += weight;
    return below >= (seconds + skipped) / 2;
  });
  return bucket <= 0 ? 0 : Math.min(max, LEAST_RATE * 2 ** ((bucket - 1) / BUCKETS_PER_DOUBLING));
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
  const width = Math.max(median / SPREAD, LEAST_RATE);
  return { median, stddev: width, max: Math.max(max, median + 2 * SPREAD * width) };
}

/** The placement from the load seen so far: the safe default until a day of it has shown the real spread. */
export function provisionalPlacement(seen: LoadHistogram): Placement {
  const placement = { median: medianOf(seen), stddev: Math.sqrt(seen.variance), max: seen.max };
  if (seen.seconds >= DAY && isUsable(placement)) return placement;
  // Idle time is not the usual load: counting it would give the first trickle of requests the whole range.
  return safeDefault(medianOf(seen, seen.buckets[0]), seen.max);
}

/** The placement that a calibration leads to. */
export function placementOf(calibration: Calibration): Placement {
  return isUsable(calibration) ? calibration : safeDefault(calibration.median, calibration.max);
}
