// Follows the load and learns how it moves. The work is done on levels, the roots of rates, since the noise of
// counting is the same at every level.
import { type Placement, SPREAD } from "../fuzzy/sets.ts";
import { AVERAGES, type Averages, addRate, emptyAverages, TREND_BASE } from "./averages.ts";
import { type Diary, minuteOf } from "./diary.ts";
import { addMiss, fade, LEAST_ERROR, type Membership, membershipOf, type Regimes } from "./regimes.ts";
import { addCase, emptyRegression, estimate, type Regression, refit } from "./regression.ts";
import { dailyOf, type Season, seasonAt } from "./season.ts";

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
interface Sighting {
  readonly rate: number;
  readonly elapsed: number;
  readonly time: number;
}

/** A jump to high load that nothing announces. Its chance is so small that only a spent budget pays to be ready. */
export interface Jolt {
  readonly rate: number;
  readonly chance: number;
}

/** A forecast that waits to be compared with what came. */
interface Issued {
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
/** Until there are misses to go by, the error is taken to be this share of the level. */
const FIRST_ERROR = 0.15;
const FIRST_SPANS = 3;
/** A trend of this many errors belongs wholly to the rule for a rise, or to that for a fall. */
const FULL_SLOPE = 2;
/** Forecasts much closer together than their span would only repeat each other. */
const KEPT_PER_SPAN = 20;
/** Seconds. A few days of histograms cannot rule out what comes as rarely as this, so it is assumed. */
const JOLT_PERIOD = 2.5 * 86400;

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
  readonly diary: Diary;
  readonly averages: Averages;
  readonly waiting: Issued[];
  latest: Issued | null;
  season: { readonly minute: number; readonly shape: Season } | null;
  seconds: number;
  requests: number;
  squaredError: number;
  comparedFor: number;
  error: number;
  jolt: Jolt;
}

export function startForecaster(dynamics: Dynamics, diary: Diary): Forecaster {
  return {
    dynamics,
    diary,
    averages: emptyAverages(),
    waiting: [],
    latest: null,
    season: null,
    seconds: 0,
    requests: 0,
    squaredError: 0,
    comparedFor: 0,
    error: LEAST_ERROR,
    jolt: { rate: 0, chance: 0 },
  };
}

export function see(
  forecaster: Forecaster,
  { rate, elapsed, time }: Sighting,
  horizon: Horizon,
  placement: Placement,
): void {
  forecaster.seconds += elapsed;
  forecaster.requests += rate * elapsed;
  compare(forecaster, horizon);
  const now = Math.sqrt(addRate(forecaster.averages, rate, elapsed, horizon.span));
  const season = currentSeason(forecaster, minuteOf(time), horizon);
  const [daily, weekly] = [dailyOf(season, forecaster.error), season.weekly];
  const inputs: number[] = [];
  for (const average of forecaster.averages.rates) inputs.push(Math.sqrt(average) - now);
  inputs.push((daily?.level ?? now) - now, Math.max(0, daily?.rise ?? 0), Math.max(0, weekly?.rise ?? 0));

  const untried = Math.max(0, 1 - forecaster.comparedFor / (FIRST_SPANS * horizon.span));
  forecaster.error = LEAST_ERROR + Math.sqrt(forecaster.squaredError + untried * (FIRST_ERROR * now) ** 2);
  const trend = -(inputs[TREND_BASE] ?? 0) / forecaster.error;
  const slope = Math.max(-1, Math.min(1, trend / FULL_SLOPE));
  const change = forecaster.dynamics.rules.reduce(
    (sum, rule, i) => sum + degreeOf(i, slope) * estimate(rule, inputs),
    0,
  );
  const level = Math.max(0, now + change);
  forecaster.jolt = {
    rate: placement.median + SPREAD * placement.stddev,
    chance: (horizon.lead + horizon.span) / JOLT_PERIOD,
  };
  const membership = membershipOf(placement, level ** 2, trend, forecaster.error);
  forecaster.latest = { at: forecaster.seconds, requests: forecaster.requests, now, level, inputs, slope, membership };
  if (forecaster.seconds - (forecaster.waiting.at(-1)?.at ?? -Infinity) >= horizon.span / KEPT_PER_SPAN)
    forecaster.waiting.push(forecaster.latest);
}

function currentSeason(forecaster: Forecaster, minute: number, { lead, span }: Horizon): Season {
  if (forecaster.season?.minute !== minute)
    forecaster.season = { minute, shape: seasonAt(forecaster.diary, minute, lead + span) };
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
    forecaster.squaredError += gain * ((came - old.level) ** 2 - forecaster.squaredError);
    addMiss(dynamics.regimes, old.membership, came - old.level, seconds);
    for (const [index, rule] of dynamics.rules.entries()) {
      const degree = degreeOf(index, old.slope);
      if (degree > 0) addCase(rule, old.inputs, came - old.now, seconds * degree);
    }
    dynamics.unfitted += seconds;
  }
  if (dynamics.unfitted >= FIT_PERIOD) forget(dynamics, Math.exp(-dynamics.unfitted / MEMORY));
}
