// The reading of a file's column of times: which form they have, and in which order a date's parts come.
import { quote } from "../util/format.ts";
import type { Points } from "./points.ts";
import type { Reading } from "./reading.ts";
import {
  MIN_EPOCH,
  momentsOf,
  parseClock,
  parseCompactClock,
  parseCompactDate,
  parseDate,
  parseNumericTime,
  type WrittenDay,
  type WrittenTime,
} from "./times.ts";
import { DATE_ORDERS, type DateOrder } from "./trace.ts";

const DAY = 86400;
const HINT = "write it as 2024-03-01T12:00:00Z or in epoch seconds";

/** How a column's times are written, judged by its first rows. */
export type TimeForm =
  | { readonly kind: "date" | "compact" | "serial" }
  /** With `digits`, it has no colons. */
  | { readonly kind: "clock"; readonly digits?: number }
  | { readonly kind: "number"; readonly perSecond: number; readonly meaning: string; readonly isDated: boolean };

const EPOCHS = [
  { below: 1e11, perSecond: 1, meaning: "epoch seconds" },
  { below: 1e14, perSecond: 1e3, meaning: "epoch milliseconds" },
  { below: 1e17, perSecond: 1e6, meaning: "epoch microseconds" },
  { below: Infinity, perSecond: 1e9, meaning: "epoch nanoseconds" },
];
const COUNTED_IN = [
  { name: /(^|[^a-z])(ms|milliseconds?)([^a-z]|$)/i, perSecond: 1e3, meaning: "milliseconds" },
  { name: /(^|[^a-z])(mins?|minutes?)([^a-z]|$)/i, perSecond: 1 / 60, meaning: "minutes" },
  { name: /(^|[^a-z])(h|hours?)([^a-z]|$)/i, perSecond: 1 / 3600, meaning: "hours" },
  { name: /(^|[^a-z])days?([^a-z]|$)/i, perSecond: 1 / DAY, meaning: "days" },
];

/** The day number that spreadsheets give to 1 January 1970. */
const SERIAL_EPOCH = 25_569;

/** Days since 1900, from 1990 to 2100, whose long fractions are all round times of day or whose column is called a date. */
function areSerialDays(name: string, cells: readonly string[]): boolean {
  const days = cells.map((cell) => parseNumericTime(cell) ?? 0);
  if (!days.every((day) => day >= 32_874 && day < 73_051)) return false;
  const isRound = (day: number): boolean => Math.round(day * DAY) % 5 === 0;
  return /^dat(e|um)/i.test(name) || (cells.some((cell) => /[.,]\d{5}/.test(cell)) && days.every(isRound));
}

/** How often the commonest move from one time to the next occurs, and its length. */
function commonestMove(times: readonly number[]): { readonly move: number; readonly count: number } {
  const moves = times.map((time, index) => Math.abs(time - (times[index - 1] ?? time))).filter(Boolean);
  const counted = moves.map((move) => ({ move, count: moves.filter((other) => other === move).length }));
  return counted.reduce((a, b) => (b.count > a.count ? b : a), { move: 0, count: 0 });
}

/** The digits of times of day such as 0715, if that is what these numbers are. A spreadsheet drops the first zero. */
function clockDigitsOf(name: string, cells: readonly string[], reading: Reading, line: number): number | null {
  const digits = cells.some((cell) => cell.length > 4) ? 6 : 4;
  const clocks = cells.flatMap((cell) => parseCompactClock(cell, digits) ?? []);
  if (clocks.length < cells.length || /(^|[^a-z])(s|secs?|seconds?|ms|mins?|minutes?|days?)([^a-z]|$)/i.test(name))
    return null;
  const [asClock, asNumber] = [commonestMove(clocks), commonestMove(cells.map(Number))];
  const isPadded = cells.every((cell) => cell.length === digits) && cells.some((cell) => cell.startsWith("0"));
  const isPastOne = clocks.some((clock) => clock >= 3600);
  if (/hhmm/i.test(name) || asClock.count > Math.max(1, asNumber.count) || (isPadded && isPastOne)) return digits;
  const areQuarters = clocks.every((clock) => clock >= 3600 && clock % 900 === 0);
  if (!isPadded && !(areQuarters && asClock.count > 0 && /^(time|hour|zeit|uhrzeit)$/i.test(name))) return null;
  const { step } = reading.options;
  if (step !== undefined) return step >= asClock.move ? digits : null;
  throw reading.error(
    line,
    `${quote(cells[0] ?? "")} may be a time of day or a number of seconds; say which by the interval, with --step ${asClock.move / 60}m or --step ${asNumber.move}s`,
  );
}

