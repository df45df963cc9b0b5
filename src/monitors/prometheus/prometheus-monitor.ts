import type { Traffic } from "../../control/observation.ts";
import type { Calibration } from "../../fuzzy/calibration.ts";
import { Failure } from "../../support/errors.ts";
import type { Endpoint } from "../../support/http-client.ts";
import { UNKNOWN } from "../assess.ts";
import { takeTurns } from "../in-turn.ts";
import type { Monitor, MonitorContext, MonitoredTarget, Reading } from "../monitor.ts";
import { selectionOf } from "../presets.ts";
import { calibrateInPromql } from "./calibrate.ts";
import { type Ask, ask as askServer } from "./client.ts";
import { askForOne, readCustom, titleOf } from "./custom-query.ts";
import { arrivalRateQuery, readPreset, sparseScrapeNotice } from "./preset-query.ts";
import { expand } from "./promql.ts";

const VALUES = Object.keys(UNKNOWN) as (keyof Traffic)[];

async function read(ask: Ask, target: MonitoredTarget, { window, namespace }: MonitorContext): Promise<Reading> {
  const queries = target.metrics.queries ?? {};
  const replaced = VALUES.filter((name) => queries[name] !== undefined);
  const [preset, custom] = await Promise.all([
    replaced.length < VALUES.length
      ? readPreset(ask, selectionOf(target, namespace), target.slo.latency, window)
      : { traffic: UNKNOWN, notices: [] },
    Promise.all(
      replaced.map(async (name) => ({ name, ...(await readCustom(ask, name, expand(queries[name] ?? "", window))) })),
    ),
  ]);
  return {
    ...preset.traffic,
    ...Object.fromEntries(custom.map(({ name, value }) => [name, value])),
    span: window,
    notices: [
      ...preset.notices.filter(({ about }) => !replaced.includes(about)).map(({ text }) => text),
      ...custom.flatMap(({ notice }) => notice ?? []),
    ],
  };
}

async function calibrateCustom(ask: Ask, rate: string, history: number, window: number): Promise<Calibration | null> {
  const { type } = await askForOne(ask, "rate", rate);
  // A subquery takes no scalar. sum() joins a series whose labels changed over time. The line break ends a comment.
  const promql = `${type === "scalar" ? "vector" : "sum"}(${rate}\n)`;
  return calibrateInPromql(ask, { promql, title: `the calibration of ${titleOf("rate")}` }, history, window);
}

async function calibrate(
  ask: Ask,
  target: MonitoredTarget,
  history: number,
  { window, namespace }: MonitorContext,
): Promise<Calibration | null> {
  const custom = target.metrics.queries?.rate;
  if (custom !== undefined) return calibrateCustom(ask, expand(custom, window), history, window);
  const selection = selectionOf(target, namespace);
  const rate = { promql: arrivalRateQuery(selection, window), title: "the calibration" };
  const calibration = await calibrateInPromql(ask, rate, history, window);
  if (calibration) return calibration;
  // Months of samples that lie too far apart would otherwise pass for no history.
  const sparse = sparseScrapeNotice(selection, window);
  const { notices } = await readPreset(ask, selection, target.slo.latency, window);
  if (notices.some(({ text }) => text === sparse)) throw new Failure(sparse);
  return null;
}

export function createPrometheusMonitor(server: Endpoint, context: MonitorContext): Monitor {
  const inTurn = takeTurns();
  const askUntil =
    (signal: AbortSignal): Ask =>
    (query) =>
      askServer(server, query, signal);
  return {
    read: (target, signal) => read(askUntil(signal), target, context),
    calibrate: (target, history, signal) => inTurn(() => calibrate(askUntil(signal), target, history, context)),
    close: () => Promise.resolve(),
  };
}
