// How a file's series run: how far apart their times lie, which of them are the load, and in what unit.
import { formatDuration, quote } from "../util/format.ts";
import { addUp, loadsAmong, PER_SECOND, type StatedUnit } from "./names.ts";
import type { Points } from "./points.ts";
import { listOf, type Reading, type Series } from "./reading.ts";

export interface Spacing {
  readonly step: number;
  /** The share of the distances that are a whole number of steps, give or take a tenth of one. */
  readonly regularity: number;
  /** How many distances are longer than a step and a half. */
  readonly gaps: number;
  readonly shortest: number;
}

/** Sums up a series whose points are given in order of time. */
export class Course {
  length = 0;
  rises = 0;
  falls = 0;
  #time = Number.NaN;
  #value = Number.NaN;
  /** How often each distance occurs, in milliseconds. */
  readonly #distances = new Map<number, number>();

  add(time: number, value: number): void {
    const distance = Math.round(1000 * (time - this.#time));
    if (distance > 0) this.#distances.set(distance, (this.#distances.get(distance) ?? 0) + 1);
    if (value > this.#value) this.rises++;
    if (value < this.#value) this.falls++;
    this.length++;
    this.#time = time;
    if (!Number.isNaN(value)) this.#value = value;
  }

  /** The commonest distance; longer ones are gaps. Where they jitter, the median. Null for one time. */
  spacing(): Spacing | null {
    const all = Array.from(this.#distances, ([ms, count]) => ({ distance: ms / 1000, count }));
    const [first] = all.sort((a, b) => a.distance - b.distance);
    if (!first) return null;
    const countWhere = (test: (distance: number) => boolean): number =>
      all.reduce((sum, { distance, count }) => (test(distance) ? sum + count : sum), 0);
    const total = countWhere(() => true);
    const { distance: mode, count: most } = all.reduce((a, b) => (b.count > a.count ? b : a));
    let below = 0;
    const { distance: median } =
      all.find(({ count }) => {
        below += count;
        return 2 * below >= total;
      }) ?? first;
    const isJitter = 2 * most <= total && (Math.abs(mode / median - 1) < 0.2 || 10 * most < total || most === 1);
    const step = !isJitter ? mode : median >= 10 ? Math.round(median) : Number(median.toPrecision(2));
    const fits = (distance: number): boolean =>
      distance > step / 2 && Math.abs(distance / step - Math.round(distance / step)) <= 0.1;
    const gaps = countWhere((distance) => distance >= 1.5 * step);
    return { step, regularity: countWhere(fits) / total, gaps, shortest: first.distance };
  }
}

/** The course of sorted points as one series. */
export function courseOf({ times, values, length }: Points): Course {
  const course = new Course();
  for (let i = 0; i < length; i++) course.add(times[i] ?? 0, values[i] ?? 0);
  return course;
}

/** The course of each series of sorted points, by its number. */
export function coursesOf({ times, values, series, length }: Points): Map<number, Course> {
  const courses = new Map<number, Course>();
  for (let i = 0; i < length; i++) {
    const number = series[i] ?? 0;
    const course = courses.get(number) ?? new Course();
    if (course.length === 0) courses.set(number, course);
    course.add(times[i] ?? 0, values[i] ?? 0);
  }
  return courses;
}

export function longestOf(courses: Iterable<Course>): Course {
  return Array.from(courses).reduce((a, b) => (b.length > a.length ? b : a));
}

/** Labels make series only if these run side by side. A column of remarks or weekdays merely cuts one series up. */
export function runSideBySide(points: Points, courses: readonly Course[]): boolean {
  if (courses.length < 2) return false;
  const { times, series, length } = points;
  for (let i = 1; i < length; i++) if (times[i] === times[i - 1] && series[i] !== series[i - 1]) return true;
  const together = courseOf(points).spacing()?.step ?? Infinity;
  return courses.every((course) => course.length > 2 && (course.spacing()?.step ?? 0) > 1.25 * together);
}

/** Leaves out the series that would count a request twice, and those that are no load. */
export function keepLoad(all: readonly Series[], reading: Reading): void {
  const { points, options } = reading;
  const rank = Math.min(...all.map((one) => one.rank ?? 0));
  const ranked = all.filter((one) => (one.rank ?? 0) === rank);
  const names = loadsAmong(loadsAmong([...new Set(ranked.map(({ name }) => name))]), options.sum);
  const loads = ranked.filter(({ name }) => names.includes(name));
  const parts = loads.filter(({ isTotal }) => !isTotal);
  const kept = new Set(options.sum && parts.length > 0 ? parts : loads);
  if (kept.size === all.length) return;
  const left = ranked.filter((one) => !kept.has(one)).map(({ label }) => label);
  if (left.length > 0) reading.remark(`${listOf(left)} left out (--series)`);
  const isKept = all.map((one) => kept.has(one));
  points.keep((index) => isKept[points.series[index] ?? 0] === true);
}

export function severalSeries(series: readonly Series[], reading: Reading): Error {
  const sum = addUp([...new Set(series.map(({ name }) => name))]) ? ", or add them up with --sum" : "";
  return reading.error(
    undefined,
    `there are ${series.length} series, ${listOf(series.map(({ label }) => label))}; pick one by a label with --series${sum}`,
  );
}

/** So many rises without a fall are too long a climb for load, though a ramp is possible. */
export const LONG_CLIMB = 50;
const SHORT_CLIMB = 4;

type SettledUnit = StatedUnit | { readonly kind: "count" };

/** A spreadsheet's `cars_total` is no counter, and shows it by falling often. */
function unitOf({ name, unit }: Series, { length, rises, falls }: Course, reading: Reading): SettledUnit {
  const { unit: given } = reading.options;
  if (given === "rate") return unit?.kind === "rate" ? unit : PER_SECOND;
  if (given === "total") return { kind: "total", evidence: "known" };
  // Prometheus drops a series' name once it has computed with it, and Grafana then heads the column with its labels.
  if (!given && !unit && /^\{.*\}$/s.test(name))
    throw reading.error(
      undefined,
      `${quote(name)} does not say what was queried; give --unit rate if it is per second, as from rate(), or --unit count if it is per interval`,
    );
  if (given || !unit) return { kind: "count" };
  if (unit.kind === "rate" || unit.evidence === "known") return unit;
  if (unit.evidence === "named") return falls <= length / 10 ? unit : { kind: "count" };
  if (rises < SHORT_CLIMB || falls > rises / LONG_CLIMB) return { kind: "count" };
  if (rises >= LONG_CLIMB) return unit;
  throw reading.error(
    undefined,
    `${quote(name)} never falls, so it may be a running total; say so with --unit total, or else give --unit count`,
  );
}

const PERIOD_NAMES: Readonly<Record<number, string>> = { 1: "second", 60: "minute", 3600: "hour", 86400: "day" };

function inWords(unit: SettledUnit): string {
  if (unit.kind !== "rate") return unit.kind === "count" ? "counts per interval" : "a running total";
  return `rates per ${PERIOD_NAMES[unit.seconds] ?? formatDuration(unit.seconds)}`;
}

/** Settles the unit, which the series must share, and turns rates into rates per second. `courses` says which there are. */
export function settleUnit(
  series: readonly Series[],
  courses: ReadonlyMap<number, Course>,
  reading: Reading,
): SettledUnit["kind"] {
  const units = series.map((one, number) => {
    const course = courses.get(number);
    return course && unitOf(one, course, reading);
  });
  const kinds = new Set(units.flatMap((unit) => unit?.kind ?? []));
  const words = [...new Set(units.flatMap((unit) => (unit ? inWords(unit) : [])))].join(" and ");
  if (kinds.size > 1)
    throw reading.error(
      undefined,
      `the values are ${words}, which do not add up; pick one with --column or --series, or say what all are with --unit`,
    );
  reading.remark(`as ${words}${reading.options.unit ? "" : " (--unit)"}`);
  const { values, series: numbers, length } = reading.points;
  const seconds = units.map((unit) => (unit?.kind === "rate" ? unit.seconds : 1));
  for (let i = 0; i < length; i++) values[i] = (values[i] ?? 0) / (seconds[numbers[i] ?? 0] ?? 1);
  return [...kinds][0] ?? "count";
}
