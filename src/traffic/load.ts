// How many vehicles are on the road over time: a shape, a trace or a generated day.
import type { Trace } from "../traces/trace.ts";
import { InputError } from "../util/errors.ts";
import { seededRandom } from "../util/random.ts";

/** Messages per second after `elapsed` seconds. Each vehicle reports once a second, so also the vehicles on the road. */
export type Load = (elapsed: number) => number;

export function fixedLoad(count: number): Load {
  return () => count;
}

/** Holds each of `counts` for an equal part of `duration`. */
export function stepLoad(counts: readonly number[], duration: number): Load {
  return (elapsed) => counts[Math.floor((elapsed / duration) * counts.length)] ?? 0;
}

/** Runs in straight lines from the first of `counts` through each of the others, evenly spaced over `duration`. */
export function rampLoad(counts: readonly number[], duration: number): Load {
  return (elapsed) => {
    const place = (elapsed / duration) * (counts.length - 1);
    const [from, to] = [counts[Math.floor(place)], counts[Math.floor(place) + 1]];
    return from === undefined || to === undefined ? 0 : from + (to - from) * (place % 1);
  };
}

export interface Playback {
  /** Seconds of the trace per second of the run. */
  readonly speed?: number;
  /** Multiplies every rate. Speed alone leaves the rates as they are. */
  readonly scale?: number;
  /** The time in the trace at which the run begins; by default its start. */
  readonly from?: number;
}

/** Seconds from the start of a trace's first interval to the end of its last. */
export function spanOf({ times, step }: Trace): number {
  return (times.at(-1) ?? 0) - (times[0] ?? 0) + step;
}

export function peakOf({ rates }: Trace): number {
  return rates.reduce((peak, rate) => Math.max(peak, rate), 0);
}

/** The index of the last time at or before `time`, or -1. */
function indexAt(times: Float64Array, time: number): number {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((times[middle] ?? Infinity) <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Replays a trace. A gap is a sensor's silence and not an empty road, so a straight line bridges it. */
export function traceLoad({ times, rates, step }: Trace, playback: Playback = {}): Load {
  const { speed = 1, scale = 1, from = times[0] ?? 0 } = playback;
  return (elapsed) => {
    const time = from + elapsed * speed;
    const index = indexAt(times, time);
    const [start, rate, nextStart, nextRate] = [times[index], rates[index], times[index + 1], rates[index + 1]];
    if (start === undefined || rate === undefined) return 0;
    const end = start + step;
    if (time < end) return scale * rate;
    if (nextStart === undefined || nextRate === undefined) return 0;
    return scale * (rate + ((nextRate - rate) * (time - end)) / (nextStart - end));
  };
}

const DAY = 86400;
const GENERATED_STEP = 300;
/** About the most vehicles that the paper's cluster served. */
const GENERATED_PEAK = 75;
const NIGHT_SHARE = 0.05;
const WAVES = [
  { hour: 8, width: 1.1, share: 0.7 },
  { hour: 13, width: 3.5, share: 0.4 },
  { hour: 17.5, width: 1.4, share: 0.75 },
];

function shareOfPeakAt(hour: number): number {
  const waves = WAVES.map((wave) => wave.share * Math.exp(-(((hour - wave.hour) / wave.width) ** 2) / 2));
  return waves.reduce((sum, wave) => sum + wave, NIGHT_SHARE);
}

/** Days from midnight with a quiet night and two rush hours of about 75 vehicles. No two days are quite alike. */
export function generatedTrace(days: number, seed = 1): Trace {
  const random = seededRandom(seed);
  const around1 = (spread: number): number => 1 + spread * (random() - random());
  const times = Float64Array.from({ length: (days * DAY) / GENERATED_STEP }, (_, index) => index * GENERATED_STEP);
  let dayFactor = 1;
  const rates = times.map((time) => {
    if (time % DAY === 0) dayFactor = around1(0.1);
    return GENERATED_PEAK * shareOfPeakAt((time % DAY) / 3600) * dayFactor * around1(0.1);
  });
  return { times, rates, step: GENERATED_STEP };
}

export interface LoadPlan {
  readonly load: Load;
  readonly duration: number;
  /** The most vehicles on the road. */
  readonly peak: number;
}

export interface ShapeFlags {
  readonly count?: number;
  readonly ramp?: readonly number[];
  readonly steps?: readonly number[];
  readonly duration?: number;
}

export interface PlaybackFlags {
  readonly duration?: number;
  readonly speed?: number;
  readonly scale?: number;
  readonly peak?: number;
}

const DEFAULT_DURATION = 60;

/** Null if no shape is given. */
export function shapePlan({ count, ramp, steps, duration = DEFAULT_DURATION }: ShapeFlags): LoadPlan | null {
  if (ramp) return { load: rampLoad(ramp, duration), duration, peak: Math.max(...ramp) };
  if (steps) return { load: stepLoad(steps, duration), duration, peak: Math.max(...steps) };
  return count === undefined ? null : { load: fixedLoad(count), duration, peak: count };
}

export function tracePlan(trace: Trace, name: string, fit: PlaybackFlags): LoadPlan {
  const [span, peak] = [spanOf(trace), peakOf(trace)];
  if (peak === 0) throw new InputError(`${name}: every value is zero, so there is nothing to send`);
  const speed = fit.speed ?? span / (fit.duration ?? span);
  const scale = fit.peak === undefined ? (fit.scale ?? 1) : fit.peak / peak;
  const duration = Math.min(fit.duration ?? Infinity, span / speed);
  return { load: traceLoad(trace, { speed, scale }), duration, peak: fit.peak ?? peak * scale };
}
