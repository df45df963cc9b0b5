import { BUCKETS, bucketOfTime, quantile, TIME } from "../qpn/histogram.ts";

/** Each is within 1.6 % of the true value, or null if nothing was timed. */
export type Percentiles = Readonly<Record<"p50" | "p90" | "p95" | "p99", number | null>>;

/** Any number of durations in fixed memory. */
export class Timings {
  readonly #histogram = new Float64Array(BUCKETS);
  #count = 0;
  #sum = 0;
  #max = 0;

  add(seconds: number): void {
    TIME[0] = seconds;
    const bucket = bucketOfTime();
    this.#histogram[bucket] = (this.#histogram[bucket] ?? 0) + 1;
    this.#count++;
    this.#sum += seconds;
    this.#max = Math.max(this.#max, seconds);
  }

  get count(): number {
    return this.#count;
  }

  get mean(): number | null {
    return this.#count > 0 ? this.#sum / this.#count : null;
  }

  get max(): number | null {
    return this.#count > 0 ? this.#max : null;
  }

  get percentiles(): Percentiles {
    const at = (share: number): number | null => {
      const seconds = quantile(this.#histogram, share);
      return seconds === null ? null : Math.min(seconds, this.#max);
    };
    return { p50: at(0.5), p90: at(0.9), p95: at(0.95), p99: at(0.99) };
  }
}
