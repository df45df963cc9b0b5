// From what a file holds to one value for each interval. Every stage works on the reading's points, in place.
import { countOf, formatDuration, quote } from "../util/format.ts";
import { MAX_POINTS, type Points } from "./points.ts";
import type { Reading, Samples } from "./reading.ts";
import {
  type Course,
  courseOf,
  coursesOf,
  keepLoad,
  LONG_CLIMB,
  longestOf,
  runSideBySide,
  settleUnit,
  severalSeries,
} from "./series.ts";

/** Times ascend. NaN is an interval that the file marks as missing. */
export interface Intervals {
  readonly times: Float64Array;
  readonly values: Float64Array;
  readonly step: number;
  readonly unit: "count" | "rate";
}

/** Below this share of regular distances, rows look like events and not like readings. */
const REGULAR = 0.5;
/** Fewer events than this may be a second apart by chance. */
const MIN_PERIODIC_ROWS = 30;

/** Several series of readings put the same number of rows at every time. */
function checkIrregular(reading: Reading): void {
  const { values, length } = reading.points;
  const spacing = courseOf(reading.points).spacing();
  if (!spacing || (spacing.step <= 1 && length <= MIN_PERIODIC_ROWS)) return;
  const rowsEach = spacing.step > 1 ? values[0] : 1;
  const alike = values.subarray(0, length).reduce((sum, count) => sum + Number(count === rowsEach), 0);
  if (spacing.regularity > 0.95 && spacing.shortest === spacing.step && alike > 0.95 * length) {
    throw reading.error(
      undefined,
      `the times are ${formatDuration(spacing.step)} apart but have no values; add a value column or name it with --column, or, if each row is one request, give --unit event`,
    );
  }
}

/** Between the first and the last event, an interval without one had no load. */
function countEvents(reading: Reading): Intervals {
  const { times, values, length } = reading.points;
  const [first = 0, last = 0] = [times[0], times[length - 1]];
  const { step = last - first < 7200 ? 1 : 60 } = reading.options;
  const origin = step * Math.floor(first / step);
  const intervalOf = (time = 0): number => Math.floor((time - origin) / step + 1e-6);
  if (intervalOf(last) >= MAX_POINTS)
    throw reading.error(
      undefined,
      `the events span ${formatDuration(last - first)}; check the times, or give a longer --step`,
    );
  const counts = new Float64Array(intervalOf(last) + 1);
  for (let i = 0; i < length; i++) {
    const interval = intervalOf(times[i]);
    counts[interval] = (counts[interval] ?? 0) + (values[i] ?? 0);
  }
  reading.remark("events counted per interval (--step)");
  return { times: counts.map((_, index) => origin + index * step), values: counts, step, unit: "count" };
}

/**
 * How many rows have the time of the one before them in their series, as those of a log do when cut to whole seconds.
 * Exports that overlap repeat times too, but not row after row. The points must still be in the file's order.
 */
function immediateRepeats({ times, series, length }: Points): number {
  const last: number[] = [];
  let repeats = 0;
  for (let i = 0; i < length; i++) {
    const number = series[i] ?? 0;
    if (last[number] === times[i]) repeats++;
    last[number] = times[i] ?? 0;
  }
  return repeats;
}

function comeAtRandom(course: Course): boolean {
  const spacing = course.spacing();
  if (!spacing) return false;
  return spacing.regularity < REGULAR || (spacing.step <= 1 && spacing.gaps > (1 - REGULAR) * course.length);
}

/** What becomes of a row whose series has its time already. */
interface RepeatRule {
  /** An equal value is dropped, as where exports overlap. */
  readonly dropsEqual: boolean;
  /** Any other is added, or else a fault. */
  readonly adds: boolean;
  readonly remedy: string;
}

function mergeRepeats({ dropsEqual, adds, remedy }: RepeatRule, reading: Reading): void {
  const { points } = reading;
  const { times, values, series } = points;
  const latest: number[] = [];
  let dropped = 0;
  points.keep((index, to) => {
    const before = latest[series[index] ?? 0];
    if (before === undefined || times[before] !== times[index]) {
      latest[series[index] ?? 0] = to;
      return true;
    }
    const [earlier = 0, value = 0] = [values[before], values[index]];
    if (dropsEqual && Object.is(earlier, value)) dropped++;
    else if (adds) values[before] = Number.isNaN(earlier) ? value : earlier + (value || 0);
    else {
      const [first, line] = [points.lineOf(before), points.lineOf(index)];
      const other = first === line ? "" : ` of line ${first}`;
      const how = Object.is(earlier, value) ? ", as many do" : " with another value";
      throw reading.error(line, `the time${other} comes again${how}; ${remedy}`);
    }
    return false;
  });
  if (dropped > 0) reading.remark(`${countOf(dropped, "repeated row")} left out`);
}

