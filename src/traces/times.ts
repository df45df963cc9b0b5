import { tzOffset } from "@date-fns/tz";
import { quote } from "../util/format.ts";
import type { Reading } from "./reading.ts";
import { MIN_EPOCH, parseClock, parseCompactDate, parseDate, parseNumericTime, type WrittenTime } from "./time-text.ts";

const DAY = 86400;
const HINT = "write it as 2024-03-01T12:00:00Z or in epoch seconds";

/** How a column's times are written, judged by its first rows. */
export type TimeForm =
  | { readonly kind: "date" | "compact" | "clock" | "serial" }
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

/** Times of day that rise, except where they pass midnight, are those of one day after another. */
function pastMidnights(clocks: readonly number[]): readonly number[] {
  const moves = clocks.map((clock, index) => clock - (clocks[index - 1] ?? clock));
  if (moves.some((move) => move < 0 && move > -DAY / 2)) return clocks;
  let days = 0;
  return clocks.map((clock, index) => {
    if ((moves[index] ?? 0) < 0) days++;
    return clock + DAY * days;
  });
}

/** The form of the time column `name`, given cells of it that are each a time of some form. */
export function timeFormOf(name: string, cells: readonly string[]): TimeForm {
  const [first = ""] = cells;
  if (parseDate(first)) return { kind: "date" };
  if (parseClock(first) !== null) return { kind: "clock" };
  if (cells.every(parseCompactDate)) return { kind: "compact" };
  if (areSerialDays(name, cells)) return { kind: "serial" };
  const number = parseNumericTime(first) ?? 0;
  const epoch = number >= MIN_EPOCH && EPOCHS.find(({ below }) => number < below);
  if (epoch) return { kind: "number", ...epoch, isDated: true };
  const { perSecond = 1, meaning = "seconds" } = COUNTED_IN.find((unit) => unit.name.test(name)) ?? {};
  return { kind: "number", perSecond, meaning, isDated: false };
}

type Order = "dayFirst" | "monthFirst";

function longestGap(times: readonly number[]): number {
  const sorted = Float64Array.from(times).sort();
  return sorted.reduce((longest, time, index) => Math.max(longest, time - (sorted[index - 1] ?? time)), 0);
}

/** Reads a file's times. Whether the day or the month comes first may only show late, so both are kept until `settle`. */
export class Times {
  readonly #reading: Reading;
  readonly #form: TimeForm;
  readonly #as: Record<Order, number[]> = { dayFirst: [], monthFirst: [] };
  /** The first cell that rules an order out, and the first in which the orders differ. */
  readonly #witnesses: Partial<Record<Order | "either", { readonly text: string; readonly line: number }>> = {};
  /** Local times of the hour that autumn repeats, as they are met. */
  readonly #repeatable = new Set<string>();
  readonly #offsets = new Map<number, number>();
  #isZoneless = false;
  #firstSeries: string | undefined;
  #isOneSeries = true;

  constructor(reading: Reading, form: TimeForm) {
    this.#reading = reading;
    this.#form = form;
  }

  get isDated(): boolean {
    return this.#form.kind === "number" ? this.#form.isDated : this.#form.kind !== "clock";
  }

  /** Null if the text is not in the column's form. */
  parse(text: string): WrittenTime | null {
    const form = this.#form;
    if (form.kind === "date") return parseDate(text);
    if (form.kind === "compact") return parseCompactDate(text);
    const number = form.kind === "clock" ? parseClock(text) : parseNumericTime(text);
    if (number === null) return null;
    const isSerial = form.kind === "serial";
    const seconds = isSerial
      ? Math.round((number - SERIAL_EPOCH) * DAY)
      : form.kind === "number"
        ? number / form.perSecond
        : number;
    // A number of another magnitude among epoch times is a damaged cell, not a date in 1970.
    if (this.isDated && !(seconds >= MIN_EPOCH && seconds < 1e11)) return null;
    return { dayFirst: seconds, monthFirst: seconds, offset: isSerial ? null : 0 };
  }

  notATime(text: string, line: number): Error {
    return this.#reading.error(line, `${quote(text)} is not a time like those above it; ${HINT}`);
  }

