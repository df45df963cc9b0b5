import type { Profile } from "../qpn/net.ts";
import type { Trace } from "../traces/trace.ts";

/** A trace's rates from time zero. A gap is unknown load, so the last rate holds through it. After the end it is zero. */
export function profileOf({ times, rates, step }: Trace): Profile {
  const [start = 0, last = 0] = [times[0], times.at(-1)];
  return {
    times: Float64Array.from({ length: times.length + 1 }, (_, i) => (times[i] ?? last + step) - start),
    values: Float64Array.from({ length: times.length + 1 }, (_, i) => rates[i] ?? 0),
  };
}

/** When a profile falls to zero for good, or infinity. */
export function endOf({ times, values }: Profile): number {
  return values[values.length - 1] === 0 ? (times[times.length - 1] ?? 0) : Infinity;
}

/** The integral of a profile from zero to `until`. */
export function areaOf({ times, values }: Profile, until: number): number {
  let area = 0;
  for (let i = 0; i < times.length; i++)
    area += (values[i] ?? 0) * Math.max(0, Math.min(times[i + 1] ?? until, until) - (times[i] ?? 0));
  return area;
}
