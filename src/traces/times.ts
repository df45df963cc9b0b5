// The ways in which a moment is written, and the reading of a file's column of them.
import { DateTime } from "luxon";
import { quote } from "../util/format.ts";
import type { Reading } from "./reading.ts";

/** Seconds since 1970 as if the clock were UTC's, by each order of day and month; NaN where that is no date. */
export interface WrittenTime {
  readonly dayFirst: number;
  readonly monthFirst: number;
  /** Seconds ahead of UTC. Null if no zone is named, and text if it is an abbreviation, since those are not unique. */
  readonly offset: number | string | null;
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH = `(?<name>${MONTHS.join("|")})[a-z]*\\.?`;
const CLOCK = String.raw`(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[ap])\.?m\.?)?`;
const ZONE = String.raw`(?: ?(?:(?:utc|gmt)?(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?(?: \(.*\)| [a-z]{3,5})?|(?<zone>z|[a-z]{3,5})))?`;

const FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)`,
  // Nobody puts the month first between points.
  String.raw`(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4}|\d\d)`,
  String.raw`(?<first>\d\d?)[-/](?<other>\d\d?)[-/](?<year>\d{4}|\d\d)`,
  String.raw`(?<day>\d\d?)[-/ ]${MONTH}[-/ ](?<year>\d{4}|\d\d)`,
  String.raw`${MONTH} (?<day>\d\d?),? (?<year>\d{4})`,
].map(
  (date) =>
    new RegExp(
      String.raw`^\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?${date}(?:(?:[t_:]|,? +(?:@ )?)${CLOCK}${ZONE})?\]?$`,
      "i",
    ),
);
const CLOCK_ALONE = new RegExp(`^${CLOCK}$`, "i");
/** As in Finland and Denmark. */
const DOTTED_CLOCK = / \d\d?\.\d\d(\.\d\d)?$/;
const COMPACT =
  /^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)(?:T?(?<hour>\d\d)(?<minute>\d\d)?(?<second>\d\d)?(?<zone>Z)?)?$/;

type Fields = Readonly<Record<string, string | undefined>>;

function secondsOfDay({ hour = "0", minute = "0", second = "0", half }: Fields): number {
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const seconds = Number(second.replace(",", "."));
  const total = 3600 * hours + 60 * Number(minute) + seconds;
  return Number(minute) < 60 && seconds < 61 && total <= 86400 && (!half || Number(hour) <= 12) ? total : Number.NaN;
}

/** NaN if there is no such day. */
function midnight(year: number, month: number, day: number): number {
  return DateTime.utc(year < 100 ? year + (year < 70 ? 2000 : 1900) : year, month, day).toSeconds();
}

/** The moments at which a clock in `zone` shows what UTC's shows at `wall`: two in the hour that autumn repeats. */
export function momentsOf(wall: number, zone: string): number[] {
  const local = DateTime.fromSeconds(wall, { zone: "utc" }).setZone(zone, { keepLocalTime: true });
  return local.getPossibleOffsets().map((moment) => moment.toSeconds());
}

function offsetOf({ sign, hours, minutes = "0", zone }: Fields): WrittenTime["offset"] {
  if (sign) return (sign === "-" ? -1 : 1) * (3600 * Number(hours) + 60 * Number(minutes));
  if (zone === undefined) return null;
  return /^(z|utc|gmt)$/i.test(zone) ? 0 : zone;
}

function timeOf(fields: Fields): WrittenTime {
  const { year, name, first, other } = fields;
  const clock = secondsOfDay(fields);
  const at = (month: number, day: string | undefined): number => midnight(Number(year), month, Number(day)) + clock;
  const offset = offsetOf(fields);
  if (first) return { dayFirst: at(Number(other), first), monthFirst: at(Number(first), other), offset };
  const time = at(name ? MONTHS.indexOf(name.toLowerCase()) + 1 : Number(fields.month), fields.day);
  return { dayFirst: time, monthFirst: time, offset };
}

/** Null unless the text has the form of a date. It may still name a day that does not exist. */
export function parseDate(text: string): WrittenTime | null {
  // Some programs put a narrow no-break space before AM.
  const plain = text.replace(/[\u00a0\u202f]/g, " ").replace(DOTTED_CLOCK, (clock) => clock.replaceAll(".", ":"));
  for (const form of FORMS) {
    const fields = form.exec(plain)?.groups;
    if (fields) return timeOf(fields);
  }
  return plain.includes("T") ? parseCompactDate(plain) : null;
}

/** 20240301, 2024030107 and the like, which are also numbers. Null unless that day exists. */
export function parseCompactDate(text: string): WrittenTime | null {
  const fields = COMPACT.exec(text)?.groups;
  const time = fields && timeOf(fields);
  return time && !Number.isNaN(time.dayFirst) ? time : null;
}

/** The seconds since midnight in a time with no date, or null. */
export function parseClock(text: string): number | null {
  const fields = CLOCK_ALONE.exec(text)?.groups;
  return fields ? secondsOfDay(fields) : null;
}

/** A time that is a bare number, or null. */
export function parseNumericTime(text: string): number | null {
  return /^\d+([.,]\d+)?(e\+?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : null;
}

/** 1990 in epoch seconds. Smaller numbers count from some start of the file's own. */
export const MIN_EPOCH = 631_152_000;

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
  readonly #examples: Partial<Record<Order | "either", { readonly text: string; readonly line: number }>> = {};
  /** Local times of the hour that autumn repeats, as they are met. */
  readonly #repeatable = new Set<string>();
  readonly #offsets = new Map<number, readonly number[]>();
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
      this.#examples[Number.isNaN(dayFirst) ? "dayFirst" : Number.isNaN(monthFirst) ? "monthFirst" : "either"] ??= {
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
    const { dayFirst: notDayFirst, monthFirst: notMonthFirst, either } = this.#examples;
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
    const against = this.#examples[order];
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
    const { timezone } = this.#reading.options;
    if (!timezone || Number.isNaN(wall)) return wall;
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
