// Holds a page's counters against each other and against the time that has passed.
import type { Preset, Selection } from "./presets.ts";
import { type Sample, total } from "./sample.ts";

/** A target's series on one page at one moment. */
export interface Scrape {
  /** Seconds, by any steady clock. */
  readonly time: number;
  readonly samples: readonly Sample[];
  /** When the process behind the page started, if the page says. */
  readonly startedAt?: number | null;
}

export interface Contradiction {
  readonly cause: string;
  readonly fix: string;
}

/**
 * What a scrape is to the one before it. After a `start`, such as a restart, it is only a point to count from. So it is
 * after a `leap`, which leaves the load unknown until the next scrape.
 */
export type Verdict = "growth" | "start" | "leap" | Contradiction;

export function inFlightOf({ arrivals, completions, inFlight }: Preset, samples: readonly Sample[]): number | null {
  if (inFlight?.length === 0) return null;
  if (inFlight) {
    const gauges = inFlight.map((gauge) => total(samples, gauge));
    return gauges.reduce((sum, gauge) => (sum === null || gauge === null ? null : sum + Math.max(0, gauge)), 0);
  }
  const [begun, ended] = [total(samples, arrivals), total(samples, completions) ?? 0];
  // A page is no snapshot: a call can end between the reading of one counter and the next.
  return begun === null && ended > 0 ? null : Math.max(0, (begun ?? 0) - ended);
}

interface Totals {
  readonly time: number;
  /** The arrivals, or the completions where a custom query stands in for those. Null without a series. */
  readonly calls: number | null;
  readonly completions: number | null;
  readonly inFlight: number;
  readonly startedAt: number | null;
}

/** So many calls between two scrapes, at so many times the highest rate so far, may be another process's total. */
export const LEAP = { calls: 1000, times: 10 };
/** A leap is real if calls pile up with it: by this share of it. */
const PILE_UP = 0.01;
/** A counter that is back with more than this, and no less than it had, has not counted from zero. */
const MIN_RETURN = 20;
/** Two jumps within so many windows are no chance, and the page is trusted again after as many without one. */
const MEMORY_WINDOWS = 3;
/** Linux derives a process's start from the time of boot, which wavers by a second. */
const isSameStart = (a: number, b: number): boolean => a === b || Math.abs(Math.abs(a - b) - 1) < 1e-3;

/** For two counts of the same calls, read a moment apart. */
const exceeds = (count: number, other: number): boolean => count > 1.01 * other + 10;

const SEVERAL_PROCESSES: Contradiction = {
  cause: "its counters jump up and down, as when several processes answer at one address",
  fix: "have Prometheus scrape each of them at its own address, or see why the one keeps restarting",
};

/** One for each target and page. */
export class CrossCheck {
  readonly #preset: Preset;
  readonly #needsArrivals: boolean;
  readonly #memory: number;
  /** The last scrape, and before it as many as the preset's reports may lag. */
  #recent: Totals[] = [];
  /** The highest rate that was believed, and the highest since the last fall that was not. */
  #peak = 0;
  #claimed = 0;
  #fall: { readonly time: number; readonly from: Totals } | null = null;
  #leaptAt = -Infinity;
  #mixedUntil = -Infinity;
  /** The completions before some of their series went. */
  #lost: number | null = null;

  constructor({ preset, needsArrivals }: Selection, window: number) {
    this.#preset = preset;
    this.#needsArrivals = needsArrivals;
    this.#memory = MEMORY_WINDOWS * window;
  }

  /** The next scrape is not compared with the last. */
  interrupt(): void {
    this.#recent = [];
    this.#lost = null;
  }

  judge({ time, samples, startedAt = null }: Scrape): Verdict {
    const preset = this.#preset;
    const missing = this.#missingFrom(samples);
    if (missing) {
      this.interrupt();
      return this.#dropped(missing);
    }
    const completions = total(samples, preset.completions);
    const calls = this.#needsArrivals ? total(samples, preset.arrivals) : completions;
    const now = { time, calls, completions, inFlight: inFlightOf(preset, samples) ?? 0, startedAt };
    const before = this.#recent.at(-1);
    const verdict = before ? this.#compare(before, now) : "start";
    const stale = this.#recent.findLastIndex((totals) => totals.time <= time - (preset.reportDelay ?? 0));
    this.#recent = [...(preset.reportDelay && verdict !== "start" ? this.#recent.slice(Math.max(0, stale)) : []), now];
    return time < this.#mixedUntil ? SEVERAL_PROCESSES : verdict;
  }

