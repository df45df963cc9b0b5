// Where a backtest's load comes from, which part of it is scored, and how its intervals become a rate over time.

import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import { HISTORY_TIMEOUT, RECENT_LOAD, type TimeRange } from "../../adapters/monitors/monitor.ts";
import { type Config, requireMonitor } from "../../config/config.ts";
import type { PolicyConfig } from "../../config/targets.ts";
import { type Calibration, calibrateSorted } from "../../core/calibration.ts";
import type { Profile } from "../../qpn/net.ts";
import type { TraceOptions } from "../../traces/read-trace.ts";
import type { Trace } from "../../traces/trace.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { sharedNumbers } from "../../util/worker-pool.ts";

/** Load is not even for longer than this many seconds, so longer intervals are joined by ramps. */
const MAX_EVEN_STEP = 60;
/** Intervals that begin this many steps apart have a gap between them. */
const GAP_STEPS = 1.5;
const RAMP = { minSeconds: 10, maxPieces: 30 } as const;

export function endOfTrace({ times, step }: Trace): number {
  return (times.at(-1) ?? 0) + step;
}

/** The intervals that begin in a range of time, as a view. */
export function sliceOf({ times, rates, step }: Trace, from: number, to: number): Trace {
  const [first, end] = [from, to].map((edge) => times.findLastIndex((time) => time < edge) + 1);
  return { times: times.subarray(first, end), rates: rates.subarray(first, end), step };
}

export function scaled(trace: Trace, factor: number): Trace {
  return { ...trace, rates: trace.rates.map((rate) => rate * factor) };
}

/** What the policies know of the load before the scored part. */
export interface History {
  readonly calibration: Calibration;
  /** By the minute at the finest, which is all that a policy keeps. */
  readonly load: Trace;
}

/** A minute is known if half of it is. */
function byTheMinute({ times, rates, step }: Trace): Trace {
  if (step >= 60) return { times: times.slice(), rates: rates.slice(), step };
  const [minutes, means]: [number[], number[]] = [[], []];
  const minuteAt = (index: number): number => 60 * Math.floor((times[index] ?? Infinity) / 60);
  for (let from = 0, to = 0; from < times.length; from = to) {
    let sum = 0;
    while (minuteAt(to) === minuteAt(from)) sum += rates[to++] ?? 0;
    if ((to - from) * step < 30) continue;
    minutes.push(minuteAt(from));
    means.push(sum / (to - from));
  }
  return { times: Float64Array.from(minutes), rates: Float64Array.from(means), step: 60 };
}

/** It uses up the trace's rates: a copy of ninety days by the second would take 60 MB. */
export function historyOf(trace: Trace, factor: number): History | null {
  const { rates, step } = trace;
  for (let i = 0; i < rates.length; i++) rates[i] = factor * (rates[i] ?? 0);
  const load = byTheMinute(trace);
  const calibration = calibrateSorted(rates.sort(), step);
  return calibration && { calibration, load };
}

/** Seconds. The last rate says nothing of a longer gap, and scoring it would rest on load that nobody measured. */
export const MAX_FILLED_GAP = 3600;

export function isLongGap(seconds: number, step: number): boolean {
  return seconds >= Math.max(MAX_FILLED_GAP, (GAP_STEPS - 1) * step);
}

/** Closes the long gaps. `skipped` is how much has been left out, by the seconds from the start of what remains. */
export function withoutLongGaps(trace: Trace): { readonly trace: Trace; readonly skipped: Profile } {
  const { step } = trace;
  const skipped = { times: [] as number[], values: [] as number[] };
  const times = trace.times.map((time, index) => {
    const gap = time - (trace.times[index - 1] ?? time) - step;
    if (isLongGap(gap, step)) {
      const seconds = gap + (skipped.values.at(-1) ?? 0);
      skipped.times.push(time - seconds - (trace.times[0] ?? 0));
      skipped.values.push(seconds);
    }
    return time - (skipped.values.at(-1) ?? 0);
  });
  return { trace: { ...trace, times }, skipped };
}

/**
 * Empties a trace, and every view of it, by sending its memory to nowhere. The collector would leave a long one
 * beside the threads for the whole run, since this thread has nothing more to allocate.
 */
export function discard({ times, rates }: Trace): void {
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(null, [times.buffer as ArrayBuffer, rates.buffer as ArrayBuffer]);
  port2.close();
}

export function highest(values: ArrayLike<number>): number {
  let most = 0;
  for (let i = 0; i < values.length; i++) most = Math.max(most, values[i] ?? 0);
  return most;
}

/** The seconds between the first interval and the last for which there is no rate. */
export function missingSeconds({ times, step }: Trace): number {
  let missing = 0;
  for (let i = 1; i < times.length; i++) {
    const apart = (times[i] ?? 0) - (times[i - 1] ?? 0);
    if (apart >= GAP_STEPS * step) missing += apart - step;
  }
  return missing;
}

function isRamped({ step }: Trace): boolean {
  return step > MAX_EVEN_STEP;
}