/** The form of the time column `name`, given cells of it from `line` on that are each a time of some form. */
export function timeFormOf(name: string, cells: readonly string[], reading: Reading, line: number): TimeForm {
  const [first = ""] = cells;
  if (parseDate(first)) return { kind: "date" };
  if (parseClock(first) !== null) return { kind: "clock" };
  if (cells.every(parseCompactDate)) return { kind: "compact" };
  if (areSerialDays(name, cells)) return { kind: "serial" };
  const number = parseNumericTime(first) ?? 0;
  const epoch = number >= MIN_EPOCH && EPOCHS.find(({ below }) => number < below);
  if (epoch && /^\d[.,]?\d{0,6}e/i.test(first) && 2 * new Set(cells).size <= cells.length)
    throw reading.error(line, `a spreadsheet has rounded the times to ${quote(first)}; use the file that it opened`);
  if (epoch) return { kind: "number", ...epoch, isDated: true };
  const digits = clockDigitsOf(name, cells, reading, line);
  if (digits) return { kind: "clock", digits };
  const { perSecond = 1, meaning = "seconds" } = COUNTED_IN.find((unit) => unit.name.test(name)) ?? {};
  return { kind: "number", perSecond, meaning, isDated: false };
}

/** Times of day that rise, except where they pass midnight, are those of one day after another. */
function passMidnights({ times, series, length }: Points): void {
  const last: number[] = [];
  const moveAt = (index: number): number => {
    const [time = 0, number = 0] = [times[index], series[index]];
    const move = time - (last[number] ?? time);
    last[number] = time;
    return move;
  };
  for (let i = 0; i < length; i++) {
    const move = moveAt(i);
    if (move < 0 && move > -DAY / 2) return;
  }
  last.length = 0;
  const days: number[] = [];
  for (let i = 0; i < length; i++) {
    const number = series[i] ?? 0;
    days[number] = (days[number] ?? 0) + Number(moveAt(i) < 0);
    times[i] = (times[i] ?? 0) + DAY * (days[number] ?? 0);
  }
}

/** A day of the file, with its first cell, and the range of its times in seconds from its midnight. */
interface Day extends WrittenDay {
  readonly number: number;
  readonly isLocal: boolean;
  readonly text: string;
  readonly line: number;
  earliest: number;
  latest: number;
}

/** Until it is settled, a date is its day's number times this, plus the seconds from that day's midnight. */
const DAY_STRIDE = 2 ** 20;

/** The seconds from the first day to the last, and the longest pause between two days. */
function extentOf(days: readonly Day[], order: DateOrder): { readonly span: number; readonly pause: number } {
  const spans = days
    .map(({ midnights: { [order]: midnight }, earliest, latest }) => ({
      from: midnight + earliest,
      to: midnight + latest,
    }))
    .sort((a, b) => a.from - b.from);
  return {
    span: (spans.at(-1)?.to ?? 0) - (spans[0]?.from ?? 0),
    pause: spans.reduce((longest, { from }, index) => Math.max(longest, from - (spans[index - 1]?.to ?? from)), 0),
  };
}

/**
 * The orders in which all of the days exist, but for one of any two that agree. Of 24-03-01 and 24-03-02, the part that
 * stays is the year. A lone 13/03/24 has it last, as is usual with slashes and points.
 */
