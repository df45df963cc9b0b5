// The past load in PromQL: as a trace, and as the statistics that a calibration needs.
import type { Calibration } from "../../../core/calibration.ts";
import type { Trace } from "../../../traces/trace.ts";
import { LEAP } from "../cross-check.ts";
import type { TimeRange } from "../monitor.ts";
import { stepsIn } from "../monitor.ts";
import type { Selection } from "../presets.ts";
import { parseNumber } from "../sample.ts";
import {
  type Ask,
  type Client,
  duration,
  type Point,
  possibleRates,
  presenceSeries,
  type Query,
  selector,
  TooCostly,
  TooLarge,
} from "./client.ts";

/** The steps to try, as multiples of the finest. From 20 s the last is 21 min, which still shows a day's shape. */
const COARSENINGS = [1, 4, 16, 64];

/** Tries ever longer steps while the server refuses the query as too costly. */
async function coarsening<Result>(attempt: (factor: number, refusal?: TooCostly) => Promise<Result>): Promise<Result> {
  let refusal: TooCostly | undefined;
  for (const factor of COARSENINGS) {
    try {
      return await attempt(factor, refusal);
    } catch (error) {
      if (!(error instanceof TooCostly)) throw error;
      refusal = error;
    }
  }
  throw refusal;
}

/** The history is searched for a target's first sample in so many parts. */
const PARTS_SEARCHED = 1000;

/**
 * The seconds since a target's series began, or Infinity if they fill the `history`. A subquery costs its steps even
 * where there are no samples: on a slow server, minutes for a target that is new.
 */
export async function reachOf(
  client: Client,
  candidates: readonly Selection[],
  history: number,
  window: number,
): Promise<number> {
  const title = "the search for the start of the history";
  const to = (await client.ask({ promql: "time()", title })).points[0]?.value;
  if (to === undefined) return Infinity;
  const step = Math.ceil(Math.max(window, history / PARTS_SEARCHED));
  const counts = candidates
    .flatMap(presenceSeries)
    .map((series) => `count(count_over_time(${series}[${duration(step)}]))`);
  const from = to - Math.floor(history / step) * step;
  const found = await client.range({ promql: counts.join(" or "), title, from, to, step }).catch((error: unknown) => {
    if (error instanceof TooCostly) return null;
    throw error;
  });
  const reach = Math.ceil(to - (found?.[0]?.values[0]?.[0] ?? to)) + step + window;
  return found && reach < history ? reach : Infinity;
}

/** The most moments at which a history is looked at for counters that cannot be true. */
const MAX_CHECKS = 100_000;
/** More calls than this cannot end before they have arrived, even on a page that is no snapshot. */
const MAX_EARLY_ENDS = 100;
const MAX_ENDS_PER_ARRIVAL = 1.5;

/** Whether calls ever ended that had not arrived, or the arrivals fell to more than a restart explains. */
async function hasContradiction(ask: Ask, selection: Selection, history: number, step: number): Promise<boolean> {
  const { arrivals, completions } = selection.preset;
  const begun = selector(arrivals, selection);
  // The ranges overlap, so that no fall lies between two.
  const range = duration(1.5 * step);
  const signs = [
    `sum(${selector(completions, selection)}) - sum(${begun}) > ${MAX_EARLY_ENDS}`,
    `resets(${begun}[${range}]) > 0 and min_over_time(${begun}[${range}]) > ${LEAP.calls}`,
  ];
  for (const sign of signs) {
    const promql = `count_over_time((${sign})[${duration(history)}:${duration(step)}]) or (${sign})`;
    if ((await ask({ promql, title: "the check of the history" })).points.length > 0) return true;
  }
  return false;
}

/** Zero while the function is listed but has never been called. */
function arrivalRateOf(selection: Selection, window: number, isSuspect: boolean): string {
  const { listing, arrivals, completions } = selection.preset;
  const [begun, ended] = [selector(arrivals, selection), selector(completions, selection)];
  const range = duration(window);
  const sum = (series: string, offset = ""): string => `sum(rate(${series}[${range}]${offset}))`;
  const filters = [
    // Beside a fall, rate() reads low after a restart, and far too high if two processes answer in turn.
    `unless sum(resets(${begun}[${duration((isSuspect ? 3 : 2) * window)}])) > 0`,
  ];
  // These also drop the start of a real crowd and the end of a real backlog, and take the server twice as long.
  if (isSuspect) {
    filters.unshift(`< ${LEAP.times} * ${sum(begun, ` offset ${range}`)} + ${LEAP.calls / window}`);
    filters.push(`unless ${sum(ended)} > ${MAX_ENDS_PER_ARRIVAL} * ${sum(begun)}`);
  }
  const rate = `(${sum(begun)} ${filters.join(" ")})`;
  if (!listing) return rate;
  const listed = `count(count_over_time(${selector(listing, selection)}[${range}]) > 1)`;
  return `${rate} or (0 * ${listed} unless count(${begun}) unless count(${ended}))`;
}

