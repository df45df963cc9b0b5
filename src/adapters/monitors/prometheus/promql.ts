import type { Selection } from "../presets.ts";

/** PromQL has no fractional durations. */
export function duration(seconds: number): string {
  return Number.isInteger(seconds) ? `${seconds}s` : `${Math.max(1, Math.round(seconds * 1000))}ms`;
}

/** No rate is below 0 or infinite; the comparisons also drop NaN, which would spoil a mean. */
export const possibleRates = (promql: string): string => `(${promql}) >= 0 < +Inf`;

/**
 * Has a value if the server holds samples from its own future. Its clock was set back, and its "now" is a replay.
 * The negative offset needs 2.33, so a query with this needs an `older` one without.
 */
export const samplesAhead = (window: number): string =>
  `count(count_over_time(up[${duration(window)}] offset -${duration(2 * window)}))`;

/** The target's series of one metric. Each escape of a JSON string means the same in PromQL. */
export function selector(metric: string, { filter }: Selection): string {
  if (!filter) return metric;
  const [only, ...others] = filter.values;
  if (others.length === 0) return `${metric}{${filter.label}=${JSON.stringify(only)}}`;
  const pattern = filter.values.map((value) => value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")).join("|");
  return `${metric}{${filter.label}=~${JSON.stringify(pattern)}}`;
}

// Strings and comments are matched too, so that a placeholder inside one is passed over.
const WINDOW_PLACEHOLDER = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|#.*|\$window\b/g;

/** A user's query with `$window` filled in. */
export function expand(promql: string, window: number): string {
  return promql.replace(WINDOW_PLACEHOLDER, (match) => (match === "$window" ? duration(window) : match));
}
