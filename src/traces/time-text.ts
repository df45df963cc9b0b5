// The ways in which a moment is written.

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

function midnight(year: number, month: number, day: number): number {
  const time = Date.UTC(year < 100 ? year + (year < 70 ? 2000 : 1900) : year, month - 1, day);
  // Date.UTC takes 30 February for a day in March.
  return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || new Date(time).getUTCDate() === day)
    ? time / 1000
    : Number.NaN;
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
