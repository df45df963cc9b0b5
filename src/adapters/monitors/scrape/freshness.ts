import type { Sample } from "../sample.ts";

/**
 * Tells a page that has stopped, as behind a cache or a relay, from counters that have nothing to count. It goes by
 * whether the page's timestamps move and not by their date, since either clock may be wrong.
 */
export class Freshness {
  #stamp: number | null = null;
  #movedAt = 0;

  /** The seconds for which the samples have been the same ones. 0 if they have no timestamps. */
  ageOf(samples: readonly Sample[], time: number): number {
    const stamp = samples.reduce((newest, sample) => Math.max(newest, sample.stamp ?? -Infinity), -Infinity);
    if (stamp === -Infinity || stamp !== this.#stamp) this.#movedAt = time;
    this.#stamp = stamp;
    return time - this.#movedAt;
  }
}
