// The past load in PromQL: as a trace, and as the statistics that a calibration needs.
import type { Calibration } from "../../../core/calibration.ts";
import type { Trace } from "../../../traces/trace.ts";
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
  type Query,
  selector,
  TooCostly,
  TooLarge,
} from "./client.ts";

/** Zero while the function is listed but has never been called. */
function arrivalRateOf(selection: Selection, window: number): string {
  const { listing, arrivals, completions } = selection.preset;
  const [begun, range] = [selector(arrivals, selection), duration(window)];
  // Beside a fall, rate() reads low after a restart, and far too high if two processes answer in turn.
  const rate = `(sum(rate(${begun}[${range}])) unless sum(resets(${begun}[${duration(2 * window)}])) > 0)`;
  if (!listing) return rate;
  const listed = `count(count_over_time(${selector(listing, selection)}[${range}]) > 1)`;
  return `${rate} or (0 * ${listed} unless count(${begun}) unless count(${selector(completions, selection)}))`;
}

/**
 * The choice between the candidates is made for each moment, so a history that the gateway began and the router
 * continued is one history.
 */
export function arrivalRateQuery(candidates: readonly Selection[], window: number): string {
  return candidates.map((selection) => arrivalRateOf(selection, window)).join(" or ");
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
  { promql, title }: Query,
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
  for (let next = first; next <= last; next += POINTS_PER_QUERY) {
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
/** The steps to try, as multiples of the finest. From 20 s the last is 21 min, which still shows a day's shape. */
const COARSENINGS = [1, 4, 16, 64];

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
export async function calibrateInPromql(
  ask: Ask,
  rate: Query,
  history: number,
  window: number,
): Promise<Calibration | null> {
  const finest = window * Math.max(1, Math.ceil(history / window / MAX_POINTS));
  let refusal: unknown;
  for (const factor of COARSENINGS) {
    try {
      // A coarse step would miss the peak. Parts cost no less time than the whole, so they help only with its size.
      const parts = refusal instanceof TooLarge ? factor : 1;
      return await calibrateAt(ask, rate, { history, step: finest * factor, parts });
    } catch (error) {
      if (!(error instanceof TooCostly)) throw error;
      refusal = error;
    }
  }
  throw refusal;
}
