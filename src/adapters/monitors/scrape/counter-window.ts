import type { Sample } from "../sample.ts";

/** The time between two scrapes, and by how much the series that grew in it grew. */
interface Interval {
  readonly start: number;
  readonly end: number;
  readonly growth: ReadonlyMap<string, number>;
}

interface Series {
  sample: Sample;
  seen: number;
}

export interface WindowRates {
  /** Per second, for each series. Null if no time is covered. */
  readonly rates: Sample[] | null;
  /** The seconds covered. */
  readonly span: number;
  /** When the first of them began. */
  readonly from: number;
}

const keyOf = ({ name, labels }: Sample): string => JSON.stringify([name, Object.entries(labels).sort()]);

/** Turns successive values of counters into their rates over the last `window` seconds. */
export class CounterWindow {
  readonly #window: number;
  readonly #interval: number;
  readonly #series = new Map<string, Series>();
  #intervals: Interval[] = [];
  #latest: number | null = null;

  constructor(window: number, interval: number) {
    this.#window = window;
    this.#interval = interval;
  }

  /** Forgets everything, so that the next values are a starting point and not growth. */
  clear(): void {
    this.#series.clear();
    this.#intervals = [];
    this.#latest = null;
  }

  add(time: number, counters: readonly Sample[]): void {
    if (this.#latest !== null && time <= this.#latest) return;
    // The mean over an outage says nothing about the load now.
    const longestGap = Math.max(this.#window, 2.5 * this.#interval);
    if (this.#latest !== null && time - this.#latest > longestGap) this.clear();
    const start = this.#latest;
    this.#latest = time;

    const growth = new Map<string, number>();
    let restarted = false;
    for (const sample of counters) {
      const key = keyOf(sample);
      const known = this.#series.get(key);
      // A series that the last scrape lacked has counted from zero since.
      const difference = sample.value - (known?.sample.value ?? 0);
      if (difference < 0) restarted = true;
      if (difference > 0) growth.set(key, difference);
      if (known) Object.assign(known, { sample, seen: time });
      else this.#series.set(key, { sample, seen: time });
    }
    for (const [key, { seen }] of this.#series) {
      if (seen === start) restarted = true;
      if (time - seen > longestGap) this.#series.delete(key);
    }

    // What was counted between the last scrape and a restart is lost, so that interval would read too low.
    if (start !== null && !restarted) this.#intervals.push({ start, end: time, growth });
    // Going by the middle of an interval keeps jitter from adding or dropping a whole one.
    this.#intervals = this.#intervals.filter(
      ({ start, end }) => end === time || (start + end) / 2 > time - this.#window,
    );
  }

  rates(): WindowRates {
    const span = this.#intervals.reduce((sum, { start, end }) => sum + (end - start), 0);
    const from = this.#intervals[0]?.start ?? Infinity;
    if (span === 0) return { rates: null, span, from };
    const rates = Array.from(this.#series, ([key, { sample }]) => ({
      ...sample,
      value: this.#intervals.reduce((sum, { growth }) => sum + (growth.get(key) ?? 0), 0) / span,
    }));
    return { rates, span, from };
  }
}
