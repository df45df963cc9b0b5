// Follows the load, learns how it moves, and forecasts it. The work is done on levels, the roots of rates, since the
// noise of counting is the same at every level.

import { type Placement, SPREAD } from "../../calibration.ts";
import { dailyOf, knownMinutes, type LoadHistory, minuteOf, rushOf, type Season, seasonAt } from "./load-history.ts";
import {
  addMiss,
  BINS,
  fade,
  type Membership,
  MIN_ERROR,
  MISSES,
  membershipOf,
  mixInto,
  type RegimeName,
  type Regimes,
  regimeNameOf,
} from "./regimes.ts";
import { addCase, emptyRegression, estimate, type Regression, refit } from "./regression.ts";

/** How far back each average looks, in spans of the forecast: 4 s to 15 min for a span of 20 s. */
const AVERAGE_SPANS = [0.2, 0.6, 2, 7.5, 45];
const AVERAGES = AVERAGE_SPANS.length;
/** The average against which the trend is taken. */
const TREND_BASE = 3;
/** In spans, how long an average's errors are remembered. */
const AVERAGE_ERROR_MEMORY = 0.7;
/** An average whose squared error is 6 % above the best one's gets half its weight. */
const SHARPNESS = 12;
/** Keeps the errors above zero, since they are divided by. */
const MIN_MISS = 1e-6;

interface Averages {
  readonly rates: Float64Array;
  readonly errors: Float64Array;
  seconds: number;
}

function emptyAverages(): Averages {
  return { rates: new Float64Array(AVERAGES), errors: new Float64Array(AVERAGES).fill(1), seconds: 0 };
}

function addRate(averages: Averages, rate: number, elapsed: number, span: number): void {
  const { rates, errors } = averages;
  averages.seconds += elapsed;
  for (let i = 0; i < AVERAGES; i++) {
    const before = rates[i] ?? 0;
    // Counts vary by their root, so this weighs an error alike at any load.
    const missed = (rate - before) ** 2 / (rate + before + 1 / elapsed) + MIN_MISS;
    const fresh = Math.min(1, elapsed / (AVERAGE_ERROR_MEMORY * span));
    errors[i] = (1 - fresh) * (errors[i] ?? 0) + fresh * missed;
    const gain = Math.max(1 - Math.exp(-elapsed / ((AVERAGE_SPANS[i] ?? 1) * span)), elapsed / averages.seconds);
    rates[i] = before + (rate - before) * gain;
  }
}

/** The long averages while the load is steady, the short ones after a jump. */
function blendOf({ rates, errors }: Averages): number {
  const least = errors.reduce((lowest, error) => Math.min(lowest, error));
  let sum = 0;
  let weights = 0;
  for (let i = 0; i < AVERAGES; i++) {
    const weight = (least / (errors[i] ?? 1)) ** SHARPNESS;
    sum += weight * (rates[i] ?? 0);
    weights += weight;
  }
  return sum / weights;
}

/** What has been learned about how the load moves. */
export interface Dynamics {
  /** Takagi-Sugeno rules for a load that falls, is steady and rises: each is a linear forecast of the change. */
  readonly rules: readonly Regression[];
  readonly regimes: Regimes;
  /** Seconds learned since the rules were last fitted. */
  unfitted: number;
}

/** The forecast is of the mean load over `span` seconds that begin `lead` seconds from now. */
export interface Horizon {
  readonly lead: number;
  readonly span: number;
}

/** The rate of the `elapsed` seconds up to `time`. */
interface LoadSample {
  readonly rate: number;
  readonly elapsed: number;
  readonly time: number;
}

/** A jump to high load that nothing announces. Its chance is so small that only a spent budget pays to be ready. */
export interface Spike {
  readonly rate: number;
  readonly chance: number;
}

/** A forecast that waits to be compared with what came. */
interface PendingForecast {
  readonly at: number;
  /** All requests until then. */
  readonly requests: number;
  readonly now: number;
  readonly level: number;
  readonly inputs: readonly number[];
  /** From -1 for falling to 1 for rising. */
  readonly slope: number;
  readonly membership: Membership;
}