  #dropped(cause: string): Contradiction {
    return { cause, fix: `check that all of ${this.#preset.page} is collected, with no series dropped on the way` };
  }

  /** What one scrape shows by itself. */
  #missingFrom(samples: readonly Sample[]): string | null {
    const { arrivals, completions, latency, reportDelay } = this.#preset;
    const [ended, timed] = [total(samples, completions) ?? 0, total(samples, `${latency}_count`)];
    if (this.#needsArrivals && total(samples, arrivals) === null && (ended > 0 || timed))
      return `calls end, but ${arrivals} is missing or no number`;
    if (timed === null) return null;
    if (!reportDelay && exceeds(timed, ended)) return `${latency} counts more calls than ${completions}`;
    const tops = samples.filter(({ labels }) => labels.le === "+Inf");
    const bucketed = total(tops, `${latency}_bucket`) ?? timed;
    return exceeds(timed, bucketed) || exceeds(bucketed, timed)
      ? `the buckets of ${latency} do not add up to its count`
      : null;
  }

  #compare(before: Totals, now: Totals): Verdict {
    const arrived = (now.calls ?? 0) - (before.calls ?? 0);
    const isOtherProcess =
      before.startedAt !== null && now.startedAt !== null && !isSameStart(before.startedAt, now.startedAt);
    if (arrived < 0 || isOtherProcess) return this.#noteFall(before, now);

    const { arrivals, completions } = this.#preset;
    const ended = (now.completions ?? 0) - (before.completions ?? 0);
    if (ended < 0) this.#lost ??= before.completions;
    if (this.#lost !== null) {
      if ((now.completions ?? 0) < this.#lost)
        return this.#dropped(`${completions} has fallen, and ${arrivals} has not`);
      this.#lost = null;
      return "start";
    }
    // Half as many again allows for a page that is no snapshot.
    const first = this.#recent[0] ?? before;
    const hasWaited = before.time - first.time >= (this.#preset.reportDelay ?? 0);
    if (hasWaited && ended > 1.5 * ((now.calls ?? 0) - (first.calls ?? 0)) + before.inFlight + 2)
      return this.#dropped(`more calls end than ${arrivals} has counted`);
    return this.#judgeGrowth(before, now, Math.max(arrived, before.completions === null ? ended : 0));
  }

  #isLeap(calls: number, seconds: number): boolean {
    return calls > LEAP.calls && calls / seconds > LEAP.times * Math.max(this.#peak, this.#claimed);
  }

  #noteFall(before: Totals, now: Totals): Verdict {
    this.#claimed = 0;
    this.#lost = null;
    const startBefore = this.#fall?.from.startedAt ?? null;
    const isMixed =
      // More than a process can have counted since it started.
      (this.#isLeap(now.calls ?? 0, now.time - before.time) && (now.calls ?? 0) < (before.calls ?? 0)) ||
      (startBefore !== null && startBefore === now.startedAt && startBefore !== before.startedAt) ||
      now.time - Math.max(this.#fall?.time ?? -Infinity, this.#leaptAt) <= this.#memory;
    if (isMixed) this.#mixedUntil = now.time + this.#memory;
    this.#fall = { time: now.time, from: before };
    return "start";
  }

  /** A second leap with no fall between is believed: two processes can give only one. */
  #judgeGrowth(before: Totals, now: Totals, calls: number): Verdict {
    const seconds = now.time - before.time;
    const isBack = before.calls === null && calls >= Math.max(MIN_RETURN, this.#fall?.from.calls ?? Infinity);
    if (isBack || (this.#isLeap(calls, seconds) && now.inFlight - before.inFlight < PILE_UP * calls)) {
      this.#claimed = calls / seconds;
      this.#leaptAt = now.time;
      if (now.time - (this.#fall?.time ?? -Infinity) <= this.#memory) this.#mixedUntil = now.time + this.#memory;
      return "leap";
    }
    this.#peak = Math.max(this.#peak, calls / seconds);
    if (LEAP.times * this.#peak >= this.#claimed) this.#leaptAt = -Infinity;
    return "growth";
  }
}
