import type { Trace } from "../../../traces/trace.ts";
import type { TimeRange } from "../monitor.ts";
import { stepsIn } from "../steps.ts";
import type { Ask, AskRange, Query } from "./client.ts";
import { duration, possibleRates } from "./promql.ts";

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
  server: { readonly ask: Ask; readonly askRange: AskRange },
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
    const points = await server.askRange({ ...query, from: next * step + delay, to: until * step + delay });
    for (const { time, value } of points) {
      times.push(Math.round((time - delay) / step) * step);
      rates.push(value);
    }
  }
  return times.length === 0 ? null : { times: Float64Array.from(times), rates: Float64Array.from(rates), step };
}
