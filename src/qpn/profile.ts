import type { Profile } from "./net.ts";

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

/** Reads a profile at times that never go back. */
export function follow({ times, values }: Profile): (time: number) => number {
  let next = 0;
  return (time) => {
    while ((times[next] ?? Infinity) <= time) next++;
    return values[next - 1] ?? 0;
  };
}
