// Programs whose tables hold much besides the load, known by their headers.
import { isTotal, PER_SECOND, type StatedUnit } from "../names.ts";
import type { Reading } from "../reading.ts";

export interface Export {
  readonly description: string;
  readonly time: number;
  /** Empty if the rows are events. */
  readonly values: readonly number[];
  readonly unit?: StatedUnit;
  /** By default, they are found as in any table. */
  readonly labels?: readonly number[];
  /** How many events a row is. Of rows that tell the same load only the lowest rank counts, and an infinite one never. */
  weigh(cells: readonly string[]): { readonly count: number; readonly rank: number };
}

/** The first of these columns that the table has, or -1. */
type Find = (...names: string[]) => number;

/** A column's first cells. */
type CellsOf = (column: number) => readonly string[];

const ONE = { count: 1, rank: 0 };

/** Each has a sample for every request; the later ones stand in for a test that makes no HTTP calls, or a filtered file. */
const K6_METRICS = ["http_reqs", "http_req_duration", "grpc_req_duration", "ws_msgs_sent", "iterations"];

function k6(find: Find, { options }: Reading, cellsOf: CellsOf): Export | null {
  const [metric, time, value] = [
    find("metric_name", "metric"),
    find("timestamp", "data.time"),
    find("metric_value", "data.value"),
  ];
  const isOwn = (name: string): boolean => K6_METRICS.includes(name) || /^(vus|data_sent|http_req_\w+)$/.test(name);
  if (Math.min(metric, time, value) < 0 || !cellsOf(metric).some(isOwn)) return null;
  return {
    description: "k6's samples",
    time,
    values: [],
    weigh(cells) {
      const name = cells[metric] ?? "";
      const rank = name === options.series?.replace(/^metric(_name)?=/, "") ? 0 : K6_METRICS.indexOf(name);
      const count = name.endsWith("_duration") ? 1 : Number(cells[value]?.replace(",", "."));
      // The JSON declares each metric in a line without a time.
      return { count: count >= 0 && count < 1e6 ? count : 1, rank: rank < 0 || !cells[time] ? Infinity : rank };
    },
  };
}

/** Its running total is more exact for one process, but workers report every 3 s, which would look like bursts. */
function locust(find: Find, reading: Reading): Export | null {
  const [time, type, name] = [find("timestamp"), find("type", "method"), find("name")];
  const [rate, total] = [find("requests/s"), find("total request count", "request count", "# requests")];
  if (Math.min(type, name, rate) < 0) return null;
  if (time < 0)
    throw reading.error(undefined, "this is Locust's summary, which has no times; give its …_stats_history.csv");
  const { column } = reading.options;
  const value = column === undefined ? rate : find(column);
  if (value < 0 || (value !== rate && value !== total)) return null;
  return {
    description: "Locust's history",
    time,
    values: [value],
    unit: value === rate ? PER_SECOND : { kind: "total", evidence: "known" },
    labels: [type, name],
    weigh: (cells) => ({ count: 1, rank: [type, name].some((at) => isTotal(cells[at] ?? "")) ? 0 : 1 }),
  };
}

/** A transaction's row sums up requests that mostly have rows of their own. */
function jmeter(find: Find, reading: Reading): Export | null {
  if (Math.min(find("label", "sampler_label"), find("# samples", "aggregate_report_count")) >= 0)
    throw reading.error(undefined, "this is JMeter's summary, which has no times; give the results file of its -l");
  const [time, message, samples] = [find("timestamp"), find("responsemessage"), find("samplecount")];
  if (Math.min(time, find("elapsed"), find("label")) < 0 || reading.options.column !== undefined) return null;
  return {
    description: "JMeter's results",
    time,
    values: [],
    weigh(cells) {
      const [, calls] = /^Number of samples in transaction : (\d{1,6})/.exec(cells[message] ?? "") ?? [];
      if (calls) return { count: Number(calls), rank: 1 };
      return /^\d{1,9}$/.test(cells[samples] ?? "") ? { count: Number(cells[samples]), rank: 0 } : ONE;
    },
  };
}

function hey(find: Find): Export | null {
  const time = find("offset");
  if (Math.min(time, find("response-time"), find("status-code")) < 0) return null;
  return { description: "hey's results", time, values: [], weigh: () => ONE };
}

/** A service reports each request as a 1, so only the sum and the number of samples tell the load. */
function cloudWatch(find: Find, reading: Reading): Export | null {
  const [time, value] = [find("timestamp"), find("sum", "samplecount")];
  const isStatistics = Math.min(time, find("unit"), Math.max(value, find("average", "maximum", "minimum"))) >= 0;
  if (!isStatistics || reading.options.column !== undefined) return null;
  if (value < 0)
    throw reading.error(
      undefined,
      "CloudWatch's average, minimum and maximum are those of single samples, and not the load; export the Sum",
    );
  return { description: "CloudWatch's statistics", time, values: [value], weigh: () => ONE };
}

export function exportOf(names: readonly string[], cellsOf: CellsOf, reading: Reading): Export | null {
  if (reading.options.timeColumn !== undefined) return null;
  const plain = (name: string): string => name.toLowerCase().replace(/[ _]/g, "");
  const lowered = names.map(plain);
  const find: Find = (...wanted) =>
    wanted.map((name) => lowered.indexOf(plain(name))).find((column) => column >= 0) ?? -1;
  for (const program of [k6, locust, jmeter, hey, cloudWatch]) {
    const found = program(find, reading, cellsOf);
    if (found) return found;
  }
  return null;
}
