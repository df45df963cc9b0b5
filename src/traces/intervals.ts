// From what a file holds to one rate for each interval.

import { countOf, formatDuration, quote } from "../util/format.ts";
import { type LabelledValues, listOf, type Reading, type Samples } from "./reading.ts";
import type { Unit } from "./trace.ts";

/** Times in ascending order, with their values. */
interface Points {
  readonly times: readonly number[];
  readonly values: readonly number[];
}

const toMilliseconds = (seconds: number): number => Math.round(seconds * 1000) / 1000;

function sortedPoints({ times, values, lines }: Omit<LabelledValues, "label">): Points & Pick<LabelledValues, "lines"> {
  if (times.every((time, index) => time >= (times[index - 1] ?? time))) return { times, values, lines };
  const order = Array.from(times.keys()).sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0));
  const pick = (list: readonly number[]): number[] => order.map((index) => list[index] ?? Number.NaN);
  return { times: pick(times), values: pick(values), lines: lines && pick(lines) };
}

interface Spacing {
  readonly step: number;
  /** The share of the distances that are a whole number of steps, give or take a tenth of one. */
  readonly regularity: number;
  readonly shortest: number;
}

/** The commonest distance between ascending times; longer ones are gaps. Where they jitter, the median. Null for one time. */
function spacingOf(times: readonly number[]): Spacing | null {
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
function binned({ times, values }: Points, origin: number, step: number, combine: "sum" | "mean"): Points {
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
function ratesOfTotal({ times, values }: Points): Points {
  const known = Array.from(times.keys()).filter((index) => !Number.isNaN(values[index]));
  const rates = known.slice(1).map((index, before) => {
    const previous = known[before] ?? 0;
    const growth = (values[index] ?? 0) - (values[previous] ?? 0);
    return growth < 0 ? Number.NaN : growth / ((times[index] ?? 0) - (times[previous] ?? 0));
  });
  return { times: known.slice(0, -1).map((index) => times[index] ?? 0), values: rates };
}

/** NaN is an interval that the file marks as missing. */
export interface Intervals extends Points {
  readonly step: number;
  readonly unit: "count" | "rate";
}

const MAX_EVENT_INTERVALS = 10_000_000;
/** Below this share of regular distances, rows look like events and not like readings. */
const REGULAR = 0.5;
/** Fewer events than this may be a second apart by chance. */
const MIN_PERIODIC_ROWS = 30;
const LONG_CLIMB = 50;

function joined(series: readonly Omit<LabelledValues, "label">[]): Points & Pick<LabelledValues, "lines"> {
  const lines = series.flatMap((one) => one.lines ?? []);
  return sortedPoints({
    times: series.flatMap(({ times }) => times),
    values: series.flatMap(({ values }) => values),
    lines: lines.length > 0 ? lines : undefined,
  });
}

/** Labels make series only if these run side by side. A column of remarks or weekdays merely cuts one series up. */
function runSideBySide(series: readonly LabelledValues[]): boolean {
  if (series.length < 2) return false;
  const { times } = joined(series);
  const distinct = series.reduce((sum, one) => sum + new Set(one.times).size, 0);
  if (new Set(times).size < distinct) return true;
  const together = spacingOf(times)?.step ?? Infinity;
  return series.every(
    (one) => one.times.length > 2 && (spacingOf(sortedPoints(one).times)?.step ?? 0) > 1.25 * together,
  );
}

/** A row that repeats another exactly is dropped, as where exports overlap. Different values at one time are a fault. */
function withoutRepeats(points: Points & Pick<LabelledValues, "lines">, reading: Reading): Points {
  const { times, values, lines } = points;
  const kept = Array.from(times.keys()).filter((index) => {
    if (times[index] !== times[index - 1]) return true;
    if (Object.is(values[index], values[index - 1])) return false;
    const other = lines ? ` of line ${lines[index - 1]}` : "";
    throw reading.error(
      lines?.[index],
      `the time${other} comes again with another value; add such rows up with --sum, count them with --unit event, or, if the clocks went back, give --timezone`,
    );
  });
  if (kept.length === times.length) return points;
  reading.remark(`${countOf(times.length - kept.length, "repeated row")} left out (--sum adds them)`);
  return { times: kept.map((index) => times[index] ?? 0), values: kept.map((index) => values[index] ?? Number.NaN) };
}

/** Between the first and the last event, an interval without one had no load. */
function countEvents(points: Points, reading: Reading): Intervals {
  const { times, values } = points;
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const spacing = spacingOf(times);
  // Several series of readings put the same number of rows at every time.
  const rowsEach = spacing && spacing.step > 1 ? values[0] : 1;
  const isPeriodic =
    spacing &&
    (spacing.step > 1 || times.length > MIN_PERIODIC_ROWS) &&
    spacing.regularity > 0.95 &&
    spacing.shortest === spacing.step &&
    values.filter((count) => count === rowsEach).length > 0.95 * values.length;
  if (isPeriodic && reading.options.unit === undefined) {
    throw reading.error(
      undefined,
      `the times are ${formatDuration(spacing.step)} apart but have no values; add a value column or name it with --column, or count the rows with --unit event`,
    );
  }
  const { step = last - first < 7200 ? 1 : 60 } = reading.options;
  const origin = step * Math.floor(first / step);
  const length = Math.floor((last - origin) / step + 1e-6) + 1;
  if (length > MAX_EVENT_INTERVALS)
    throw reading.error(
      undefined,
      `the events span ${formatDuration(last - first)}; check the times, or give a longer --step`,
    );
  const counts = new Array<number>(length).fill(0);
  const busy = binned(points, origin, step, "sum");
  for (const [index, time] of busy.times.entries())
    counts[Math.round((time - origin) / step)] = busy.values[index] ?? 0;
  reading.remark("events counted per interval (--step)");
  return { times: counts.map((_, index) => origin + index * step), values: counts, step, unit: "count" };
}

const UNIT_REMARKS: Readonly<Record<Exclude<Unit, "event">, string>> = {
  count: "as counts per interval",
  rate: "as rates per second",
  total: "as a running total",
};

/** Whether times come at random, or the same one row after row, as those of a log do even when cut to whole seconds. */
function lookLikeEvents(series: readonly LabelledValues[], addsRepeats = false): boolean {
  const longest = series.reduce((a, b) => (b.times.length > a.times.length ? b : a));
  const { times } = sortedPoints(longest);
  const spacing = spacingOf(times);
  const repeats = longest.times.filter((time, index) => time === longest.times[index - 1]).length;
  if (!addsRepeats && repeats > Math.max(2, times.length / 20)) return true;
  if (!spacing) return false;
  const inStep = times.filter((time, index) => time - (times[index - 1] ?? time) < 1.5 * spacing.step).length;
  return spacing.regularity < REGULAR || (spacing.step <= 1 && inStep < REGULAR * times.length);
}

/** Too long a climb for load, but a ramp is possible, so it is only remarked on. */
function onlyRises({ values }: LabelledValues): boolean {
  const falls = values.some((value, index) => value < (values[index - 1] ?? value));
  return !falls && values.filter((value, index) => value > (values[index - 1] ?? value)).length >= LONG_CLIMB;
}

function stepOf(all: readonly Points[], samples: Samples, reading: Reading): { step: number; isUneven: boolean } {
  const longest = all.reduce((a, b) => (b.times.length > a.times.length ? b : a));
  const spacing = spacingOf(longest.times);
  const step = samples.step ?? reading.options.step ?? spacing?.step;
  if (step === undefined)
    throw reading.error(undefined, "a trace needs at least two times, to show its interval; or give that with --step");
  return { step, isUneven: spacing !== null && spacing.shortest <= step / 2 };
}

export function assemble(samples: Samples, reading: Reading): Intervals {
  const { series } = samples;
  const { sum, unit = samples.unit, series: wanted } = reading.options;
  if (!series.some(({ values }) => values.some((value) => !Number.isNaN(value)))) {
    throw reading.error(
      undefined,
      wanted === undefined
        ? "the file has no values"
        : `no row has the label ${quote(wanted)}; leave out --series to see those that there are`,
    );
  }
  if (unit === "event") {
    if (samples.unit !== "event") throw reading.error(undefined, "--unit event needs a time in each row");
    return countEvents(joined(series), reading);
  }
  if (samples.doubtfulColumn !== undefined && lookLikeEvents(series, sum)) {
    throw reading.error(
      undefined,
      `the times are irregular, so a row may be one event, or the column ${quote(samples.doubtfulColumn)} may be the load; say which with --unit event, --unit count or --unit rate`,
    );
  }
  const isSeveral = runSideBySide(series);
  if (isSeveral && !sum) {
    throw reading.error(
      undefined,
      `there are ${series.length} series, ${listOf(series.map(({ label }) => label))}; pick one by a label with --series, or add them up with --sum`,
    );
  }
  if (isSeveral) reading.remark(`${series.length} series added up`);
  reading.remark(`${UNIT_REMARKS[unit]}${reading.options.unit ? "" : " (--unit)"}`);
  if (unit !== "total" && !reading.options.unit && series.every(onlyRises))
    reading.remark("the values never fall: a running total needs --unit total, and times of events --unit event");

  const addsRepeats = sum && !isSeveral && unit !== "total";
  const apart = isSeveral ? series.map(sortedPoints) : [joined(series)];
  const { step, isUneven } = stepOf(apart, samples, reading);
  const each = apart.map((points) => {
    const single = addsRepeats ? binned(points, 0, 0.001, "sum") : withoutRepeats(points, reading);
    return unit === "total" ? ratesOfTotal(single) : single;
  });
  const result = { step, unit: unit === "count" ? "count" : "rate" } as const;
  const [only] = each;
  if (only && !isSeveral && !isUneven) return { ...only, ...result };

  if (isUneven) reading.remark(`rows ${unit === "count" ? "added up" : "averaged"} within each interval (--step)`);
  // A little early, so that a reading that jitters does not fall into the interval before its own.
  const start = Math.min(...each.map(({ times }) => times[0] ?? Infinity));
  const slack = isUneven ? 0 : step / 10;
  const gridded = each.map((points) => binned(points, start - slack, step, unit === "count" ? "sum" : "mean"));
  const total = binned(joined(gridded), start - slack, step, "sum");
  return {
    times: total.times.map((time) => Math.round((time + slack) * 1000) / 1000),
    values: total.values,
    ...result,
  };
}