/**
 * The load of the last `history` seconds. The choice between the candidates is made for each moment, so a history that
 * the gateway began and the router continued is one history.
 */
export async function arrivalRateQuery(
  ask: Ask,
  candidates: readonly Selection[],
  history: number,
  window: number,
): Promise<string> {
  const rates: string[] = [];
  const step = Math.ceil(Math.max(3 * window, history / MAX_CHECKS));
  for (const selection of candidates) {
    const isSuspect = await coarsening((factor) => hasContradiction(ask, selection, history, step * factor));
    rates.push(arrivalRateOf(selection, window, isSuspect));
  }
  return rates.join(" or ");
}

/** Prometheus allows 11,000. Small replies keep the peak of memory low, here and there. */
const POINTS_PER_QUERY = 2880;
/** rate() misses what arrives between two windows, so they overlap: one begins at each scrape that we advise. */
const RATES_PER_WINDOW = 4;
/** Bounds the server's work under a very short window. */
const MAX_RATES_PER_STEP = 60;

function meanOverStep(rate: string, step: number, window: number): string {
  const count = Math.min(MAX_RATES_PER_STEP, Math.ceil((RATES_PER_WINDOW * step) / window));
  // Prometheus 2 includes both ends of a range, and would count the rate on a border in two steps.
  return `avg_over_time((${possibleRates(rate)})[${duration(step - 0.001)}:${duration(step / count)}])`;
}

/** The mean of `rate`, a query for one series, in each step of `range`. Gaps yield no points. */
export async function historyInPromql(
  server: Client,
  { promql, title, reach = Infinity }: Query & { readonly reach?: number },
  range: TimeRange,
  window: number,
): Promise<Trace | null> {
  const { step, first, end } = stepsIn(range, window);
  // A rate describes the middle of its window, so a step is complete half a window after its end.
  const delay = step + window / 2;
  // A window that reaches into the server's future would read low.
  const now = (await server.ask({ promql: "time()", title })).points[0]?.value ?? Infinity;
  const last = Math.min(end - 1, Math.floor((now - delay) / step));

  const query = { promql: meanOverStep(promql, step, window), title, step };
  const times: number[] = [];
  const rates: number[] = [];
  // The reach is of a moment ago, which a further step allows for.
  const begun = now === Infinity || reach === Infinity ? first : Math.max(first, Math.floor((now - reach) / step) - 1);
  for (let next = begun; next <= last; next += POINTS_PER_QUERY) {
    const until = Math.min(last, next + POINTS_PER_QUERY - 1);
    const [series] = await server.range({ ...query, from: next * step + delay, to: until * step + delay });
    for (const [time, text] of series?.values ?? []) {
      times.push(Math.round((time - delay) / step) * step);
      rates.push(parseNumber(text));
    }
  }
  return times.length === 0 ? null : { times: Float64Array.from(times), rates: Float64Array.from(rates), step };
}

/** 90 days at 20 s fit. Beyond that, more points cost time and change little. */
const MAX_POINTS = 400_000;

interface Sampling {
  readonly history: number;
  readonly step: number;
  /** The maximum is sought in so many parts of the history, each at a step that much finer. */
  readonly parts: number;
}

async function calibrateAt(ask: Ask, rate: Query, { history, step, parts }: Sampling): Promise<Calibration | null> {
  const rates = possibleRates(rate.promql);
  const over = async (opening: string, time?: number, share = 1): Promise<Point | undefined> => {
    const promql = `${opening}(${rates})[${duration(history * share)}:${duration(step * share)}])`;
    return (await ask({ promql, title: rate.title, time })).points[0];
  };
  const count = await over("count_over_time(");
  if (!count?.value) return null;
  // One query at a time, so that a Pi holds one copy of the points; all at one instant, so that they are the same.
  const median = await over("quantile_over_time(0.5, ", count.time);
  const stddev = await over("stddev_over_time(", count.time);
  const peaks: number[] = [];
  for (let part = 0; part < parts; part++) {
    const peak = await over("max_over_time(", count.time - (part * history) / parts, 1 / parts);
    if (peak) peaks.push(peak.value);
  }
  if (!median || !stddev || peaks.length === 0) return null;
  return { samples: count.value, step, median: median.value, stddev: stddev.value, max: Math.max(...peaks) };
}

/** The statistics of `rate`, a query for one series, over the last `history` seconds. Gaps yield no points. */
export function calibrateInPromql(ask: Ask, rate: Query, history: number, window: number): Promise<Calibration | null> {
  const finest = window * Math.max(1, Math.ceil(history / window / MAX_POINTS));
  // A coarse step would miss the peak. Parts cost no less time than the whole, so they help only with its size.
  return coarsening((factor, refusal) =>
    calibrateAt(ask, rate, { history, step: finest * factor, parts: refusal instanceof TooLarge ? factor : 1 }),
  );
}
