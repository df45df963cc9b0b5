import { type Calibration, calibrate } from "../../core/policies/fuzzy/calibration.ts";
import type { Trace } from "../../traces/trace.ts";
import { type Load, spanOf, traceLoad } from "../load.ts";

export const REPLICAS = { min: 1, max: 8 } as const;
export const OBJECTIVE = 2;
/** Seconds of waiting per message, so one replica serves 20 a second on any machine. */
export const MESSAGE_COST = 0.05;

/** The day's peak keeps the most replicas this busy. */
const PEAK_UTILISATION = 0.75;
const DAY = 86400;

export interface DemoPlan {
  readonly duration: number;
  readonly load: Load;
  /** Messages a second at the busiest. */
  readonly peak: number;
  /** The seconds of the trace that are replayed. */
  readonly replayed: number;
  /** The whole trace at the demo's scale and speed. The run begins at time 0, so the history lies before that. */
  readonly trace: Trace;
  /** Of that history. */
  readonly calibration: Calibration | null;
  readonly window: number;
  readonly interval: number;
}

/** Fits the trace's last day to `duration` and its peak to the replica range. Null if that day has no load. */
export function planDemo(trace: Trace, duration: number): DemoPlan | null {
  const { times, rates, step } = trace;
  // Half of a short trace is kept back to calibrate on.
  const replayed = Math.min(DAY, step * Math.ceil(spanOf(trace) / step / 2));
  const from = (times.at(-1) ?? 0) + step - replayed;
  const split = times.findIndex((time) => time + step > from);
  const highest = rates.subarray(split).reduce((most, rate) => Math.max(most, rate), 0);
  if (highest === 0) return null;
  const peak = (PEAK_UTILISATION * REPLICAS.max) / MESSAGE_COST;
  const scale = peak / highest;
  // Vehicles report once a second, so a shorter window would measure their phases and not the load.
  const window = Math.min(20, Math.max(1, duration / 60));
  const speed = replayed / duration;
  const played = {
    times: times.map((time) => (time - from) / speed),
    rates: rates.map((rate) => rate * scale),
    step: step / speed,
  };
  return {
    duration,
    load: traceLoad(trace, { from, scale, speed }),
    peak,
    replayed,
    trace: played,
    calibration: calibrate(played.rates.subarray(0, split), step),
    window,
    interval: window / 4,
  };
}

/** The plan's load up to `elapsed` seconds into a run that begins at the wall time `start`, history included. */
export function loadUntil({ trace: { times, rates, step } }: DemoPlan, start: number, elapsed: number): Trace {
  const end = times.findLastIndex((time) => time + step / 2 < elapsed) + 1;
  return { times: times.slice(0, end).map((time) => start + time), rates: rates.slice(0, end), step };
}
