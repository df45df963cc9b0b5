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
}

export interface Point {
  readonly labels: Readonly<Record<string, string>>;
  readonly time: number;
  readonly value: number;
}

/** For the answer to a selector, which keeps the metrics' names. */
export function sampleOf({ labels, value }: Point): Sample {
  return { id: Object.values(labels).join("\n"), name: labels.__name__ ?? "", labels, value };
}

export interface Answer {
  readonly type: "scalar" | "vector";
  readonly points: readonly Point[];
}

export type Ask = (query: Query) => Promise<Answer>;

/** A query to be evaluated at `from` and then every `step` seconds, `to` included. */
export interface RangeQuery extends Omit<Query, "time">, TimeRange {
  readonly step: number;
}

type Value = readonly [time: number, text: string];

export interface Series {
  readonly labels: Point["labels"];
  /** In the order of time. */
  readonly values: readonly Value[];
}

/** A server, until some signal aborts. */
export interface Client {
  readonly ask: Ask;
  /** Runs an instant query for a range of samples. */
  series(query: Query): Promise<readonly Series[]>;
  range(query: RangeQuery): Promise<readonly Series[]>;
}

/** The query ran into the server's limit on time or size; a smaller one may pass. */
export class TooCostly extends Failure {}

export class TooLarge extends TooCostly {}

interface Result {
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
  const advice = `${message}; ask for less, or raise its --query.max-samples or --query.timeout`;
  if (/too many (samples|points)|not enough memory/.test(text)) return new TooLarge(advice);
  if (errorType === "timeout" || /deadline exceeded|timeout exceeded/.test(text)) return new TooCostly(advice);
  // VictoriaMetrics gives the HTTP status as the type.
  const isOurs = ["bad_data", "execution", "422"].includes(String(errorType));
  return new Failure(`${message}; ${isOurs ? "correct the query" : "see the server's log"}`);
}

async function post(
  server: Endpoint,
  { path, form, title }: { path: string; form: Record<string, string>; title: string },
  signal: AbortSignal,
): Promise<{ resultType: unknown; result: readonly (Result | null)[] }> {
  // Without `nocache`, VictoriaMetrics answers as of 30 s ago and moves the ends of a range. Prometheus ignores it.
  const body = new URLSearchParams({ ...form, nocache: "1" });
  const request = { method: "POST", path, body, isRepeatable: true, signal } as const;
  const { status, text } = await exchange("Prometheus", server, request);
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

function askInstant(server: Endpoint, { promql, title, time }: Query, signal: AbortSignal): ReturnType<typeof post> {
  const form = { query: promql, ...(time === undefined ? {} : { time: time.toFixed(3) }) };
  return post(server, { path: "/api/v1/query", form, title }, signal);
}

/** Runs an instant query. */
export async function ask(server: Endpoint, query: Query, signal: AbortSignal): Promise<Answer> {
  const { resultType, result } = await askInstant(server, query, signal);
  if (resultType === "scalar") return { type: "scalar", points: [pointOf(result)] };
  if (resultType === "vector") return { type: "vector", points: result.map((at) => pointOf(at?.value, at?.metric)) };
  throw new Failure(`${query.title} gives a ${resultType}, not a number; use a function such as rate() or sum() on it`);
}

const isValue = (value: unknown): value is Value =>
  Array.isArray(value) && typeof value[0] === "number" && typeof value[1] === "string";

function seriesIn({ result }: Awaited<ReturnType<typeof post>>): Series[] {
  return result.flatMap((one) =>
    Array.isArray(one?.values) ? { labels: one.metric ?? {}, values: one.values.filter(isValue) } : [],
  );
}

export function clientOf(server: Endpoint, signal: AbortSignal): Client {
  return {
    ask: (query) => ask(server, query, signal),
    series: async (query) => seriesIn(await askInstant(server, query, signal)),
    async range({ promql, title, from, to, step }) {
      const form = { query: promql, start: from.toFixed(3), end: to.toFixed(3), step: duration(step) };
      return seriesIn(await post(server, { path: "/api/v1/query_range", form, title }, signal));
    },
  };
}

/** PromQL has no fractional durations. */
export function duration(seconds: number): string {
  return Number.isInteger(seconds) ? `${seconds}s` : `${Math.max(1, Math.round(seconds * 1000))}ms`;
}

/** No rate is below 0 or infinite; the comparisons also drop NaN, which would spoil a mean. */
export const possibleRates = (promql: string): string => `(${promql}) >= 0 < +Inf`;

/** Each escape of a JSON string means the same in PromQL. */
function matcher(label: string, values: readonly string[]): string {
  if (values.length === 1) return `${label}=${JSON.stringify(values[0])}`;
  const pattern = values.map((value) => value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")).join("|");
  return `${label}=~${JSON.stringify(pattern)}`;
}

function matchersOf({ filter, preset: { only = {} } }: Selection): string[] {
  const labels = Object.entries(only).map(([label, values]) => matcher(label, values));
  return filter ? [matcher(filter.label, filter.values), ...labels] : labels;
}

/** The target's series of one metric. */
export function selector(metric: string, selection: Selection): string {
  const matchers = matchersOf(selection);
  return matchers.length > 0 ? `${metric}{${matchers}}` : metric;
}

/** All the series that are read of the target. */
export function selectorOfAll(selection: Selection): string {
  return `{${[matcher("__name__", selection.metrics), ...matchersOf(selection)]}}`;
}

/** The series that show that a page has the target. */
export function presenceSeries(selection: Selection): string[] {
  const { listing, arrivals } = selection.preset;
  return (listing ? [listing, arrivals] : [arrivals]).map((metric) => selector(metric, selection));
}

// Strings and comments are matched too, so that a placeholder inside one is passed over.
const WINDOW_PLACEHOLDER = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|#.*|\$window\b/g;

/** A user's query with `$window` filled in. */
export function expand(promql: string, window: number): string {
  return promql.replace(WINDOW_PLACEHOLDER, (match) => (match === "$window" ? duration(window) : match));
}
