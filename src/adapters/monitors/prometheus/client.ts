import { Failure } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { type Endpoint, exchange } from "../../../util/http-client.ts";
import { shownUrl } from "../../../util/url.ts";
import type { TimeRange } from "../monitor.ts";
import { checkLogin } from "../monitor.ts";
import type { Selection } from "../presets.ts";
import { parseNumber, type Sample } from "../sample.ts";

export interface Query {
  readonly promql: string;
  /** What messages call it, such as "the query metrics.queries.rate". */
  readonly title: string;
  /** Seconds since 1970. By default, now by the server's clock, which may differ from ours. */
  readonly time?: number;
  /** What to ask a server before 2.33 instead. */
  readonly older?: string;
}

export interface Point {
  readonly labels: Readonly<Record<string, string>>;
  readonly time: number;
  readonly value: number;
}

/** For the answer to a selector, which keeps the metrics' names. */
export function sampleOf({ labels, value }: Point): Sample {
  return { name: labels.__name__ ?? "", labels, value };
}

export interface Answer {
  readonly type: "scalar" | "vector";
  readonly points: readonly Point[];
}

export type Ask = (query: Query) => Promise<Answer>;

/** A query for one series, to be evaluated at `from` and then every `step` seconds, `to` included. */
export interface RangeQuery extends Omit<Query, "time" | "older">, TimeRange {
  readonly step: number;
}

export type AskRange = (query: RangeQuery) => Promise<readonly Point[]>;

/** The query ran into the server's limit on samples or time; a smaller one may pass. */
export class TooCostly extends Failure {}

/** The server could not parse the query. */
export class NotUnderstood extends Failure {}

type Value = readonly [time: number, text: string];

interface Series {
  readonly metric?: Point["labels"];
  readonly value?: unknown;
  readonly values?: unknown;
}

interface Reply {
  readonly status?: unknown;
  readonly errorType?: unknown;
  readonly error?: unknown;
  readonly data?: { readonly resultType?: unknown; readonly result?: unknown } | null;
}

function parseReply(text: string): Reply {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

function pointOf(value: unknown, labels: Point["labels"] = {}): Point {
  // A native histogram has no `value`, and so no single number.
  const [time, text]: Value = Array.isArray(value) ? [Number(value[0]), String(value[1])] : [Number.NaN, ""];
  return { labels, time, value: parseNumber(text) };
}

function rejection({ errorType, error }: Reply, title: string): Failure {
  const text = String(error);
  const message = `Prometheus could not run ${title}: ${quote(text, 200)}`;
  if (errorType === "timeout" || /too many samples|deadline exceeded/.test(text)) {
    return new TooCostly(`${message}; ask for less, or raise its --query.max-samples or --query.timeout`);
  }
  if (errorType === "bad_data") return new NotUnderstood(`${message}; correct the query`);
  return new Failure(`${message}; ${errorType === "execution" ? "correct the query" : "see the server's log"}`);
}

async function post(
  server: Endpoint,
  { path, form, title }: { path: string; form: Record<string, string>; title: string },
  signal: AbortSignal,
): Promise<{ resultType: unknown; result: readonly (Series | null)[] }> {
  const body = new URLSearchParams(form);
  const { status, text } = await exchange("Prometheus", server, { method: "POST", path, body, signal });
  checkLogin("Prometheus", server, status);
  const reply = parseReply(text);
  if (reply.status === "error" && reply.errorType) throw rejection(reply, title);
  const { resultType, result } = reply.data ?? {};
  if (reply.status === "success" && Array.isArray(result)) return { resultType, result };
  if (status >= 500) {
    throw new Failure(
      `Prometheus at ${shownUrl(server.url)} is not ready (HTTP ${status}); if this lasts, see its log`,
    );
  }
  throw new Failure(
    `${shownUrl(server.url)} does not answer like Prometheus (HTTP ${status}); monitor.url must be the server's base URL, or use monitor.type scrape for a metrics page`,
  );
}

/** Runs an instant query. */
export async function ask(server: Endpoint, { promql, title, time }: Query, signal: AbortSignal): Promise<Answer> {
  const form = { query: promql, ...(time === undefined ? {} : { time: String(time) }) };
  const { resultType, result } = await post(server, { path: "/api/v1/query", form, title }, signal);
  if (resultType === "scalar") return { type: "scalar", points: [pointOf(result)] };
  if (resultType === "vector") return { type: "vector", points: result.map((at) => pointOf(at?.value, at?.metric)) };
  throw new Failure(`${title} gives a ${resultType}, not a number; use a function such as rate() or sum() on it`);
}

/** Runs a range query. The points are in the order of time. */
export async function askRange(server: Endpoint, query: RangeQuery, signal: AbortSignal): Promise<Point[]> {
  const { promql, title, from, to, step } = query;
  const form = { query: promql, start: from.toFixed(3), end: to.toFixed(3), step: duration(step) };
  const [series] = (await post(server, { path: "/api/v1/query_range", form, title }, signal)).result;
  const labels = series?.metric ?? {};
  return Array.isArray(series?.values) ? series.values.map((value) => pointOf(value, labels)) : [];
}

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
