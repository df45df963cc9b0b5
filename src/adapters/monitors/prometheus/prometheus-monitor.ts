import { createMutex } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import type { Endpoint } from "../../../util/http-client.ts";
import { type Assessment, UNKNOWN } from "../assess.ts";
import type { Monitor, MonitorContext, MonitoredTarget, Reading, Value } from "../monitor.ts";
import { NODE_SERIES, type NodeHealth, nodesIn } from "../node-health.ts";
import { candidatesOf } from "../presets.ts";
import {
  type Answer,
  type Ask,
  askRange,
  ask as askServer,
  duration,
  expand,
  NotUnderstood,
  type Query,
  type RangeQuery,
  sampleOf,
  samplesAhead,
} from "./client.ts";
import { calibrateInPromql, historyInPromql } from "./history.ts";
import { arrivalRateQuery, CLOCK_SET_BACK, readPreset, sparseScrapeNotice } from "./preset-query.ts";

export interface CustomValue {
  readonly value: number | null;
  readonly notice?: string;
}

// 1 - a/b can come out a hair below zero when a and b are sums of the same rates in another order.
const ROUNDING = 1e-9;

const titleOf = (name: Value): string => `the query metrics.queries.${name}`;

/** Runs a user's query, which must give at most one number. */
async function askForOne(ask: Ask, name: Value, promql: string): Promise<Answer> {
  const answer = await ask({ promql, title: titleOf(name) });
  if (answer.points.length <= 1) return answer;
  throw new Failure(`${titleOf(name)} gives several series, not one; narrow its labels or wrap it in sum()`);
}

export async function readCustom(ask: Ask, name: Value, promql: string): Promise<CustomValue> {
  const unknown = (cause: string, fix: string): CustomValue => ({
    value: null,
    notice: `${titleOf(name)} ${cause}, so the value is unknown; ${fix}`,
  });
  const value = (await askForOne(ask, name, promql)).points[0]?.value;
  if (value === undefined) {
    return unknown("finds no series", "check its names and labels, and that its range holds two scrapes");
  }
  // A mean of no requests is 0/0, which is no fault.
  if (!Number.isFinite(value)) return { value: null };
  const max = name.endsWith("Share") ? 1 : Infinity;
  if (value < -ROUNDING) return unknown("gives a negative number", "correct the query");
  if (value > max + ROUNDING) return unknown("gives more than 1", "make it a share, not a percentage");
  return { value: Math.min(max, Math.max(0, value)) };
}

/** One query for all nodes. A plain selector alone would give values of up to five minutes ago. */
export async function readNodes(ask: Ask, window: number): Promise<NodeHealth[]> {
  const fresh = `${NODE_SERIES} and ignoring (flag) count_over_time(node_up[${duration(window)}])`;
  const promql = `${fresh} unless on () ${samplesAhead(window)}`;
  const { points } = await ask({ promql, older: fresh, title: "the nodes' query" });
  return nodesIn(points.map(sampleOf));
}

/** With a query for each of these, the preset is not read. */
const MAIN_VALUES = ["rate", "throughput", "meanLatency", "lateShare", "serviceTime", "inFlight"] as const;

/** A preset's details would contradict the figure that the user has replaced, and outrank it. */
const DETAILS: Partial<Record<Value, Partial<Reading>>> = {
  lateShare: { refusedShare: null, failedShare: null, histogram: null },
  meanLatency: { servedLatency: null },
};

type PresetReader = (ask: Ask, target: MonitoredTarget) => Promise<Assessment>;

async function read(ask: Ask, target: MonitoredTarget, readSeries: PresetReader, window: number): Promise<Reading> {
  const queries = target.metrics.queries ?? {};
  const replaced = (Object.keys(queries) as Value[]).filter((name) => queries[name] !== undefined);
  const [preset, custom] = await Promise.all([
    MAIN_VALUES.every((name) => replaced.includes(name)) ? { traffic: UNKNOWN, notices: [] } : readSeries(ask, target),
    Promise.all(
      replaced.map(async (name) => ({ name, ...(await readCustom(ask, name, expand(queries[name] ?? "", window))) })),
    ),
  ]);
  // The user's queries are answered from the same past.
  if (preset.notices.some(({ text }) => text === CLOCK_SET_BACK))
    return { ...UNKNOWN, span: window, notices: [CLOCK_SET_BACK] };
  return {
    ...preset.traffic,
    ...Object.fromEntries(replaced.flatMap((name) => Object.entries(DETAILS[name] ?? {}))),
    ...Object.fromEntries(custom.map(({ name, value }) => [name, value])),
    span: window,
    notices: [
      ...preset.notices.filter(({ about }) => !replaced.includes(about)).map(({ text }) => text),
      ...custom.flatMap(({ notice }) => notice ?? []),
    ],
  };
}

