// From the flags of `vehicles` to a load.

import type { Trace } from "../traces/trace.ts";
import { InputError } from "../util/errors.ts";
import { fixedLoad, type Load, peakOf, rampLoad, spanOf, stepLoad, traceLoad } from "./load.ts";

export interface Plan {
  readonly load: Load;
  readonly duration: number;
  /** The most vehicles on the road. */
  readonly peak: number;
}

export interface Shape {
  readonly count?: number;
  readonly ramp?: readonly number[];
  readonly steps?: readonly number[];
  readonly duration?: number;
}

export interface Fit {
  readonly duration?: number;
  readonly speed?: number;
  readonly scale?: number;
  readonly peak?: number;
}

const DEFAULT_DURATION = 60;

/** Null if no shape is given. */
export function shapePlan({ count, ramp, steps, duration = DEFAULT_DURATION }: Shape): Plan | null {
  if (ramp) return { load: rampLoad(ramp, duration), duration, peak: Math.max(...ramp) };
  if (steps) return { load: stepLoad(steps, duration), duration, peak: Math.max(...steps) };
  return count === undefined ? null : { load: fixedLoad(count), duration, peak: count };
}

export function tracePlan(trace: Trace, name: string, fit: Fit): Plan {
  const [span, peak] = [spanOf(trace), peakOf(trace)];
  if (peak === 0) throw new InputError(`${name}: every value is zero, so there is nothing to send`);
  const speed = fit.speed ?? span / (fit.duration ?? span);
  const scale = fit.peak === undefined ? (fit.scale ?? 1) : fit.peak / peak;
  const duration = Math.min(fit.duration ?? Infinity, span / speed);
  return { load: traceLoad(trace, { speed, scale }), duration, peak: fit.peak ?? peak * scale };
}