/** The rate between readings of a running total. Where it falls, it was reset, and what came in between is unknown. */
function turnIntoRates(points: Points): void {
  const { times, values, series } = points;
  points.keep((index) => !Number.isNaN(values[index]));
  const latest = new Map<number, number>();
  for (let index = 0; index < points.length; index++) {
    const before = latest.get(series[index] ?? 0);
    latest.set(series[index] ?? 0, index);
    if (before === undefined) continue;
    const growth = (values[index] ?? 0) - (values[before] ?? 0);
    values[before] = growth < 0 ? Number.NaN : growth / ((times[index] ?? 0) - (times[before] ?? 0));
  }
  points.keep((index) => latest.get(series[index] ?? 0) !== index);
}

/** Adds up or averages each series within an interval, then adds the series up. With only missing values it is missing. */
function putOnGrid(points: Points, step: number, slack: number, combine: "sum" | "mean"): void {
  const { times, values, series, length } = points;
  const origin = times[0] ?? 0;
  const intervalOf = (index: number): number => Math.floor(((times[index] ?? 0) - origin + slack) / step + 1e-6);
  const counts = new Map<number, number>();
  points.length = 0;
  for (let from = 0, to = 0; from < length; from = to) {
    const interval = intervalOf(from);
    counts.clear();
    for (; to < length && intervalOf(to) === interval; to++)
      if (!Number.isNaN(values[to])) counts.set(series[to] ?? 0, (counts.get(series[to] ?? 0) ?? 0) + 1);
    let total = counts.size > 0 ? 0 : Number.NaN;
    for (let i = from; i < to; i++)
      total += (values[i] || 0) / (combine === "sum" ? 1 : (counts.get(series[i] ?? 0) ?? 1));
    points.put(points.length++, Math.round(1000 * (origin + interval * step)) / 1000, total);
  }
}

function checkNotEmpty(reading: Reading): void {
  const { values, length } = reading.points;
  const { series } = reading.options;
  if (values.subarray(0, length).some((value) => !Number.isNaN(value))) return;
  throw reading.error(
    undefined,
    series === undefined
      ? "the file has no values"
      : `no row has the label ${quote(series)}; leave out --series to see those that there are`,
  );
}

export function assemble(samples: Samples, reading: Reading): Intervals {
  const { points, options } = reading;
  const { sum = false } = options;
  keepLoad(samples.series, reading);
  checkNotEmpty(reading);
  const repeats = immediateRepeats(points);
  points.sort();
  if (options.unit === "event" && !samples.events)
    throw reading.error(undefined, "--unit event needs a time in each row");
  if (samples.events === "supposed" && options.unit === undefined) checkIrregular(reading);
  if (samples.events) return countEvents(reading);

  const repeatsOften = repeats > Math.max(2, points.length / 20);
  let courses = coursesOf(points);
  if (samples.doubtfulColumn !== undefined && ((repeatsOften && !sum) || comeAtRandom(longestOf(courses.values())))) {
    throw reading.error(
      undefined,
      `the times are irregular, so a row may be one event, or the column ${quote(samples.doubtfulColumn)} may be the load; say which with --unit event, --unit count or --unit rate`,
    );
  }
  const isSeveral = runSideBySide(points, [...courses.values()]);
  const present = samples.series.filter((_, number) => courses.has(number));
  if (isSeveral && !sum) throw severalSeries(present, reading);
  if (isSeveral) reading.remark(`${courses.size} series added up`);
  else if (courses.size > 1) {
    const whole = courseOf(points);
    courses = new Map(Array.from(courses.keys(), (number) => [number, whole]));
  }
  const unit = settleUnit(samples.series, courses, reading);
  if (!isSeveral && courses.size > 1) points.series.fill(0, 0, points.length);
  // A load generator writes a 1 for each request.
  if (unit === "count" && repeats > 0 && points.values.subarray(0, points.length).every((value) => value === 1))
    return countEvents(reading);
  if (unit !== "total" && !options.unit && [...courses.values()].every((one) => !one.falls && one.rises >= LONG_CLIMB))
    reading.remark("the values never fall: a running total needs --unit total, and times of events --unit event");

  const spacing = longestOf(courses.values()).spacing();
  const step = samples.step ?? options.step ?? spacing?.step;
  if (step === undefined)
    throw reading.error(undefined, "a trace needs at least two times, to show its interval; or give that with --step");
  const adding = unit === "total" ? "pick one series with --series" : "add such rows up with --sum";
  mergeRepeats(
    {
      dropsEqual: unit === "total" || (sum ? isSeveral && !repeatsOften : unit === "rate" || !repeatsOften),
      adds: sum && unit !== "total",
      remedy: repeatsOften
        ? `${adding}, or remove the repeats`
        : `if the clocks went back, give --timezone; or ${adding}`,
    },
    reading,
  );
  if (unit === "total") turnIntoRates(points);

  const isUneven = spacing !== null && spacing.shortest <= step / 2;
  if (isUneven) reading.remark(`rows ${unit === "count" ? "added up" : "averaged"} within each interval (--step)`);
  // A little early, so that a reading that jitters does not fall into the interval before its own.
  if (isSeveral || isUneven) putOnGrid(points, step, isUneven ? 0 : step / 10, unit === "count" ? "sum" : "mean");
  const [times, values] = [points.times.subarray(0, points.length), points.values.subarray(0, points.length)];
  return { times, values, step, unit: unit === "count" ? "count" : "rate" };
}
