// The load one start-up time ahead, as a distribution.
import type { Forecaster, Jolt } from "./forecaster.ts";
import { BINS, MISSES, mixInto, nameOf, type RegimeName } from "./regimes.ts";
import { rushOf } from "./season.ts";

/** Rates per second. */
export interface Forecast {
  readonly now: number;
  readonly expected: number;
  /** The rates that may come, ascending but for a rush, each with its chance. */
  readonly rates: readonly number[];
  readonly chances: readonly number[];
  /** The rate of a rush that has come at this time before. */
  readonly rush: number | null;
  readonly jolt: Jolt;
  readonly regime: RegimeName;
}

/** A rush is due some time in the next few minutes, so this is about its chance to fall within the horizon. */
const RUSH_CHANCE = 0.2;
const LEAST_CHANCE = 1e-5;
/** Bins that are closer than this factor are reckoned as one. */
const SAME_RATE = 1.04;

const mixture = new Float64Array(BINS);

/** What follows from the load seen. */
export function forecastOf(forecaster: Forecaster): Forecast {
  const { now = 0, level = 0, membership = { regimes: [], degrees: [] } } = forecaster.latest ?? {};
  mixInto(mixture, forecaster.dynamics.regimes, membership, forecaster.error);
  const rushLevel = forecaster.season ? rushOf(forecaster.season.shape, now, forecaster.error) : null;
  const rush = rushLevel === null ? null : rushLevel ** 2;
  const rates: number[] = [];
  const chances: number[] = [];
  let [first, chance, sum] = [0, 0, 0];
  for (let bin = 0; bin <= BINS; bin++) {
    const rate = bin < BINS ? Math.max(0, level + (MISSES[bin] ?? 0)) ** 2 : Infinity;
    if (rate > first * SAME_RATE) {
      if (chance > LEAST_CHANCE) {
        rates.push(sum / chance);
        chances.push(rush === null ? chance : chance * (1 - RUSH_CHANCE));
      }
      [first, chance, sum] = [rate, 0, 0];
    }
    chance += mixture[bin] ?? 0;
    sum += (mixture[bin] ?? 0) * rate;
  }
  if (rush !== null) {
    rates.push(rush);
    chances.push(RUSH_CHANCE);
  }
  return {
    now: now ** 2,
    expected: level ** 2,
    rates,
    chances,
    rush,
    jolt: forecaster.jolt,
    regime: nameOf(membership),
  };
}

/** The rate that the load stays at or below with probability `share`, a rush aside. */
export function quantileOf({ rates, chances, rush }: Forecast, share: number): number {
  let below = 0;
  const wanted = share * (rush === null ? 1 : 1 - RUSH_CHANCE);
  const index = chances.findIndex((chance) => {
    below += chance;
    return below >= wanted;
  });
  return rates.at(index) ?? 0;
}
