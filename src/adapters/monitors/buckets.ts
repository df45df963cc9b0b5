import { parseNumber, type Sample } from "./sample.ts";

/** The finite bucket bounds on either side of an objective. Both are the objective itself if it is a bound. */
interface Neighbours {
  readonly lower: number | null;
  readonly upper: number | null;
}

// Bounds are compared as numbers, because Prometheus 3 stores le="1" as "1.0".
const boundOf = (bucket: Sample): number => parseNumber(bucket.labels.le ?? "");

export const hasBounds = (buckets: readonly Sample[]): boolean => buckets.map(boundOf).some(Number.isFinite);

function neighboursOf(buckets: readonly Sample[], objective: number): Neighbours {
  const bounds = buckets
    .map(boundOf)
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  return {
    lower: bounds.findLast((bound) => bound <= objective) ?? null,
    upper: bounds.find((bound) => bound >= objective) ?? null,
  };
}

/** How many observations took no longer than `objective`, taking those of a bucket to be spread evenly over it. */
export function countWithin(buckets: readonly Sample[], objective: number): number {
  const upTo = (bound: number | null): number =>
    buckets.reduce((sum, bucket) => (boundOf(bucket) === bound ? sum + bucket.value : sum), 0);
  const { lower, upper } = neighboursOf(buckets, objective);
  // The last bucket has no width to spread over, so all of it counts as too slow.
  if (upper === null || upper === lower) return upTo(lower);
  const part = (objective - (lower ?? 0)) / (upper - (lower ?? 0));
  return upTo(lower) + part * (upTo(upper) - upTo(lower));
}

const TAIL = 0.01;

/**
 * A duration that the 99th percentile lies above: a bucket's bound, or past the last one the least that the mean of
 * those calls can be. `sum` is that of all durations.
 */
export function tailOf(buckets: readonly Sample[], sum: number): number | undefined {
  const bounds = [...new Set(buckets.map(boundOf))].filter(Number.isFinite).sort((a, b) => a - b);
  const count = buckets.reduce((all, bucket) => (boundOf(bucket) === Infinity ? all + bucket.value : all), 0);
  const within = bounds.map((bound) => countWithin(buckets, bound));
  const last = within.findLastIndex((quick) => count - quick > TAIL * count);
  const bound = bounds[last];
  if (bound === undefined || last < bounds.length - 1) return bound;
  const explained = bounds.reduce((all, upper, at) => all + upper * ((within[at] ?? 0) - (within[at - 1] ?? 0)), 0);
  return Math.max(bound, (sum - explained) / (count - (within[last] ?? 0)));
}

/** Why the late share is not exact, or null if it is. */
export function bucketNotice(histogram: string, buckets: readonly Sample[], objective: number): string | null {
  const { lower, upper } = neighboursOf(buckets, objective);
  if (lower === upper) return null;
  const [place, effect] =
    upper === null
      ? [`above the last bucket of ${histogram}, ${lower} s`, "every slower request counts as late"]
      : lower === null
        ? [`below the first bucket of ${histogram}, ${upper} s`, "the late share is interpolated"]
        : [`between the buckets ${lower} s and ${upper} s of ${histogram}`, "the late share is interpolated"];
  return `the objective of ${objective} s lies ${place}, so ${effect}; it is exact when slo.latency is a bucket's bound`;
}
