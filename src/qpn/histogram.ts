// A histogram of times from a microsecond to twelve days, in buckets at most 1.6 % wide. The bucket is read straight
// off the bits of the time as a 32-bit float: its exponent and the first six bits of its fraction.

const DROPPED_BITS = 23 - 6;
const FIRST = (127 - 20) << 6;
export const BUCKETS = 40 << 6;

/** Put a time in `TIME[0]`, and `bucketOfTime()` gives its bucket without a fraction ever crossing a call. */
export const TIME = new Float32Array(1);
const BITS = new Int32Array(TIME.buffer);

export function bucketOfTime(): number {
  return Math.min(BUCKETS - 1, Math.max(0, ((BITS[0] ?? 0) >> DROPPED_BITS) - FIRST));
}

function lowerEdge(bucket: number): number {
  BITS[0] = (bucket + FIRST) << DROPPED_BITS;
  return TIME[0] ?? 0;
}

/** The time within which `share` of the counted ones lie, or null if there are none. */
export function quantile(histogram: Float64Array, share: number): number | null {
  let rank = share * histogram.reduce((sum, count) => sum + count, 0);
  for (let bucket = 0; bucket < histogram.length; bucket++) {
    const count = histogram[bucket] ?? 0;
    if (count > 0 && rank <= count) {
      return bucket === 0 ? 0 : lowerEdge(bucket) + (rank / count) * (lowerEdge(bucket + 1) - lowerEdge(bucket));
    }
    rank -= count;
  }
  return null;
}

/** How many of the counted times exceed `time`. */
export function countAbove(histogram: Float64Array, time: number): number {
  TIME[0] = time;
  const bucket = bucketOfTime();
  const [low, high] = [lowerEdge(bucket), lowerEdge(bucket + 1)];
  let count = (histogram[bucket] ?? 0) * Math.min(1, Math.max(0, (high - time) / (high - low)));
  for (let above = bucket + 1; above < histogram.length; above++) count += histogram[above] ?? 0;
  return count;
}
