import type { Calibration } from "../../../core/policies/fuzzy/calibration.ts";

/**
 * The time spent at each rate. Stored rates have four digits, so this stays small where the 388,800 rates of
 * 90 days would take megabytes to sort. Weighing by time keeps a history fair across a change of window.
 */
export class RateTally {
  readonly #milliseconds = new Map<number, number>();
  #samples = 0;

  add(rate: number, step: number): void {
    this.#milliseconds.set(rate, (this.#milliseconds.get(rate) ?? 0) + Math.max(1, Math.round(step * 1000)));
    this.#samples++;
  }

  calibration(): Calibration | null {
    const rates = Float64Array.from(this.#milliseconds.keys()).sort();
    const max = rates.at(-1);
    if (max === undefined) return null;
    const weightOf = (rate: number): number => this.#milliseconds.get(rate) ?? 0;
    const whole = rates.reduce((sum, rate) => sum + weightOf(rate), 0);
    const average = (of: (rate: number) => number): number =>
      rates.reduce((sum, rate) => sum + weightOf(rate) * of(rate), 0) / whole;
    const rateAt = (position: number): number => {
      let passed = 0;
      for (const rate of rates) {
        passed += weightOf(rate);
        if (passed > position) return rate;
      }
      return max;
    };
    const median = (rateAt((whole - 1) / 2) + rateAt(whole / 2)) / 2;
    // Summing differences from the median makes the deviation of a constant load exactly zero.
    const mean = median + average((rate) => rate - median);
    const stddev = Math.sqrt(average((rate) => (rate - mean) ** 2));
    return { samples: this.#samples, step: whole / this.#samples / 1000, median, stddev, max };
  }
}