  /** Keeps a time and returns its index in what `settle` gives. `series` tells apart rows that may share a time. */
  add(time: WrittenTime, text: string, line: number, series: string): number {
    const { dayFirst, monthFirst, offset } = time;
    if (!Number.isFinite(dayFirst) && !Number.isFinite(monthFirst))
      throw this.#reading.error(line, `${quote(text)} is not a time that exists; ${HINT}`);
    if (typeof offset === "string" && !this.#reading.options.timezone) {
      throw this.#reading.error(
        line,
        `the zone ${quote(offset)} has several meanings; name it with --timezone, such as Europe/Berlin`,
      );
    }
    if (dayFirst !== monthFirst) {
      this.#witnesses[Number.isNaN(dayFirst) ? "dayFirst" : Number.isNaN(monthFirst) ? "monthFirst" : "either"] ??= {
        text,
        line,
      };
    }
    this.#firstSeries ??= series;
    this.#isOneSeries &&= series === this.#firstSeries;
    this.#isZoneless ||= typeof offset !== "number";
    const instant = (wall: number): number =>
      typeof offset === "number" ? wall - offset : this.#fromLocal(wall, series);
    const first = instant(dayFirst);
    this.#as.monthFirst.push(dayFirst === monthFirst ? first : instant(monthFirst));
    return this.#as.dayFirst.push(first) - 1;
  }

  /** Call it after the last time. */
  settle(): readonly number[] {
    const times = this.#as[this.#order()];
    const { timezone } = this.#reading.options;
    if (this.#form.kind === "number") this.#reading.remark(`times in ${this.#form.meaning}`);
    if (this.#form.kind === "serial") this.#reading.remark("times in a spreadsheet's day numbers");
    if (this.#isZoneless) this.#reading.remark(timezone ? `times in ${timezone}` : "times taken as UTC (--timezone)");
    return this.#form.kind === "clock" && this.#isOneSeries ? pastMidnights(times) : times;
  }

  #order(): Order {
    const { dayFirst: notDayFirst, monthFirst: notMonthFirst, either } = this.#witnesses;
    const { dateOrder } = this.#reading.options;
    if (!notDayFirst && !notMonthFirst && !either) return "dayFirst";
    const stated = dateOrder && (dateOrder === "day-first" ? "dayFirst" : "monthFirst");
    const shown = notDayFirst ? "monthFirst" : notMonthFirst && "dayFirst";
    const order = stated ?? shown ?? this.#unbrokenOrder();
    if (!order) {
      throw this.#reading.error(
        either?.line,
        `${quote(either?.text ?? "")} may have the day or the month first; say which with --date-order day-first or --date-order month-first`,
      );
    }
    const name = order === "dayFirst" ? "day-first" : "month-first";
    const against = this.#witnesses[order];
    if (against)
      throw this.#reading.error(
        against.line,
        `${quote(against.text)} is not ${name}, as ${stated ? "--date-order says" : "other dates here are"}`,
      );
    this.#reading.remark(
      `${name} dates${stated || shown ? "" : ", since the days then follow one another (--date-order)"}`,
    );
    return order;
  }

  /** A record that runs through midnight in one order, and jumps by a month there in the other, has shown its order. */
  #unbrokenOrder(): Order | undefined {
    const unbroken = (["dayFirst", "monthFirst"] as const).filter((order) => longestGap(this.#as[order]) < DAY);
    return unbroken.length === 1 ? unbroken[0] : undefined;
  }

  #fromLocal(wall: number, series: string): number {
    if (!this.#reading.options.timezone || Number.isNaN(wall)) return wall;
    const [before, after] = [this.#offsetAt(wall - DAY), this.#offsetAt(wall + DAY)];
    if (before === after) return wall - before;
    const fitting = [before, after].filter((offset) => this.#offsetAt(wall - offset) === offset);
    if (fitting.length < 2) return wall - (fitting[0] ?? before);
    const key = `${wall} ${series}`;
    const isSecond = this.#repeatable.has(key);
    this.#repeatable.add(key);
    return wall - (isSecond ? after : before);
  }

  /** Asking the zone database is slow, and clocks change only on a quarter of an hour. */
  #offsetAt(time: number): number {
    const quarter = Math.floor(time / 900);
    const offset =
      this.#offsets.get(quarter) ?? 60 * tzOffset(this.#reading.options.timezone, new Date(quarter * 900_000));
    this.#offsets.set(quarter, offset);
    return offset;
  }
}
