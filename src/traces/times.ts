// The ways in which a moment is written.
import { DateTime } from "luxon";
import type { DateOrder } from "./trace.ts";

export interface WrittenDay {
  /** The same for cells of one day. */
  readonly key: string;
  /** Seconds since 1970 as if the clock were UTC's, by each order of the date's parts; NaN where that is no date. */
  readonly midnights: Readonly<Record<DateOrder, number>>;
}

export interface WrittenTime {
  readonly day: WrittenDay;
  /** Since midnight; NaN if no clock shows that. */
  readonly seconds: number;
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
  String.raw`(?<first>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4}|\d\d)`,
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

function midnightsOf({ year = "", name, month, day, first, other }: Fields): WrittenDay["midnights"] {
  const at = (...[y, m, d]: unknown[]): number => midnight(Number(y), Number(m), Number(d));
  if (first === undefined) {
    const only = at(year, name ? MONTHS.indexOf(name.toLowerCase()) + 1 : month, day);
    return { "day-first": only, "month-first": only, "year-first": only };
  }
  const dayFirst = at(year, month ?? other, first);
  return {
    "day-first": dayFirst,
    "month-first": other === undefined ? dayFirst : at(year, first, other),
    "year-first": first.length === 2 && year.length === 2 ? at(first, month ?? other, year) : Number.NaN,
  };
}

/** Rows come day by day, and the calendar is slow to ask. */
let lastDay: WrittenDay | undefined;

function timeOf(fields: Fields): WrittenTime {
  const { year, name, month, day, first, other } = fields;
  const key = `${year} ${name} ${month} ${day} ${first} ${other}`;
  if (lastDay?.key !== key) lastDay = { key, midnights: midnightsOf(fields) };
  return { day: lastDay, seconds: secondsOfDay(fields), offset: offsetOf(fields) };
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
  return time && !Number.isNaN(time.day.midnights["year-first"] + time.seconds) ? time : null;
}

/** The seconds since midnight in a time with no date, or null. */
export function parseClock(text: string): number | null {
  const fields = CLOCK_ALONE.exec(text)?.groups;
  return fields ? secondsOfDay(fields) : null;
}

/** The seconds since midnight in 0715, or 715, or with six `digits` in 071500. Null if no clock shows that. */
export function parseCompactClock(text: string, digits: number): number | null {
  if (!/^\d+$/.test(text) || text.length > digits) return null;
  const [hour, minute, second = "0"] = text.padStart(digits, "0").match(/\d\d/g) ?? [];
  const seconds = Number(second) < 60 ? secondsOfDay({ hour, minute, second }) : Number.NaN;
  return Number.isNaN(seconds) ? null : seconds;
}

/** A time that is a bare number, or null. */
export function parseNumericTime(text: string): number | null {
  return /^\d+([.,]\d+)?(e\+?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : null;
}

/** 1990 in epoch seconds. Smaller numbers count from some start of the file's own. */
export const MIN_EPOCH = 631_152_000;