/** Each average, the day's level and rise, and the week's rise. */
export const INPUTS = AVERAGES + 3;
export const RULES = 3;
const MEMORY = 7 * 86400;
const FIT_PERIOD = 600;
/** In spans, how long misses count as recent. */
const ERROR_MEMORY = 12;
/** In errors. A miss counts for no more, so that one burst does not pass for a restless load. */
const MAX_MISS = 3;
/** Until there are misses to go by, the error is taken to be this share of the level. */
const FIRST_ERROR = 0.15;
const FIRST_SPANS = 3;
/** A trend of this many errors belongs wholly to the rule for a rise, or to that for a fall. */
const FULL_SLOPE = 2;
/** Forecasts much closer together than their span would only repeat each other. */
const KEPT_PER_SPAN = 20;
/** Seconds. A few days of histograms cannot rule out what comes as rarely as this, so it is assumed. */
const SPIKE_PERIOD = 2.5 * 86400;
const SPIKE_NOTICED_IN = 20;

export function emptyDynamics(): Dynamics {
  return { rules: Array.from({ length: RULES }, () => emptyRegression(INPUTS)), regimes: new Map(), unfitted: 0 };
}

export function forget(dynamics: Dynamics, kept: number): void {
  for (const rule of dynamics.rules) refit(rule, kept);
  fade(dynamics.regimes, kept);
  dynamics.unfitted = 0;
}

const degreeOf = (rule: number, slope: number): number => Math.max(0, 1 - Math.abs(slope - (rule - 1)));

/** Follows one unbroken run of load, live or replayed, and teaches `dynamics` from it. */
export interface Forecaster {
  readonly dynamics: Dynamics;
  readonly history: LoadHistory;
  readonly averages: Averages;
  readonly waiting: PendingForecast[];
  latest: PendingForecast | null;
  season: { readonly minute: number; readonly shape: Season } | null;
  /** The seconds of history when it began, and those since. */
  readonly knownBefore: number;
  seconds: number;
  requests: number;
  squaredError: number;
  comparedFor: number;
  error: number;
  spike: Spike;
}

export function startForecaster(dynamics: Dynamics, history: LoadHistory): Forecaster {
  return {
    dynamics,
    history,
    averages: emptyAverages(),
    waiting: [],
    latest: null,
    season: null,
    knownBefore: 60 * knownMinutes(history),
    seconds: 0,
    requests: 0,
    squaredError: 0,
    comparedFor: 0,
    error: MIN_ERROR,
    spike: { rate: 0, chance: 0 },
  };
}

export function observeLoad(
  forecaster: Forecaster,
  { rate, elapsed, time }: LoadSample,
  horizon: Horizon,
  placement: Placement,
): void {
  forecaster.seconds += elapsed;
  forecaster.requests += rate * elapsed;
  compare(forecaster, horizon);
  addRate(forecaster.averages, rate, elapsed, horizon.span);
  const now = Math.sqrt(blendOf(forecaster.averages));
  const season = currentSeason(forecaster, minuteOf(time), horizon);
  const daily = dailyOf(season, forecaster.error);
  const inputs: number[] = [];
  for (const average of forecaster.averages.rates) inputs.push(Math.sqrt(average) - now);
  inputs.push((daily?.level ?? now) - now, Math.max(0, daily?.rise ?? 0), Math.max(0, season.weekly?.rise ?? 0));

  const untried = Math.max(0, 1 - forecaster.comparedFor / (FIRST_SPANS * horizon.span));
  forecaster.error = MIN_ERROR + Math.sqrt(forecaster.squaredError + untried * (FIRST_ERROR * now) ** 2);
  const trend = -(inputs[TREND_BASE] ?? 0) / forecaster.error;
  const slope = Math.max(-1, Math.min(1, trend / FULL_SLOPE));
  const change = forecaster.dynamics.rules.reduce(
    (sum, rule, i) => sum + degreeOf(i, slope) * estimate(rule, inputs),
    0,
  );
  const level = Math.max(0, now + change);
  forecaster.spike = spikeOf(placement, horizon);
  const membership = membershipOf(placement, level ** 2, trend, forecaster.error);
  forecaster.latest = { at: forecaster.seconds, requests: forecaster.requests, now, level, inputs, slope, membership };
  if (forecaster.seconds - (forecaster.waiting.at(-1)?.at ?? -Infinity) >= horizon.span / KEPT_PER_SPAN)
    forecaster.waiting.push(forecaster.latest);
}

