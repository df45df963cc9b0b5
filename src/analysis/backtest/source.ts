// Where a backtest's load comes from, and which part of it is scored.

import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import type { MonitoredTarget } from "../../adapters/monitors/monitor.ts";
import { HISTORY_TIMEOUT } from "../../adapters/monitors/monitor.ts";
import { type Config, loadConfig, requireSection } from "../../config/config.ts";
import { hasPolicy, type PolicyTarget } from "../../core/settings.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import type { Trace } from "../../traces/trace.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { endOfTrace, sliceOf } from "./load.ts";

/** Seconds since 1970, or before the end of the load. */
export type Moment = { readonly at: number } | { readonly back: number };

export interface Period {
  readonly from?: Moment | undefined;
  readonly to?: Moment | undefined;
  /** The seconds before `from` that the policies know. */
  readonly history: number;
}

export interface Configured {
  readonly file: string;
  readonly config: Config;
  readonly target: PolicyTarget & MonitoredTarget;
}

/** Without `from`, the second half is scored, but no more than this. */
const WEEK = 7 * 86400;

const USUAL_HISTORY = 90 * 86400;

const timeOf = (moment: Moment, end: number): number => ("at" in moment ? moment.at : end - moment.back);

export function formatTime(time: number): string {
  return new Date(time * 1000).toISOString().replace(/(:00)?\.\d+Z/, "Z");
}

export function configuredBy(file: string, name: string | undefined): Configured {
  const config = loadConfig(file);
  const candidates = config.targets.filter(hasPolicy);
  const target = candidates.find((candidate) => name === undefined || candidate.name === name);
  if (target) return { file, config, target };
  const names = candidates.map((candidate) => candidate.name).join(", ") || "none";
  const wanted = name === undefined ? "" : ` named ${quote(name)}`;
  throw new InputError(`${file}: there is no target with a policy${wanted}; there is ${names}`);
}

/** Without a trace, the load comes from the config's monitor. */
export type LoadOptions = Partial<Period> & TraceOptions & { readonly trace?: string | undefined };

/** Is told how a trace was read. */
export type Say = (text: string) => void;

export async function loadFor(
  options: LoadOptions,
  configured: Configured | null,
  now: number,
  say?: Say,
): Promise<ReturnType<typeof split>> {
  const { trace, from, to, history = configured?.config.calibration.history ?? USUAL_HISTORY } = options;
  const period = { from, to, history };
  if (trace !== undefined) return split(await readTrace(trace, options, say), period);
  if (!configured)
    throw new InputError("give --trace FILE, or --config FILE to replay the load that its monitor holds");
  return split(await monitoredLoad(configured, period, now), period, now);
}

/** The load that the config's monitor holds for a period. */
async function monitoredLoad({ file, config, target }: Configured, period: Period, now: number): Promise<Trace> {
  const monitor = monitorFor(config, requireSection(config, "monitor", file));
  const to = Math.min(now, period.to ? timeOf(period.to, now) : now);
  const from = period.from ? timeOf(period.from, now) : to - WEEK;
  if (from >= to) throw new InputError("--from must lie before --to, and in the past");
  const range = { from: Math.max(0, from - period.history), to };
  const trace = await withDeadline(HISTORY_TIMEOUT, undefined, (signal) => monitor.history(target, range, signal));
  if (trace) return trace;
  throw new Failure(
    `the monitor holds no load of ${target.name} from ${formatTime(range.from)} to ${formatTime(to)}; check its \`metrics\`, or give a --trace`,
  );
}

/** A moment that counts back does so from `end`. */
export function split(trace: Trace, period: Period, end = endOfTrace(trace)): { history: Trace; scored: Trace } {
  const [first = 0] = trace.times;
  const to = Math.min(endOfTrace(trace), period.to ? timeOf(period.to, end) : Infinity);
  const half = first + trace.step * Math.floor((to - first) / 2 / trace.step);
  const from = period.from ? timeOf(period.from, end) : Math.max(half, to - WEEK);
  if (period.from && period.to && from >= timeOf(period.to, end))
    throw new InputError("--from must lie before --to; a time such as 2d counts back, so --from takes the longer one");
  const scored = sliceOf(trace, from, to);
  if (!scored.rates.some((rate) => rate > 0)) {
    const whole = `the load runs from ${formatTime(first)} to ${formatTime(endOfTrace(trace))}`;
    throw new InputError(`there are no requests in the part to be scored; ${whole}, so change --from or --to`);
  }
  return { history: sliceOf(trace, from - period.history, from), scored };
}
