import type { Profile } from "../../qpn/net.ts";
import type { Trace } from "../../traces/trace.ts";

/** A trace's rates from time zero. A gap is unknown load, so the last rate holds through it. After the end it is zero. */
export function profileOf({ times, rates, step }: Trace): Profile {
  const [start = 0, last = 0] = [times[0], times.at(-1)];
  return {
    times: Float64Array.from({ length: times.length + 1 }, (_, i) => (times[i] ?? last + step) - start),
    values: Float64Array.from({ length: times.length + 1 }, (_, i) => rates[i] ?? 0),
  };
}
