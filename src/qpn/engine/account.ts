import { BUCKETS, bucketOfTime, TIME } from "../histogram.ts";
import type { Totals } from "../measures.ts";

/** Times travel in fields and not as arguments: V8 puts a fraction on the heap whenever it crosses a call. */
export interface Clock {
  readonly now: number;
}

/**
 * The running sums behind the statistics of one place, or of the whole net's requests.
 *
 * The integral of a count over time is count × now − Σ change × its time. Keeping that sum, the count's "moment",
 * costs one addition for each change, and nothing for a count that stands still.
 */
export class Account {
  left = 0;
  inService = 0;
  /** The stays, if they are kept for percentiles. */
  readonly histogram: Float64Array | null;
  readonly servers: number = 0;
  #entered = 0;
  #presentMoment = 0;
  #serviceMoment = 0;
  #busyMoment = 0;
  #stays = 0;
  #staySeconds = 0;

  constructor(servers: number, hasHistogram: boolean) {
    this.servers = servers;
    this.histogram = hasHistogram ? new Float64Array(BUCKETS) : null;
  }

  enter(clock: Clock, count: number): void {
    this.#entered += count;
    this.#presentMoment += count * clock.now;
  }

  leave(clock: Clock, count: number): void {
    this.left += count;
    this.#presentMoment -= count * clock.now;
  }

  /** Records how long a request has stayed, which it has since `began[token]`. */
  endStay(clock: Clock, began: Float64Array, token: number): void {
    const seconds = clock.now - began[token]!;
    this.#stays++;
    this.#staySeconds += seconds;
    if (this.histogram === null) return;
    TIME[0] = seconds;
    this.histogram[bucketOfTime()]!++;
  }

  beginService({ now }: Clock): void {
    this.#serviceMoment += now;
    if (this.inService++ < this.servers) this.#busyMoment += now;
  }

  endService({ now }: Clock): void {
    this.#serviceMoment -= now;
    if (--this.inService < this.servers) this.#busyMoment -= now;
  }

  totals({ now }: Clock): Totals {
    return {
      seconds: now,
      entered: this.#entered,
      left: this.left,
      tokenSeconds: (this.#entered - this.left) * now - this.#presentMoment,
      serviceSeconds: this.inService * now - this.#serviceMoment,
      busySeconds: Math.min(this.inService, this.servers) * now - this.#busyMoment,
      stays: this.#stays,
      staySeconds: this.#staySeconds,
    };
  }
}
