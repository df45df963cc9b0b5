import { type Contradiction, CrossCheck, inFlightOf, type Scrape, type Verdict } from "./cross-check.ts";
import { pileUpOf, SlidingMean, type Stretch } from "./inferred.ts";
import type { Selection } from "./presets.ts";
import { type Sample, total } from "./sample.ts";

/** What a monitor found of a target's series. */
export interface Figures {
  /** The counters' growth per second over the window, or null if that is not known. */
  readonly rates: readonly Sample[] | null;
  /** The counters' latest values, unless several pages have them. */
  readonly counts: readonly Sample[] | null;
  /** The arrivals a second that a counter of ended calls has not seen yet. */
  readonly pileUp: number;
  /** The seconds that the rates cover. */
  readonly span: number;
  /** The latest values. */
  readonly levels: readonly Sample[];
  /** The objective at which the page counted late calls, if that was one all through the span. */
  readonly countedAt: number | null;
  readonly contradiction: Contradiction | null;
}

/** The scrapes since the last outage. */
export interface Coverage {
  readonly first: number;
  readonly last: number;
  /** The seconds between the last two, or 0. */
  readonly step: number;
}

interface Series {
  sample: Sample;
  seen: number;
}

/** The time between two scrapes, and by how much the series that grew in it grew. */
interface Interval {
  readonly start: number;
  readonly end: number;
  readonly growth: ReadonlyMap<Series, number>;
  readonly inFlightGrowth: number | null;
}

/** Turns the scrapes of a target on one page into rates over the last `window` seconds, as far as they can be true. */
export class CounterWindow {
  readonly #selection: Selection;
  readonly #window: number;
  /** The mean over a longer outage says nothing about the load now. */
  readonly #longestGap: number;
  readonly #check: CrossCheck;
  readonly #slidingMean: SlidingMean;
  readonly #series = new Map<string, Series>();
  #intervals: Interval[] = [];
  /** The calls that arrived in those intervals, beyond those that were counted. */
  #piledUp = 0;
  #levels: Sample[] = [];
  #coverage: Coverage | null = null;
  #verdict: Verdict = "start";
  /** The objective that the page counts lateness at, and the first scrape that showed it. */
  #objective: { readonly seconds: number | null; readonly since: number } = { seconds: null, since: 0 };

  constructor(selection: Selection, window: number, longestGap: number = window) {
    this.#selection = selection;
    this.#window = window;
    this.#longestGap = longestGap;
    this.#check = new CrossCheck(selection, window);
    this.#slidingMean = new SlidingMean(selection.preset);
  }

  get coverage(): Coverage | null {
    return this.#coverage;
  }

  /** Whether the last scrape made a leap that the next must confirm. */
  get isInDoubt(): boolean {
    return this.#verdict === "leap";
  }

  /** Forgets the window, so that the next values are a starting point and not growth. */
  clear(): void {
    this.#check.interrupt();
    this.#series.clear();
    this.#intervals = [];
    this.#coverage = null;
  }

  /** A page that counts what others report to it has missed their reports while it could not answer. */
  noteFailure(): void {
    if (this.#selection.preset.reportDelay) this.#check.interrupt();
  }

  add(scrape: Scrape): void {
    const { time } = scrape;
    if (this.#coverage && time <= this.#coverage.last) return;
    if (this.#coverage && time - this.#coverage.last > this.#longestGap) this.clear();
    const { first = time, last: start = time } = this.#coverage ?? {};
    this.#coverage = { first, last: time, step: time - start };

    const { preset, levels } = this.#selection;
    const samples = this.#slidingMean.addTo(scrape.samples.filter(({ value }) => value >= 0));
    const wasInFlight = inFlightOf(preset, this.#levels) ?? 0;
    this.#levels = samples.filter(({ name }) => levels.includes(name));
    const inFlight = inFlightOf(preset, this.#levels);
    const inFlightGrowth = inFlight === null ? null : inFlight - wasInFlight;
    const seconds = total(this.#levels, preset.lateness?.objective);
    if (seconds !== this.#objective.seconds) this.#objective = { seconds, since: time };

    this.#verdict = this.#check.judge({ ...scrape, samples });
    const growth = this.#follow(samples, start, time);
    if (this.#verdict === "growth" && growth) this.#intervals.push({ start, end: time, growth, inFlightGrowth });
    else if (this.#verdict !== "start" && this.#verdict !== "leap") {
      // Rates of series that are there for only a part of the window would not fit together.
      this.#intervals = [];
      for (const [id, { seen }] of this.#series) if (seen !== time) this.#series.delete(id);
    }
    // Going by the middle of an interval keeps jitter from adding or dropping a whole one.
    this.#intervals = this.#intervals.filter(
      ({ start, end }) => end === time || (start + end) / 2 > time - this.#window,
    );
    if (preset.arrivals === preset.completions)
      this.#piledUp = pileUpOf(
        this.#intervals.map((one) => this.#stretchOf(one)),
        this.#piledUp > 0,
      );
  }

  /** The growth of each series, or null if one has fallen, gone, or come by itself. */
  #follow(samples: readonly Sample[], start: number, time: number): Map<Series, number> | null {
    const { preset, counters } = this.#selection;
    const growth = new Map<Series, number>();
    const newcomers = new Set<string>();
    let isWhole = true;
    for (const sample of samples) {
      if (!counters.includes(sample.name)) continue;
      const known = this.#series.get(sample.id);
      const isNew = known?.seen !== start;
      const difference = sample.value - (isNew ? 0 : known.sample.value);
      const series = known ?? { sample, seen: time };
      series.sample = sample;
      series.seen = time;
      if (!known) this.#series.set(sample.id, series);
      if (difference < 0) isWhole = false;
      if (difference > 0) growth.set(series, difference);
      if (difference > 0 && isNew) newcomers.add(sample.name);
    }
    for (const [id, { seen }] of this.#series) {
      if (seen === start && seen !== time) isWhole = false;
      if (time - seen > this.#longestGap) this.#series.delete(id);
    }
    // A first call, or the first with some status, brings its series. They have counted from zero.
    const isFirstCall = newcomers.has(preset.arrivals) || newcomers.has(preset.completions);
    return isWhole && (newcomers.size === 0 || isFirstCall) ? growth : null;
  }

  #stretchOf({ start, end, growth, inFlightGrowth }: Interval): Stretch {
    const grown = Array.from(growth, ([{ sample }, value]) => ({ ...sample, value }));
    const sumOf = (part: string): number => total(grown, `${this.#selection.preset.latency}_${part}`) ?? 0;
    return { start, end, calls: sumOf("count"), seconds: sumOf("sum"), inFlightGrowth };
  }

  figures(): Figures {
    const intervals = this.isInDoubt ? [] : this.#intervals;
    const span = intervals.reduce((sum, { start, end }) => sum + (end - start), 0);
    const rateOf = (series: Series): Sample => {
      const { id, name, labels } = series.sample;
      return {
        id,
        name,
        labels,
        value: intervals.reduce((sum, { growth }) => sum + (growth.get(series) ?? 0), 0) / span,
      };
    };
    return {
      rates: span === 0 ? null : Array.from(this.#series.values(), rateOf),
      counts: Array.from(this.#series.values(), ({ sample }) => sample),
      pileUp: span > 0 ? this.#piledUp / span : 0,
      span,
      levels: this.#levels,
      countedAt: this.#objective.since <= (intervals[0]?.start ?? -Infinity) ? this.#objective.seconds : null,
      contradiction: typeof this.#verdict === "string" ? null : this.#verdict,
    };
  }
}
