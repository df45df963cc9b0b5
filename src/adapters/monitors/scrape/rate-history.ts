import { join } from "node:path";
import type { Calibration } from "../../../core/calibration.ts";
import type { Trace } from "../../../traces/trace.ts";
import { createMutex } from "../../../util/async.ts";
import { causeOf, Failure } from "../../../util/errors.ts";
import type { Clock } from "../../../util/time.ts";
import type { TimeRange } from "../monitor.ts";
import { type Steps, stepsIn } from "../monitor.ts";
import { appendToDay, dayFileName, listDayFiles, type Run, readDay, removeAllDays, removeOldDays } from "./day-file.ts";

const DAY = 86400;
/** 24 small writes a day spare an SD card, and a power cut costs one hour in 2160. */
const SAVE_SECONDS = 3600;
/** While the disk refuses writes, this many rates wait in memory: two days at 20 s. */
const MAX_UNSAVED = 8640;

function continues({ start, step, rates }: Run, next: number): boolean {
  const isNext = Math.round((next - start) / step) === rates.length;
  return isNext && next - start < SAVE_SECONDS && dayFileName(next) === dayFileName(start);
}

/** One target's arrival rate over time, a rate every `step` seconds. Only what is not yet saved is in memory. */
export class RateHistory {
  readonly #directory: string;
  readonly #step: number;
  readonly #clock: Clock;
  // Reading while runs move from memory to disk would miss them or count them twice.
  readonly #inTurn = createMutex();
  /** Besides today. A calibration that asks for more raises it. */
  #keptDays = 90;
  #unsaved: Run[] = [];
  #lastSlot: number | null = null;
  #saveAt: number | null = null;
  #saveProblem: string | null = null;
  #damage: string | null = null;

  constructor(directory: string, step: number, clock: Clock) {
    this.#directory = directory;
    this.#step = step;
    this.#clock = clock;
  }

  get notices(): string[] {
    return [this.#saveProblem, this.#damage].filter((notice) => notice !== null);
  }

  /** Takes the rate of the window that has just ended. The first one in each step is kept. */
  record(rate: number): void {
    const slot = Math.floor(this.#clock.wall() / this.#step);
    if (slot === this.#lastSlot) return;
    const start = Math.round((slot - 1) * this.#step * 1000) / 1000;
    const rounded = Number(rate.toPrecision(4));
    const run = this.#unsaved.at(-1);
    if (run && continues(run, start)) run.rates.push(rounded);
    else this.#unsaved.push({ start, step: this.#step, rates: [rounded] });
    this.#lastSlot = slot;

    const now = this.#clock.monotonic();
    this.#saveAt ??= now + SAVE_SECONDS;
    if (now < this.#saveAt) return;
    this.#saveAt = now + SAVE_SECONDS;
    // A slow card must not hold up the reading; a failure shows among the notices.
    this.save().catch(() => undefined);
  }

  save(): Promise<void> {
    return this.#inTurn(async () => {
      let runs = this.#unsaved;
      if (runs.length === 0) return;
      this.#unsaved = [];
      try {
        for (const name of new Set(runs.map(({ start }) => dayFileName(start)))) {
          const isOfDay = ({ start }: Run): boolean => dayFileName(start) === name;
          const aside = await appendToDay(join(this.#directory, name), runs.filter(isOfDay));
          if (aside) this.#damage = `a damaged history file was set aside as ${aside}; its readable lines stay in use`;
          runs = runs.filter((run) => !isOfDay(run));
        }
        await removeOldDays(this.#directory, this.#keptDays + 1);
        this.#saveProblem = null;
      } catch (error) {
        this.#keepUnsaved(runs);
        this.#saveProblem = `cannot save the load history in ${this.#directory}: ${causeOf(error)}; make room there or choose another state.directory`;
        throw new Failure(this.#saveProblem);
      }
    });
  }

  remove(): Promise<void> {
    return this.#inTurn(async () => {
      this.#unsaved = [];
      try {
        await removeAllDays(this.#directory);
      } catch (error) {
        throw new Failure(`cannot remove the load history in ${this.#directory}: ${causeOf(error)}; delete it by hand`);
      }
    });
  }

  #keepUnsaved(runs: readonly Run[]): void {
    let room = MAX_UNSAVED;
    const kept: Run[] = [];
    for (const run of [...runs, ...this.#unsaved].reverse()) {
      room -= run.rates.length;
      if (room >= 0) kept.push(run);
    }
    this.#unsaved = kept.reverse();
  }

  /** Writes nothing. Rates dated in the future count: it is likelier that the clock is behind than that they are false. */
  async calibrate(historySeconds: number, signal: AbortSignal): Promise<Calibration | null> {
    this.#keptDays = Math.max(this.#keptDays, Math.ceil(historySeconds / DAY));
    const since = this.#clock.wall() - historySeconds;
    const tally = new RateTally();
    await this.#visitRuns(since, signal, ({ start, step, rates }) => {
      for (let index = 0; index < rates.length; index++) {
        if (start + (index + 1) * step > since) tally.add(rates[index] ?? 0, step);
      }
    });
    return tally.calibration();
  }

  /** Writes nothing. */
  async trace(range: TimeRange, signal: AbortSignal): Promise<Trace | null> {
    const means = new StepMeans(stepsIn(range, this.#step));
    // A rate that reaches past midnight is filed under the day before.
    await this.#visitRuns(range.from - this.#step, signal, (run) => means.add(run));
    return means.trace();
  }

  /** The saved runs from the day of `since` on, a file at a time, and then the unsaved ones. */
  #visitRuns(since: number, signal: AbortSignal, visit: (run: Run) => void): Promise<void> {
    return this.#inTurn(async () => {
      let path = this.#directory;
      try {
        for (const name of await listDayFiles(this.#directory)) {
          if (name < dayFileName(since)) continue;
          signal.throwIfAborted();
          path = join(this.#directory, name);
          const { runs, damaged } = await readDay(path);
          if (damaged) this.#damage = `the history file ${path} is damaged; only its readable lines are used`;
          runs.forEach(visit);
        }
      } catch (error) {
        if (signal.aborted) throw new Failure(`reading the load history in ${this.#directory} was cut short`);
        throw new Failure(`${path}: cannot read the load history: ${causeOf(error)}; make it readable or move it away`);
      }
      this.#unsaved.forEach(visit);
    });
  }
}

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

/** Seconds. An overlap shorter than this is rounding, and must not fill a gap. */
const ROUNDING = 1e-4;

/** The mean rate in each step, from runs of any step and in any order. */
class StepMeans {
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