function likelyOrders(days: readonly Day[]): DateOrder[] {
  const agree = (a: DateOrder, b: DateOrder): boolean => days.every(({ midnights }) => midnights[a] === midnights[b]);
  const possible = DATE_ORDERS.filter((order) => agree(order, order));
  const orders = possible.filter((order) => possible.find((other) => agree(order, other)) === order);
  const yearLast = orders.filter((order) => order !== "year-first");
  if (yearLast.length === 0 || yearLast.length === orders.length) return orders;
  const own = extentOf(days, "year-first").span;
  const others = Math.min(...yearLast.map((order) => extentOf(days, order).span));
  if (2 * own < others) return ["year-first"];
  return own <= 2 * others && /\d\d-\d\d?-\d\d/.test(days[0]?.text ?? "") ? orders : yearLast;
}

/** Reads a file's times. The order of a date's parts may only show late, so dates are not final until `settle`. */
export class Times {
  readonly #reading: Reading;
  readonly #form: TimeForm;
  readonly #days = new Map<string, Day>();
  #lastDay: Day | undefined;
  /** Local times of the hour that autumn repeats, as they are met. */
  readonly #repeatable = new Set<string>();
  readonly #offsets = new Map<number, readonly number[]>();

  constructor(reading: Reading, form: TimeForm) {
    this.#reading = reading;
    this.#form = form;
  }

  get isDated(): boolean {
    return this.#form.kind === "number" ? this.#form.isDated : this.#form.kind !== "clock";
  }

  /** What to keep for a cell until `settle`. It moves by one in a second. Null if the cell is not in the column's form. */
  read(text: string, line: number): number | null {
    const form = this.#form;
    if (form.kind === "clock") {
      const seconds = form.digits ? parseCompactClock(text, form.digits) : parseClock(text);
      if (Number.isNaN(seconds)) throw this.#noSuchTime(text, line);
      return seconds;
    }
    if (form.kind === "date" || form.kind === "compact") {
      const time = form.kind === "date" ? parseDate(text) : parseCompactDate(text);
      return time && this.#readDate(time, text, line);
    }
    const number = parseNumericTime(text);
    if (number === null) return null;
    const seconds = form.kind === "number" ? number / form.perSecond : Math.round((number - SERIAL_EPOCH) * DAY);
    // A number of another magnitude among epoch times is a damaged cell, not a date in 1970.
    return seconds < 1e11 && (seconds >= MIN_EPOCH || !this.isDated) ? seconds : null;
  }

  notATime(text: string, line: number): Error {
    return this.#reading.error(line, `${quote(text)} is not a time like those above it; ${HINT}`);
  }

  /** Call it after the last time. It turns those of the reading's points into seconds. */
  settle(): void {
    const { points, options } = this.#reading;
    const { times, series, length } = points;
    const form = this.#form;
    const days = [...this.#days.values()];
    const order = this.#orderOf(days);
    if (form.kind === "number") this.#reading.remark(`times in ${form.meaning}`);
    if (form.kind === "serial") this.#reading.remark("times in a spreadsheet's day numbers");
    if (form.kind === "clock" && form.digits) this.#reading.remark("times of day without colons");
    if (form.kind === "clock") passMidnights(points);
    if (form.kind === "serial" || days.some(({ isLocal }) => isLocal))
      this.#reading.remark(options.timezone ? `times in ${options.timezone}` : "times taken as UTC (--timezone)");
    else if (days.length === 0) return;
    for (let i = 0; i < length; i++) {
      const kept = times[i] ?? 0;
      const day = days[Math.round(kept / DAY_STRIDE)];
      const time = day ? day.midnights[order] + (kept - DAY_STRIDE * day.number) : kept;
      times[i] = day?.isLocal === false ? time : this.#fromLocal(time, series[i] ?? 0);
    }
  }

  #noSuchTime(text: string, line: number): Error {
    return this.#reading.error(line, `${quote(text)} is not a time that exists; ${HINT}`);
  }

