// Finds the column that holds a table's times, or the columns that hold their parts.
import { quote } from "../../util/format.ts";
import type { Reading } from "../reading.ts";
import { MIN_EPOCH, parseClock, parseCompactDate, parseDate, parseNumericTime } from "../time-text.ts";
import { isTimeLike } from "./rows.ts";
import { BOOKKEEPING, type Sample } from "./sample.ts";

export interface TimeColumns {
  readonly time: readonly number[];
  /** Makes one time of those columns' cells. */
  readonly joinTime: (parts: readonly string[]) => string;
}

/** With a unit or a zone after it, perhaps, but no further word: "Time range" begins a title. */
export const TIME_NAME =
  /^_?(t|ts|time|time ?stamp|date|date[ _/-]?time|ds|epoch|seconds?|minutes?|hours?)([ _](utc|local|m?s)|\s*[([].*)?$/i;
/** Weaker evidence, since `response_time` has it too. */
export const TIME_WORD = /(^|[^a-z])(t|ts|time|timestamp|date|epoch|seconds?|minutes?|hours?)([^a-z]|$)/i;
const MIDNIGHT = /[t ]00?:00(:00(\.0+)?)?$/i;

const whole = ([text = ""]: readonly string[]): string => text;
const clockOf = ([hour = "0", minute = "0"]: readonly string[]): string => `${hour}:${minute.padStart(2, "0")}`;
const dayOf = (date = ""): string => date.replace(MIDNIGHT, "").replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
/** Of a period such as 07:00-07:15. */
const startOf = (clock = ""): string => clock.replace(/\s*[-–]\s*\d\d?:\d\d(:\d\d)?$/, "");

/** Counters often give the day, the hour and the minute a column each. */
function inParts(sample: Sample, date: number | undefined): TimeColumns | null {
  const part = (name: RegExp): number[] =>
    sample.where((column, text) => name.test(text) && sample.isMostly(column, (cell) => /^\d{1,4}$/.test(cell)));
  const hour = part(/^(hour|hr|stunde)$/i);
  const hourAndMinute = hour.length === 1 ? [...hour, ...part(/^min(ute)?$/i)] : [];
  const [clock] = sample.where((column) => sample.isMostly(column, (cell) => parseClock(startOf(cell)) !== null));
  if (date === undefined) {
    const day = [/^year$/i, /^month$/i, /^day$/i].flatMap(part);
    if (day.length !== 3) return null;
    return {
      time: [...day, ...(clock === undefined ? hourAndMinute : [clock])],
      joinTime: (parts) =>
        `${parts.slice(0, 3).join("-")} ${clock === undefined ? clockOf(parts.slice(3)) : startOf(parts[3])}`,
    };
  }
  if (sample.cells(date).some((cell) => dayOf(cell).includes(":"))) return null;
  if (clock !== undefined) return { time: [date, clock], joinTime: ([day, time]) => `${dayOf(day)} ${startOf(time)}` };
  if (hourAndMinute.length === 0) return null;
  return { time: [date, ...hourAndMinute], joinTime: ([day, ...rest]) => `${dayOf(day)} ${clockOf(rest)}` };
}

export function timeColumnsOf(sample: Sample, reading: Reading): TimeColumns {
  const { timeColumn } = reading.options;
  const having = (test: (cell: string) => unknown): number[] =>
    sample.where((column, name) => (name === "" || !BOOKKEEPING.test(name)) && sample.isMostly(column, test));
  const called = (name: RegExp, columns: readonly number[]): number[] =>
    columns.filter((column) => name.test(sample.names[column] ?? ""));
  const dates = having(parseDate);
  const days = [
    ...called(TIME_WORD, dates),
    ...dates,
    ...having((cell) => cell.length === 8 && parseCompactDate(cell)),
  ];
  const stated = timeColumn === undefined ? undefined : sample.named(timeColumn, "--time-column");
  const parts = stated === undefined || days.includes(stated) ? inParts(sample, stated ?? days[0]) : null;
  if (parts) return parts;

  const numbers = sample.where((column) => sample.isMostly(column, (cell) => parseNumericTime(cell) !== null));
  const epochs = having((cell) => (parseNumericTime(cell) ?? 0) >= MIN_EPOCH);
  // Where several will do, as with the start and the end of an interval, the first is taken and the summary names it.
  const [evident] = [
    stated ?? [],
    called(TIME_WORD, dates),
    dates,
    called(TIME_WORD, epochs),
    having((cell) => parseClock(cell) !== null),
    called(TIME_NAME, numbers),
    epochs,
  ].flat();
  if (evident !== undefined) return { time: [evident], joinTime: whole };

  // Times in an unknown form must not leave the values to be taken for times.
  const isUnknownTime = (cell: string): boolean =>
    /\d:\d\d|\d\d[-/.]\d\d?[-/. ]\d|^\d{4}-\w?\d\d?$/.test(cell) && !isTimeLike(cell);
  const [unknown] = having((cell) => isUnknownTime(cell) && !/^\d+(\.\d+){3}$/.test(cell));
  const [time] = [...called(TIME_WORD, numbers), ...(unknown === undefined ? numbers : [])];
  if (time !== undefined) return { time: [time], joinTime: whole };
  if (unknown === undefined)
    throw sample.ambiguity(
      "time",
      sample.where(() => true),
      "name it with --time-column",
    );
  throw reading.error(
    sample.firstLine,
    `${quote(sample.cells(unknown)[0] ?? "")} is not a time in a known form; write it as 2024-03-01T12:00:00Z or in epoch seconds, or name another column with --time-column`,
  );
}
