// Puts the loads of a cluster's targets on the same clock times, so that their peaks meet in the replay as they did.
import type { TimeRange } from "../../adapters/monitors/monitor.ts";
import type { Trace } from "../../traces/trace.ts";
import { InputError } from "../../util/errors.ts";
import {
  checkOrder,
  endOfTrace,
  formatTime,
  isLongGap,
  MAX_FILLED_GAP,
  type Parts,
  type Period,
  sliceOf,
  split,
  timeOf,
  usualStart,
} from "./load.ts";

export interface Source {
  /** Empty if the monitor holds no load of the target. */
  readonly trace: Trace;
  readonly isMonitored: boolean;
}

const startOfTrace = ({ times }: Trace): number => times[0] ?? Infinity;

/** The time that all cover. A target that the monitor has lost sight of does not hold the others back in the past. */
function overlapOf(sources: readonly Source[]): TimeRange {
  const latest = Math.max(...sources.filter(({ isMonitored }) => isMonitored).map(({ trace }) => endOfTrace(trace)));
  const current = sources.filter(
    ({ trace, isMonitored }) => !isMonitored || endOfTrace(trace) > latest - MAX_FILLED_GAP,
  );
  const traces = current.map(({ trace }) => trace);
  return { from: Math.max(...traces.map(startOfTrace)), to: Math.min(...traces.map(endOfTrace)) };
}

/** By default, what the longest load would have scored alone, as far as all cover it. */
function scoredSpan(sources: readonly Source[], period: Period, now: number): TimeRange {
  const traces = sources.map(({ trace }) => trace);
  const [longest, coarsest] = [
    traces.reduce((a, b) => (startOfTrace(b) < startOfTrace(a) ? b : a)),
    traces.reduce((a, b) => (b.step > a.step ? b : a)),
  ];
  const [overlap, last] = [overlapOf(sources), Math.max(...traces.map(endOfTrace))];
  const shared = overlap.from < overlap.to ? overlap : { from: overlap.from, to: last };
  const end = sources.some(({ isMonitored }) => isMonitored) ? now : shared.to;
  checkOrder(period, end);
  const to = Math.min(shared.to, period.to ? timeOf(period.to, end) : Infinity);
  const asked = period.from && timeOf(period.from, end);
  const covered = shared.from < to ? shared.from : startOfTrace(longest);
  const wanted =
    asked === undefined ? Math.max(covered, usualStart(longest, to)) : asked === -Infinity ? covered : asked;
  const from = Math.max(startOfTrace(longest), wanted);
  // A long interval cannot be entered halfway.
  const edge = coarsest.times.find((time) => time >= from && time < from + coarsest.step) ?? from;
  if (traces.some((trace) => sliceOf(trace, edge, to).rates.some((rate) => rate > 0))) return { from: edge, to };
  const whole = `the loads run together from ${formatTime(shared.from)} to ${formatTime(shared.to)}`;
  throw new InputError(`there are no requests in the part to be scored; ${whole}, so change --from or --to`);
}

/** What a slice lacks of its span: the time before it begins and after it ends, and its long gaps. */
function holesIn({ times, step }: Trace, { from, to }: TimeRange): TimeRange[] {
  const holes: TimeRange[] = [];
  let known = from;
  for (const [index, time] of times.entries()) {
    if (index === 0 ? time - known >= step : isLongGap(time - known, step)) holes.push({ from: known, to: time });
    known = time + step;
  }
  return known < to ? [...holes, { from: known, to }] : holes;
}

/** Fills a target's holes with its mean rate. Where no target has figures the gap stays, and is left out of all alike. */
function filledIn(trace: Trace, span: TimeRange, isKnown: (time: number) => boolean): Omit<Parts, "history"> {
  const slice = sliceOf(trace, span.from, span.to);
  const { step } = slice;
  const added = holesIn(slice, span)
    .flatMap(({ from, to }) => Array.from({ length: Math.ceil((to - from) / step) }, (_, i) => from + i * step))
    .filter(isKnown);
  if (added.length === 0) return { scored: slice, filled: 0 };
  const { rates: measured } = slice.rates.length > 0 ? slice : trace;
  const mean = measured.reduce((sum, rate) => sum + rate, 0) / Math.max(1, measured.length);
  const times = Float64Array.from([...slice.times, ...added]).sort();
  let next = 0;
  const rates = times.map((time) => (time === slice.times[next] ? (slice.rates[next++] ?? 0) : mean));
  return { scored: { times, rates, step }, filled: added.length * step };
}

/**
 * Returns what splits each source into its history and its scored part. Files that share no time with the rest are split
 * each on its own. At least one source must have load.
 */
export function commonSplit(sources: readonly Source[], period: Period, now: number): (source: Source) => Parts {
  const loaded = sources.filter(({ trace }) => trace.times.length > 0);
  const overlap = overlapOf(loaded);
  const monitored = loaded.filter(({ isMonitored }) => isMonitored);
  const together = overlap.from < overlap.to ? loaded : monitored.length > 0 ? monitored : loaded.slice(0, 1);
  const span = scoredSpan(together, period, now);
  const holes = together.map(({ trace }) => holesIn(sliceOf(trace, span.from, span.to), span));
  const isKnown = (time: number): boolean =>
    holes.some((own) => !own.some(({ from, to }) => from <= time && time < to));
  return (source) => {
    const { trace, isMonitored } = source;
    if (!isMonitored && !together.includes(source)) return split(trace, period);
    return { history: sliceOf(trace, span.from - period.history, span.from), ...filledIn(trace, span, isKnown) };
  };
}