  #readDate({ day: written, seconds: clock, offset }: WrittenTime, text: string, line: number): number {
    if (typeof offset === "string" && !this.#reading.options.timezone) {
      throw this.#reading.error(
        line,
        `the zone ${quote(offset)} has several meanings; name it with --timezone, such as Europe/Berlin`,
      );
    }
    const isLocal = typeof offset !== "number";
    const seconds = isLocal ? clock : clock - offset;
    let day = this.#lastDay;
    if (day?.midnights !== written.midnights || day.isLocal !== isLocal) {
      if (Object.values(written.midnights).every(Number.isNaN)) throw this.#noSuchTime(text, line);
      const [key, number] = [`${written.key} ${isLocal}`, this.#days.size];
      day = this.#days.get(key) ?? { ...written, number, isLocal, text, line, earliest: seconds, latest: seconds };
      this.#days.set(key, day);
      this.#lastDay = day;
    }
    if (Number.isNaN(seconds)) throw this.#noSuchTime(text, line);
    day.earliest = Math.min(day.earliest, seconds);
    day.latest = Math.max(day.latest, seconds);
    return DAY_STRIDE * day.number + seconds;
  }

  #orderOf(days: readonly Day[]): DateOrder {
    const { dateOrder: stated } = this.#reading.options;
    const against = (order: DateOrder): Day | undefined => days.find(({ midnights }) => Number.isNaN(midnights[order]));
    const differ = (orders: readonly DateOrder[]): Day | undefined =>
      days.find(({ midnights }) => new Set(orders.map((order) => midnights[order])).size > 1);
    if (!differ(DATE_ORDERS)) return "day-first";
    const likely = stated ? [stated] : likelyOrders(days);
    // A record that runs through midnight in one order, and jumps by a month there in the others, has shown its order.
    const unbroken = likely.filter((order) => extentOf(days, order).pause < DAY);
    const [order = against("day-first") ? "month-first" : "day-first", other] =
      unbroken.length === 1 ? unbroken : likely;
    if (other) {
      const parts = likely.map((name) => `the ${name.replace("-first", "")}`).join(" or ");
      const flags = likely.map((name) => `--date-order ${name}`).join(" or ");
      const { line, text = "" } = differ(likely) ?? {};
      throw this.#reading.error(line, `${quote(text)} may have ${parts} first; say which with ${flags}`);
    }
    const misfit = against(order);
    if (misfit)
      throw this.#reading.error(
        misfit.line,
        `${quote(misfit.text)} is not ${order}, as ${stated ? "--date-order says" : "other dates here are"}`,
      );
    const isInferred = !stated && (likely.length > 1 || order === "year-first");
    if (order === "year-first" || differ(["day-first", "month-first"]))
      this.#reading.remark(
        `${order} dates${isInferred ? ", since the days then follow one another (--date-order)" : ""}`,
      );
    return order;
  }

  #fromLocal(wall: number, series: number): number {
    const { timezone } = this.#reading.options;
    if (!timezone) return wall;
    const [first = 0, second] = this.#offsetsAt(wall, timezone);
    if (second === undefined) return wall - first;
    const key = `${wall} ${series}`;
    const isSecond = this.#repeatable.has(key);
    this.#repeatable.add(key);
    return wall - (isSecond ? second : first);
  }

  /** Asking the zone database is slow, so it is asked once a day, and only a day on which the clocks change is looked into. */
  #offsetsAt(wall: number, zone: string): readonly number[] {
    const at = (time: number): readonly number[] => {
      const offsets = this.#offsets.get(time) ?? momentsOf(time, zone).map((moment) => time - moment);
      this.#offsets.set(time, offsets);
      return offsets;
    };
    const day = DAY * Math.floor(wall / DAY);
    const start = at(day);
    // Clocks change only on a quarter of an hour.
    return start.length === 1 && start[0] === at(day + DAY)[0] ? start : at(900 * Math.floor(wall / 900));
  }
}
