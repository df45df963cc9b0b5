// A latency histogram, from the series of its buckets.
import { parseNumber, type Sample } from "./sample.ts";

export interface Buckets {
  /** The finite bounds in rising order, each with the calls that took no longer. */
  readonly finite: readonly { readonly bound: number; readonly within: number }[];
  readonly calls: number;
}

/** Adds up the series of each bound. Bounds are compared as numbers, because Prometheus 3 stores le="1" as "1.0". */
export function bucketsOf(samples: readonly Sample[]): Buckets {
  const byBound = new Map<number, number>();
  for (const { labels, value } of samples) {
    const bound = parseNumber(labels.le ?? "");
    byBound.set(bound, (byBound.get(bound) ?? 0) + value);
  }
  const finite = Array.from(byBound, ([bound, within]) => ({ bound, within }))
    .filter(({ bound }) => Number.isFinite(bound))
    .sort((a, b) => a.bound - b.bound);
  return { finite, calls: byBound.get(Infinity) ?? 0 };
}

/** How many calls took no longer than `seconds`, taking those of a bucket to be spread evenly over it. */
export function countWithin({ finite }: Buckets, seconds: number): number {
  const lower = finite.findLast(({ bound }) => bound <= seconds) ?? { bound: 0, within: 0 };
  const upper = finite.find(({ bound }) => bound >= seconds);
  // The last bucket has no width to spread over, so all of it counts as too slow.
  if (!upper || upper === lower) return lower.within;
  return lower.within + ((seconds - lower.bound) / (upper.bound - lower.bound)) * (upper.within - lower.within);
}

const TAIL = 0.01;

/**
 * A duration that the 99th percentile lies above: a bucket's bound, or past the last one the least that the mean of
 * those calls can be. `sum` is that of all durations.
 */
export function tailOf({ finite, calls }: Buckets, sum: number): number | undefined {
  const last = finite.findLast(({ within }) => calls - within > TAIL * calls);
  if (!last || last !== finite.at(-1)) return last?.bound;
  const explained = finite.reduce(
    (all, { bound, within }, at) => all + bound * (within - (finite[at - 1]?.within ?? 0)),
    0,
  );
  return Math.max(last.bound, (sum - explained) / (calls - last.within));
}