function spikeOf({ median, stddev }: Placement, { lead, span }: Horizon): Spike {
  return { rate: median + SPREAD * stddev, chance: (lead + Math.min(span, SPIKE_NOTICED_IN)) / SPIKE_PERIOD };
}

function currentSeason(forecaster: Forecaster, minute: number, { lead, span }: Horizon): Season {
  if (forecaster.season?.minute !== minute)
    forecaster.season = { minute, shape: seasonAt(forecaster.history, minute, lead + span) };
  return forecaster.season.shape;
}

/** Learns from each forecast whose horizon has passed. */
function compare(forecaster: Forecaster, { lead, span }: Horizon): void {
  const { waiting, dynamics } = forecaster;
  for (let old = waiting[0]; old && forecaster.seconds - old.at >= lead + span; old = waiting[0]) {
    const from = waiting.findLast(({ at }) => at <= forecaster.seconds - span) ?? old;
    waiting.shift();
    const seconds = (waiting[0]?.at ?? forecaster.seconds) - old.at;
    const came = Math.sqrt(Math.max(0, forecaster.requests - from.requests) / (forecaster.seconds - from.at));
    forecaster.comparedFor += seconds;
    const gain = Math.min(1, seconds / Math.min(forecaster.comparedFor, ERROR_MEMORY * span));
    const miss = Math.min(Math.abs(came - old.level), MAX_MISS * forecaster.error);
    forecaster.squaredError += gain * (miss ** 2 - forecaster.squaredError);
    addMiss(dynamics.regimes, old.membership, came - old.level, seconds);
    const { inputs, now, slope } = old;
    dynamics.rules.forEach((rule, index) => {
      const degree = degreeOf(index, slope);
      if (degree > 0) addCase(rule, inputs, came - now, seconds * degree);
    });
    dynamics.unfitted += seconds;
  }
  if (dynamics.unfitted >= FIT_PERIOD) forget(dynamics, Math.exp(-dynamics.unfitted / MEMORY));
}

// The load one start-up time ahead, as a distribution.

/** Rates per second. */
export interface Forecast {
  readonly now: number;
  readonly expected: number;
  /** The rates that may come, ascending but for a rush, each with its chance. */
  readonly rates: readonly number[];
  readonly chances: readonly number[];
  /** The rate of a rush that has come at this time before. */
  readonly rush: number | null;
  readonly spike: Spike;
  readonly regime: RegimeName;
}

/** A rush is due some time in the next few minutes, so this is about its chance to fall within the horizon. */
const RUSH_CHANCE = 0.2;
const MIN_CHANCE = 1e-5;
/** Bins that are closer than this factor are reckoned as one. */
const SAME_RATE = 1.04;

/** In seconds. One burst in a short history says little of how often they come, so it is not counted until a second has. */
const ONE_BURST = 60;
const SHORT_HISTORY = 86400;

const mixture = new Float64Array(BINS);
const rateOfBin = (level: number, bin: number): number => Math.max(0, level + (MISSES[bin] ?? 0)) ** 2;

/** What follows from the load seen. */
export function forecastOf(forecaster: Forecaster): Forecast {
  const { now = 0, level = 0, membership = { regimes: [], degrees: [] } } = forecaster.latest ?? {};
  const ignored = ONE_BURST * Math.max(0, 1 - (forecaster.knownBefore + forecaster.seconds) / SHORT_HISTORY);
  mixInto(mixture, forecaster.dynamics.regimes, membership, forecaster.error, ignored);
  const rushLevel = forecaster.season ? rushOf(forecaster.season.shape, now, forecaster.error) : null;
  const rush = rushLevel === null ? null : rushLevel ** 2;
  const rates: number[] = [];
  const chances: number[] = [];
  for (let bin = 0; bin < BINS; ) {
    const highest = rateOfBin(level, bin) * SAME_RATE;
    let chance = 0;
    let sum = 0;
    do {
      chance += mixture[bin] ?? 0;
      sum += (mixture[bin] ?? 0) * rateOfBin(level, bin);
    } while (++bin < BINS && rateOfBin(level, bin) <= highest);
    if (chance <= MIN_CHANCE) continue;
    rates.push(sum / chance);
    chances.push(rush === null ? chance : chance * (1 - RUSH_CHANCE));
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
    spike: forecaster.spike,
    regime: regimeNameOf(membership),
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
