// Fuzzy regimes: how far the forecast is out depends on the state that the load is in. Each regime is one set of level,
// one of trend and one of recent error, and keeps a histogram of the misses that followed it.
import { type Placement, SPREAD } from "../../calibration.ts";

const LEVELS = ["low", "average", "high"] as const;
const TRENDS = ["falling fast", "falling", "steady", "rising", "rising fast"] as const;
/** Triangles over the recent error, each centre 1.65 times the one before. */
const ERRORS = 17;
const ERROR_STEP = 0.5;
export const MIN_ERROR = 0.01;
export const REGIMES = LEVELS.length * TRENDS.length * ERRORS;

/** The sets overlap widely. Raised to this power ("very very"), an idle spell does not pass for a busy one. */
const CONCENTRATION = 4;
const MIN_DEGREE = 0.02;

/** Bins are 22 % wide, so that a steady load and one that bursts a thousandfold both fit. */
export const BINS = 97;
const MIDDLE = (BINS - 1) / 2;
const BIN_STEP = 0.2;
const FINEST_MISS = 0.02;
export const MISSES = new Float64Array(BINS).map((_, bin) => FINEST_MISS * Math.sinh((bin - MIDDLE) * BIN_STEP));

/** What a regime is taken to hold before it has been seen: misses in recent errors, and their shares. */
const PRIOR = [
  { errors: -1.2, share: 0.25 },
  { errors: 0, share: 0.47 },
  { errors: 1.2, share: 0.22 },
  { errors: 2.5, share: 0.06 },
];
const PRIOR_SECONDS = 60;
/** In recent errors. */
const OUTLYING = 4;

export interface Histogram {
  seconds: number;
  readonly bins: Float32Array;
}

/** By number, the regimes that have been seen. */
export type Regimes = Map<number, Histogram>;

/** The regimes that the load is in, with degrees that add up to 1. */
export interface Membership {
  readonly regimes: number[];
  readonly degrees: number[];
}

const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));
const binOf = (miss: number): number => clamp(Math.asinh(miss / FINEST_MISS) / BIN_STEP + MIDDLE, 0, BINS - 1.001);

/** `trend` is in recent errors. The level sets are the calibrated Gaussians, unshifted. */
export function membershipOf({ median, stddev }: Placement, rate: number, trend: number, error: number): Membership {
  const z = clamp((rate - median) / stddev, -SPREAD, SPREAD);
  const levels = LEVELS.map((_, index) => Math.exp((-CONCENTRATION * (z - (index - 1) * SPREAD) ** 2) / 2));
  const least = MIN_DEGREE * Math.max(...levels);
  const total = levels.reduce((sum, degree) => sum + (degree < least ? 0 : degree), 0);
  const trendAt = clamp(trend + (TRENDS.length - 1) / 2, 0, TRENDS.length - 1.001);
  const errorAt = clamp(Math.log(error / MIN_ERROR) / ERROR_STEP, 0, ERRORS - 1.001);
  const up = trendAt % 1;
  const more = errorAt % 1;
  const membership: Membership = { regimes: [], degrees: [] };
  for (let level = 0; level < LEVELS.length; level++) {
    if ((levels[level] ?? 0) < least) continue;
    const degree = (levels[level] ?? 0) / total;
    const corner = (level * TRENDS.length + Math.floor(trendAt)) * ERRORS + Math.floor(errorAt);
    membership.regimes.push(corner, corner + 1, corner + ERRORS, corner + ERRORS + 1);
    const lower = degree * (1 - up);
    const upper = degree * up;
    membership.degrees.push(lower * (1 - more), lower * more, upper * (1 - more), upper * more);
  }
  return membership;
}

export interface RegimeName {
  readonly level: (typeof LEVELS)[number];
  readonly trend: (typeof TRENDS)[number];
}

/** The regime that the load is most in. */
export function regimeNameOf({ regimes, degrees }: Membership): RegimeName {
  const cell = Math.floor((regimes[degrees.indexOf(Math.max(...degrees))] ?? 0) / ERRORS);
  return {
    level: LEVELS[Math.floor(cell / TRENDS.length)] ?? "average",
    trend: TRENDS[cell % TRENDS.length] ?? "steady",
  };
}

export function addMiss(histograms: Regimes, { regimes, degrees }: Membership, miss: number, seconds: number): void {
  const position = binOf(miss);
  const bin = Math.floor(position);
  for (let i = 0; i < regimes.length; i++) {
    const regime = regimes[i] ?? 0;
    let histogram = histograms.get(regime);
    if (!histogram) {
      histogram = { seconds: 0, bins: new Float32Array(BINS) };
      histograms.set(regime, histogram);
    }
    const { bins } = histogram;
    const weight = seconds * (degrees[i] ?? 0);
    histogram.seconds += weight;
    bins[bin] = (bins[bin] ?? 0) + weight * (bin + 1 - position);
    bins[bin + 1] = (bins[bin + 1] ?? 0) + weight * (position - bin);
  }
}

export function fade(histograms: Regimes, kept: number): void {
  for (const [regime, histogram] of histograms) {
    const { bins } = histogram;
    histogram.seconds *= kept;
    for (let bin = 0; bin < BINS; bin++) bins[bin] = (bins[bin] ?? 0) * kept;
    if (histogram.seconds < 1e-3) histograms.delete(regime);
  }
}

/**
 * Writes into `chances` the probability of each of `MISSES`: the regimes' histograms, mixed by degree, without
 * the `ignored` seconds of their most outlying rises.
 */
export function mixInto(
  chances: Float64Array,
  histograms: Regimes,
  { regimes, degrees }: Membership,
  error: number,
  ignored: number,
): void {
  chances.fill(0);
  let unseen = 0;
  for (let i = 0; i < regimes.length; i++) {
    const histogram = histograms.get(regimes[i] ?? 0);
    const weight = (degrees[i] ?? 0) / ((histogram?.seconds ?? 0) + PRIOR_SECONDS);
    unseen += weight * PRIOR_SECONDS;
    if (!histogram) continue;
    const { bins } = histogram;
    for (let bin = 0; bin < BINS; bin++) chances[bin] = (chances[bin] ?? 0) + weight * (bins[bin] ?? 0);
  }
  let left = (unseen / PRIOR_SECONDS) * ignored;
  for (let bin = BINS - 1; left > 0 && (MISSES[bin] ?? 0) > OUTLYING * error; bin--) {
    const taken = Math.min(left, chances[bin] ?? 0);
    chances[bin] = (chances[bin] ?? 0) - taken;
    left -= taken;
  }
  for (const { errors, share } of PRIOR) {
    const bin = Math.round(binOf(errors * error));
    chances[bin] = (chances[bin] ?? 0) + unseen * share;
  }
}
