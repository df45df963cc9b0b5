// Puts values on intervals.
import type { Series } from "./reading.ts";

/** Times in ascending order, with their values. */
export interface Points {
  readonly times: readonly number[];
  readonly values: readonly number[];
}

const toMilliseconds = (seconds: number): number => Math.round(seconds * 1000) / 1000;

export function sortedPoints({ times, values, lines }: Omit<Series, "label">): Points & Pick<Series, "lines"> {
  if (times.every((time, index) => time >= (times[index - 1] ?? time))) return { times, values, lines };
  const order = Array.from(times.keys()).sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0));
  const pick = (list: readonly number[]): number[] => order.map((index) => list[index] ?? Number.NaN);
  return { times: pick(times), values: pick(values), lines: lines && pick(lines) };
}

export interface Spacing {
  readonly step: number;
  /** The share of the distances that are a whole number of steps, give or take a tenth of one. */
  readonly regularity: number;
  readonly shortest: number;
}

/** The commonest distance between ascending times; longer ones are gaps. Where they jitter, the median. Null for one time. */
export function spacingOf(times: readonly number[]): Spacing | null {
  const distances = Float64Array.from(times, (time, index) => toMilliseconds(time - (times[index - 1] ?? time)))
    .filter((distance) => distance > 0)
    .sort();
  const [shortest] = distances;
  if (shortest === undefined) return null;
  let [mode, most] = [shortest, 0];
  for (let from = 0, to = 0; from < distances.length; from = to) {
    while (distances[to] === distances[from]) to++;
    if (to - from > most) [mode, most] = [distances[from] ?? mode, to - from];
  }
  const median = distances[(distances.length - 1) >> 1] ?? mode;
  const isJitter =
    2 * most <= distances.length && (Math.abs(mode / median - 1) < 0.2 || 10 * most < distances.length || most === 1);
  const step = !isJitter ? mode : median >= 10 ? Math.round(median) : Number(median.toPrecision(2));
  const fitting = distances.filter(
    (distance) => distance > step / 2 && Math.abs(distance / step - Math.round(distance / step)) <= 0.1,
  );
  return { step, regularity: fitting.length / distances.length, shortest };
}

/** Adds up or averages the values of each interval from `origin`. An interval with only missing values is missing. */
export function binned({ times, values }: Points, origin: number, step: number, combine: "sum" | "mean"): Points {
  const [starts, sums, counts]: [number[], number[], number[]] = [[], [], []];
  for (const [index, time] of times.entries()) {
    const start = origin + step * Math.floor((time - origin) / step + 1e-6);
    if (start !== starts.at(-1)) {
      starts.push(start);
      sums.push(0);
      counts.push(0);
    }
    const value = values[index] ?? Number.NaN;
    if (Number.isNaN(value)) continue;
    sums.push((sums.pop() ?? 0) + value);
    counts.push((counts.pop() ?? 0) + 1);
  }
  return {
    times: starts,
    values: sums.map((sum, index) => (counts[index] ? sum / (combine === "sum" ? 1 : counts[index]) : Number.NaN)),
  };
}

/** The rate between readings of a running total. Where it falls, it was reset, and what came in between is unknown. */
export function ratesOfTotal({ times, values }: Points): Points {
  const known = Array.from(times.keys()).filter((index) => !Number.isNaN(values[index]));
  const rates = known.slice(1).map((index, before) => {
    const previous = known[before] ?? 0;
    const growth = (values[index] ?? 0) - (values[previous] ?? 0);
    return growth < 0 ? Number.NaN : growth / ((times[index] ?? 0) - (times[previous] ?? 0));
  });
  return { times: known.slice(0, -1).map((index) => times[index] ?? 0), values: rates };
}
