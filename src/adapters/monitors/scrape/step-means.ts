import type { Trace } from "../../../traces/trace.ts";
import type { Steps } from "../steps.ts";
import type { Run } from "./day-file.ts";

/** Seconds. An overlap shorter than this is rounding, and must not fill a gap. */
const ROUNDING = 1e-4;

/** The mean rate in each step, from runs of any step and in any order. */
export class StepMeans {
  readonly #steps: Steps;
  readonly #totals = new Map<number, { requests: number; seconds: number }>();

  constructor(steps: Steps) {
    this.#steps = steps;
  }

  add({ start, step, rates }: Run): void {
    for (const [index, rate] of rates.entries()) this.#spread(rate, start + index * step, start + (index + 1) * step);
  }

  #spread(rate: number, from: number, to: number): void {
    const { step, first, end } = this.#steps;
    for (let number = Math.max(first, Math.floor(from / step)); number < end && number * step < to; number++) {
      const seconds = Math.min(to, (number + 1) * step) - Math.max(from, number * step);
      if (seconds < ROUNDING) continue;
      const total = this.#totals.get(number) ?? { requests: 0, seconds: 0 };
      total.requests += rate * seconds;
      total.seconds += seconds;
      this.#totals.set(number, total);
    }
  }

  trace(): Trace | null {
    if (this.#totals.size === 0) return null;
    const { step } = this.#steps;
    const numbers = Float64Array.from(this.#totals.keys()).sort();
    const rates = numbers.map((number) => {
      const total = this.#totals.get(number);
      return total ? total.requests / total.seconds : Number.NaN;
    });
    return { times: numbers.map((number) => number * step), rates, step };
  }
}