/** The target's load as a query for one series. `purpose` is for messages, such as "the calibration". */
async function loadQuery(
  ask: Ask,
  target: MonitoredTarget,
  { window, namespace }: MonitorContext,
  purpose: string,
): Promise<Query> {
  const custom = target.metrics.queries?.rate;
  if (custom === undefined)
    return { promql: arrivalRateQuery(candidatesOf(target, namespace), window), title: purpose };
  const rate = expand(custom, window);
  const { type } = await askForOne(ask, "rate", rate);
  // A subquery takes no scalar. sum() joins a series whose labels changed over time. The line break ends a comment.
  return { promql: `${type === "scalar" ? "vector" : "sum"}(${rate}\n)`, title: `${purpose} of ${titleOf("rate")}` };
}

/** Months of samples that lie too far apart would otherwise pass for no history. */
async function refuseSparseScrapes(
  ask: Ask,
  target: MonitoredTarget,
  readSeries: PresetReader,
  { window, namespace }: MonitorContext,
): Promise<void> {
  if (target.metrics.queries?.rate !== undefined) return;
  const sparse = candidatesOf(target, namespace).map((selection) => sparseScrapeNotice(selection, window));
  const notice = (await readSeries(ask, target)).notices.find(({ text }) => sparse.includes(text));
  if (notice) throw new Failure(notice.text);
}

export function createPrometheusMonitor(server: Endpoint, context: MonitorContext): Monitor {
  const inTurn = createMutex();
  const { window, namespace } = context;
  /** The candidate that each target was last read from. */
  const lastChosen = new Map<string, number>();
  const readSeries: PresetReader = async (ask, target) => {
    const { name, slo } = target;
    const question = { candidates: candidatesOf(target, namespace), objective: slo.latency, window };
    const assessment = await readPreset(ask, { ...question, likely: lastChosen.get(name) ?? 0 });
    lastChosen.set(name, assessment.chosen);
    return assessment;
  };
  let isOld = false;
  const askUntil =
    (signal: AbortSignal): Ask =>
    async ({ older, ...query }) => {
      if (older === undefined) return askServer(server, query, signal);
      if (!isOld) {
        try {
          return await askServer(server, query, signal);
        } catch (error) {
          if (!(error instanceof NotUnderstood)) throw error;
        }
      }
      const answer = await askServer(server, { ...query, promql: older }, signal);
      isOld = true;
      return answer;
    };

  function lookBack<Past>(
    target: MonitoredTarget,
    purpose: string,
    ask: Ask,
    describe: (load: Query) => Promise<Past | null>,
  ): Promise<Past | null> {
    return inTurn(async () => {
      const past = await describe(await loadQuery(ask, target, context, purpose));
      if (!past) await refuseSparseScrapes(ask, target, readSeries, context);
      return past;
    });
  }

  return {
    read: (target, signal) => read(askUntil(signal), target, readSeries, window),
    nodes: (_, signal) => readNodes(askUntil(signal), window),
    calibrate(target, seconds, signal) {
      const ask = askUntil(signal);
      return lookBack(target, "the calibration", ask, (load) => calibrateInPromql(ask, load, seconds, window));
    },
    history(target, range, signal) {
      const ask = askUntil(signal);
      const asking = { ask, askRange: (query: RangeQuery) => askRange(server, query, signal) };
      return lookBack(target, "the history", ask, (load) => historyInPromql(asking, load, range, window));
    },
    forget: async (name) => void lastChosen.delete(name),
    close: () => Promise.resolve(),
  };
}