/** The rate from time zero. A ramp runs from the middle of an interval to that of the next. A gap keeps the last rate. */
export function loadOf(trace: Trace): Profile {
  const { times, rates, step } = trace;
  const pieces = isRamped(trace) ? Math.min(RAMP.maxPieces, Math.floor(step / RAMP.minSeconds)) : 1;
  const load = { times: sharedNumbers(times.length * pieces), values: sharedNumbers(times.length * pieces) };
  for (const [i, rate] of rates.entries()) {
    const start = (times[i] ?? 0) - (times[0] ?? 0);
    const length = Math.min(step, (times[i + 1] ?? Infinity) - (times[i] ?? 0));
    for (let piece = 0; piece < pieces; piece++) {
      const offset = (piece + 0.5) / pieces - 0.5;
      const neighbour = i + Math.sign(offset);
      const isAdjacent = Math.abs((times[neighbour] ?? Infinity) - (times[i] ?? 0)) < GAP_STEPS * step;
      load.times[i * pieces + piece] = start + (piece * length) / pieces;
      load.values[i * pieces + piece] = rate + (isAdjacent ? Math.abs(offset) * ((rates[neighbour] ?? 0) - rate) : 0);
    }
  }
  return load;
}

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
  readonly target: PolicyConfig;
}

/** Without `from`, the second half is scored, but no more than this. */
const WEEK = 7 * 86400;

const USUAL_HISTORY = 90 * 86400;

export const timeOf = (moment: Moment, end: number): number => ("at" in moment ? moment.at : end - moment.back);

export function formatTime(time: number): string {
  return new Date(time * 1000).toISOString().replace(/(:00)?\.\d+Z/, "Z");
}

export type LoadOptions = Partial<Period> & TraceOptions;

/** Is told how a trace was read. */
export type Notify = (text: string) => void;

export function periodOf({ from, to, history }: LoadOptions, config?: Config): Period {
  return { from, to, history: history ?? config?.calibration.history ?? USUAL_HISTORY };
}

function rangeOf(period: Period, now: number): TimeRange {
  const to = Math.min(now, period.to ? timeOf(period.to, now) : now);
  const from = period.from ? timeOf(period.from, now) : to - WEEK;
  if (from >= to) throw new InputError("--from must lie before --to, and in the past");
  return { from: Math.max(0, from - period.history), to };
}

/** The load that the config's monitor holds for a period, which may be none. */
export async function monitoredLoad(
  { file, config, target }: Configured,
  period: Period,
  now: number,
  askDaemon?: (target: string) => Promise<Trace | null>,
): Promise<Trace> {
  const [monitor, range] = [monitorFor(config, requireMonitor(config, file)), rangeOf(period, now)];
  const trace = await withDeadline(HISTORY_TIMEOUT, undefined, (signal) => monitor.history(target, range, signal));
  // Files lack the last hour, which is all that there is of a new target.
  const isInFiles = config.monitor?.type !== "prometheus" || target.metrics.queue !== undefined;
  const isNew = (trace?.times[0] ?? now) > now - RECENT_LOAD;
  const recent = isInFiles && isNew ? await askDaemon?.(target.name) : null;
  if (recent) return sliceOf(recent, range.from, range.to);
  return trace ?? { times: new Float64Array(), rates: new Float64Array(), step: MAX_EVEN_STEP };
}

export function noLoadOf(names: readonly string[], config: Config, period: Period, now: number): Failure {
  const { from, to } = rangeOf(period, now);
  const remedy =
    config.monitor?.type === "prometheus"
      ? "let it gather a few minutes, check `metrics`"
      : `the daemon saves it in ${config.state.directory} every hour and when it stops, so add its --url`;
  return new Failure(
    `the monitor holds no load of ${names.join(", ")} from ${formatTime(from)} to ${formatTime(to)}; ${remedy}, or give a --trace`,
  );
}

export interface Parts {
  readonly history: Trace;
  readonly scored: Trace;
  /** The seconds of `scored` that only other targets have figures for. */
  readonly filled?: number;
}

/** Where the scored part begins without `from`. */
export function usualStart({ times: [first = 0], step }: Trace, to: number): number {
  return Math.max(first + step * Math.floor((to - first) / 2 / step), to - WEEK);
}

export function checkOrder({ from, to }: Period, end: number): void {
  if (from && to && timeOf(from, end) >= timeOf(to, end))
    throw new InputError("--from must lie before --to; a time such as 2d counts back, so --from takes the longer one");
}

/** A moment that counts back does so from `end`. */
export function split(trace: Trace, period: Period, end = endOfTrace(trace)): Parts {
  checkOrder(period, end);
  const to = Math.min(endOfTrace(trace), period.to ? timeOf(period.to, end) : Infinity);
  const from = period.from ? timeOf(period.from, end) : usualStart(trace, to);
  const scored = sliceOf(trace, from, to);
  if (!scored.rates.some((rate) => rate > 0)) {
    const whole = `the load runs from ${formatTime(trace.times[0] ?? 0)} to ${formatTime(endOfTrace(trace))}`;
    throw new InputError(`there are no requests in the part to be scored; ${whole}, so change --from or --to`);
  }
  return { history: sliceOf(trace, from - period.history, from), scored };
}
