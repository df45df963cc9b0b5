import { Failure } from "../../support/errors.ts";
import { quote } from "../../support/format.ts";
import { type Endpoint, exchange } from "../../support/http-client.ts";
import { checkLogin } from "../refusal.ts";
import { parseNumber } from "../sample.ts";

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

export interface Answer {
  readonly type: "scalar" | "vector";
  readonly points: readonly Point[];
}

export type Ask = (query: Query) => Promise<Answer>;

/** The query ran into the server's limit on samples or time; a smaller one may pass. */
export class TooCostly extends Failure {}

type Value = readonly [time: number, text: string];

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
  const isOurFault = errorType === "bad_data" || errorType === "execution";
  return new Failure(`${message}; ${isOurFault ? "correct the query" : "see the server's log"}`);
}

/** Runs an instant query. */
export async function ask(server: Endpoint, { promql, title, time }: Query, signal: AbortSignal): Promise<Answer> {
  const { status, text } = await exchange("Prometheus", server, {
    method: "POST",
    path: "/api/v1/query",
    body: new URLSearchParams({ query: promql, ...(time === undefined ? {} : { time: String(time) }) }),
    signal,
  });
  checkLogin("Prometheus", server, status);
  const reply = parseReply(text);
  if (reply.status === "error" && reply.errorType) throw rejection(reply, title);
  const { resultType, result } = reply.data ?? {};
  if (reply.status === "success" && Array.isArray(result)) {
    if (resultType === "scalar") return { type: "scalar", points: [pointOf(result)] };
    if (resultType === "vector") return { type: "vector", points: result.map((at) => pointOf(at?.value, at?.metric)) };
    throw new Failure(`${title} gives a ${resultType}, not a number; use a function such as rate() or sum() on it`);
  }
  if (status >= 500) {
    throw new Failure(`Prometheus at ${server.url} is not ready (HTTP ${status}); if this lasts, see its log`);
  }
  throw new Failure(
    `${server.url} does not answer like Prometheus (HTTP ${status}); monitor.url must be the server's base URL, or use monitor.type scrape for a metrics page`,
  );
}
