// From a trace to the load of a replay.
import type { Profile } from "../../qpn/net.ts";
import type { Trace } from "../../traces/trace.ts";

/** Load is not even for longer than this many seconds, so longer intervals are joined by ramps. */
const LONGEST_STEP = 60;
/** Intervals that begin this many steps apart have a gap between them. */
const GAP_STEPS = 1.5;
const RAMP = { leastSeconds: 10, mostPieces: 30 } as const;

export function endOfTrace({ times, step }: Trace): number {
  return (times.at(-1) ?? 0) + step;
}

/** The intervals that begin in a range of time. */
export function sliceOf({ times, rates, step }: Trace, from: number, to: number): Trace {
  const [first, end] = [from, to].map((edge) => times.findLastIndex((time) => time < edge) + 1);
  return { times: times.slice(first, end), rates: rates.slice(first, end), step };
}

export function scaled(trace: Trace, factor: number): Trace {
  return { ...trace, rates: trace.rates.map((rate) => rate * factor) };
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
  return step > LONGEST_STEP;
}

/** The rate from time zero. A ramp runs from the middle of an interval to that of the next. A gap keeps the last rate. */
export function loadOf(trace: Trace): Profile {
  const { times, rates, step } = trace;
  const pieces = isRamped(trace) ? Math.min(RAMP.mostPieces, Math.floor(step / RAMP.leastSeconds)) : 1;
  const load = { times: new Float64Array(times.length * pieces), values: new Float64Array(times.length * pieces) };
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
