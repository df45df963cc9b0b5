// What a proxy does not export, worked out from what it does.
import type { Preset } from "./presets.ts";
import { type Sample, total } from "./sample.ts";

/** Turns a mean over the last so many calls, which lags by minutes at a low rate, into the counters of a summary. */
export class SlidingMean {
  readonly #preset: Preset;
  #last: { readonly calls: number; readonly mean: number } | null = null;
  #seconds = 0;
  #reported = 0;

  constructor(preset: Preset) {
    this.#preset = preset;
  }

  /** The samples, with the two counters where the preset has such a mean. */
  addTo(samples: readonly Sample[]): readonly Sample[] {
    const { slidingMean, completions, latency } = this.#preset;
    const calls = slidingMean && total(samples, completions);
    if (!slidingMean || typeof calls !== "number") return samples;
    const mean = slidingMean.parts.reduce((sum, part) => sum + (total(samples, part) ?? 0), 0);
    const last = this.#last;
    if (last && calls > last.calls) {
      // Each call takes its share of the mean, and pushes out as much of the old one. The first ones push out nothing.
      const size = slidingMean.calls;
      const filling = Math.max(0, Math.min(calls, size) - last.calls);
      const kept = (1 - 1 / size) ** (calls - last.calls - filling);
      const weight = (filling * kept) / size + 1 - kept;
      this.#seconds += ((calls - last.calls) * (mean - kept * last.mean)) / weight;
    }
    this.#last = { calls, mean };
    // The mean is rounded to milliseconds, so a step can seem to go back. The next ones make up for it.
    this.#reported = Math.max(this.#reported, this.#seconds);
    const counter = (part: string, value: number): Sample => ({
      id: part,
      name: `${latency}_${part}`,
      labels: {},
      value,
    });
    return [...samples, counter("sum", this.#reported), counter("count", calls)];
  }
}

/** What happened between two scrapes. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
  /** The calls that ended, and the time that they took. */
  readonly calls: number;
  readonly seconds: number;
  /** By how many the calls in flight grew, where a gauge tells. */
  readonly inFlightGrowth: number | null;
}

/** A change of the mean latency is believed beyond so many errors of an exponential one's. */
const ERRORS = 2;
/** Seconds per second. It bounds the arrivals to four times the completions. */
const MAX_SLOPE = 0.75;

function sumOf(stretches: readonly Stretch[], value: (stretch: Stretch) => number): number {
  return stretches.reduce((sum, stretch) => sum + value(stretch), 0);
}

function meansOf(stretches: readonly Stretch[]): { calls: number; latency: number; time: number } {
  const calls = sumOf(stretches, (one) => one.calls);
  const time = sumOf(stretches, (one) => (one.calls * (one.start + one.end)) / 2) / calls;
  return { calls, latency: sumOf(stretches, (one) => one.seconds) / calls, time };
}

/**
 * The calls that arrived beyond those that ended, for a proxy that counts a call only at its end. Without a gauge it
 * shows in the latency: if that grows by s seconds a second, the calls that end in a second arrived within 1 − s.
 * The error to expect grows with the latency, and would soon hide the growth. So while calls `werePiling` at the last
 * scrape, any further growth is believed.
 */
export function pileUpOf(stretches: readonly Stretch[], werePiling: boolean): number {
  if (stretches.every(({ inFlightGrowth }) => inFlightGrowth !== null))
    return sumOf(stretches, ({ inFlightGrowth }) => inFlightGrowth ?? 0);
  const half = Math.floor(stretches.length / 2);
  const [before, after] = [meansOf(stretches.slice(0, half)), meansOf(stretches.slice(half))];
  if (before.calls === 0 || after.calls === 0) return 0;
  const change = after.latency - before.latency;
  const error = Math.sqrt(before.latency ** 2 / before.calls + after.latency ** 2 / after.calls);
  if (Math.abs(change) < ERRORS * error && !(werePiling && change > 0)) return 0;
  const slope = Math.min(MAX_SLOPE, change / (after.time - before.time));
  return ((before.calls + after.calls) * slope) / (1 - slope);
}
