// Works out from a table's first rows where its data begins and what each column is.

import { quote } from "../../util/format.ts";
import {
  addUp,
  isAnonymous,
  isIdentifier,
  isMeasure,
  isTotal,
  loadsAmong,
  mayBeLoad,
  namesLoad,
  secondsOfRate,
} from "../names.ts";
import { isMissing, isNumber } from "../numbers.ts";
import { isNamed, listOf, type Reading } from "../reading.ts";
import { type TimeForm, timeFormOf } from "../time-column.ts";
import { MIN_EPOCH, parseClock, parseCompactClock, parseCompactDate, parseDate, parseNumericTime } from "../times.ts";
import { type Export, exportOf } from "./exports.ts";
import { isComment, isTimeLike, type Row } from "./rows.ts";

/** Row numbers, and what InfluxDB adds to every row. */
const BOOKKEEPING = /^(|#|id|index|row|no\.?|unnamed: 0|result|table|_start|_stop)$/i;

const indicesOf = (width: number): number[] => Array.from({ length: width }, (_, index) => index);

/** A table's first rows of data, column by column. */
class Sample {
  readonly #reading: Reading;
  readonly #data: readonly Row[];
  readonly names: readonly string[];
  readonly hasHeader: boolean;

  constructor(reading: Reading, data: readonly Row[], header: readonly string[] | undefined, width: number) {
    this.#reading = reading;
    this.#data = data;
    this.hasHeader = header !== undefined;
    this.names = header ?? indicesOf(width).map((index) => `${index + 1}`);
  }

  get firstLine(): number | undefined {
    return this.#data[0]?.line;
  }

  cells(column: number): string[] {
    return this.#data.map(({ cells }) => cells[column] ?? "");
  }

  /** Whether most of a column's cells that are not missing pass, so that one bad cell is reported and changes no role. */
  isMostly(column: number, test: (cell: string) => unknown): boolean {
    const cells = this.cells(column).filter((cell) => !isMissing(cell));
    return cells.length > 0 && 2 * cells.filter(test).length >= cells.length;
  }

  where(test: (column: number, name: string) => boolean): number[] {
    return indicesOf(this.names.length).filter((column) => test(column, this.names[column] ?? ""));
  }

  /** The column that a flag names, by name or by number. */
  named(wanted: string, flag: string): number {
    const [column] = [
      this.where((_, name) => name === wanted),
      this.where((_, name) => isNamed(name.toLowerCase(), wanted.toLowerCase())),
      this.where((index) => `${index + 1}` === wanted),
    ].flat();
    if (column === undefined)
      throw this.#reading.error(undefined, `${flag} names no column; there is ${listOf(this.names.filter(Boolean))}`);
    return column;
  }

  ambiguity(what: string, columns: readonly number[], remedy: string): Error {
    const names = listOf(columns.map((column) => this.names[column] ?? ""));
    return this.#reading.error(this.firstLine, `cannot tell the ${what} column among ${names}; ${remedy}`);
  }
}

interface TimeColumns {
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
/** Of a period such as 07:00-07:15. A time such as 715 gains its colon. */
const startOf = (clock = ""): string =>
  /^\d+$/.test(clock)
    ? clock.padStart(4, "0").replace(/\d\d$/, ":$&")
    : clock.replace(/\s*[-–]\s*\d\d?:\d\d(:\d\d)?$/, "");

/** Counters often give the day, the hour and the minute a column each. */
function inParts(sample: Sample, date: number | undefined): TimeColumns | null {
  const part = (name: RegExp): number[] =>
    sample.where((column, text) => name.test(text) && sample.isMostly(column, (cell) => /^\d{1,4}$/.test(cell)));
  const hour = part(/^(hour|hr|stunde)$/i);
  const hourAndMinute = hour.length === 1 ? [...hour, ...part(/^min(ute)?$/i)] : [];
  const isCompact = (column: number, name: string): boolean =>
    /^(time|hour|hhmm|zeit|uhrzeit)$/i.test(name) &&
    sample.cells(column).every((cell) => parseCompactClock(cell, 4) !== null) &&
    sample.cells(column).some((cell) => cell.length > 2);
  const [clock] = sample.where(
    (column, name) =>
      isCompact(column, name) ||
      sample.isMostly(column, (cell) => cell.includes(":") && parseClock(startOf(cell)) !== null),
  );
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

/** Whether nearly every move is in one direction. */
function isOrdered(cells: readonly string[]): boolean {
  const numbers = cells.flatMap((cell) => parseNumericTime(cell) ?? []);
  const moves = numbers.map((number, index) => Math.sign(number - (numbers[index - 1] ?? number))).filter(Boolean);
  return Math.abs(moves.reduce((sum, move) => sum + move, 0)) >= moves.length / 2;
}

/** A physicist's `t/s` is a time in seconds. */
const isRate = (name: string): boolean => secondsOfRate(name) !== undefined && !/^(t|time) ?\//i.test(name);

function timeColumnsOf(sample: Sample, reading: Reading): TimeColumns {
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

  const numbers = sample.where(
    (column, name) => !isRate(name) && sample.isMostly(column, (cell) => parseNumericTime(cell) !== null),
  );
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
  // Nor must a table of results, which has no times, give up some other column for them.
  const ordered = numbers.filter((column) => !sample.hasHeader || isOrdered(sample.cells(column)));
  const [time] = [
    ...called(TIME_WORD, numbers).filter((column) => !isMeasure(sample.names[column] ?? "")),
    ...called(TIME_WORD, ordered),
    ...(unknown === undefined ? ordered : []),
  ];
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

export interface Columns extends TimeColumns {
  /** From the header, or else "1", "2" and so on. */
  readonly names: readonly string[];
  readonly hasHeader: boolean;
  readonly firstLine: number;
  readonly timeForm: TimeForm;
  /** Empty if each row is an event. */
  readonly values: readonly number[];
  /** Empty so far. A number in one of them would put the choice of `values` in doubt. */
  readonly blanks: readonly number[];
  readonly labels: readonly number[];
  /** What a row of units, under the header, says of each column. */
  readonly units: readonly string[];
  /** The program that wrote the file, where that decides how it is read. */
  readonly program: Export | null;
}

const VALUE_NAME = /^_?(count|rate|values?|requests)$/i;
const END_NAME = /^(end|stop|to|until)([ _]?time)?$/i;

/** Offers only what could give the load. */
export function valueRemedy(names: readonly string[], mayBeEvents: boolean): string {
  const sum = addUp(names) ? ["add them up with --sum"] : [];
  const events = mayBeEvents ? ["give --unit event if each row is one request"] : [];
  return ["name it with --column", ...sum, ...events].join(", or ");
}

function commonest(values: readonly number[]): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, countA], [b, countB]) => countB - countA || a - b)[0]?.[0] ?? 0;
}

/** Series may be named by numbers, as in `Time,200,404`, but a note such as `Date,2024-03-01` is no header. */
function canBeHeader({ cells }: Row): boolean {
  const [first = "", ...rest] = cells;
  return (
    !cells.some(isTimeLike) || (TIME_NAME.test(first) && rest.every((cell) => !isTimeLike(cell) || /^\d+$/.test(cell)))
  );
}

/** Of the rows above the data, the last that names a time, or else the last with the most words: not a row of units. */
function headerOf(above: readonly Row[], width: number): readonly string[] | undefined {
  const plain = above.filter((row) => row.cells.length >= Math.min(2, width) && canBeHeader(row));
  const uncommented = plain.map(({ cells: [first = "", ...rest] }) => [first.replace(/^#\s*(?=\S)/, ""), ...rest]);
  const named = uncommented.findLast((cells) => cells.some((cell) => TIME_NAME.test(cell)));
  // A title that a spreadsheet has padded with separators has words in its first cell only.
  const isWide = (row: Row): boolean => row.cells.length >= width && (width === 1 || row.cells.slice(1).some(Boolean));
  const words = ({ cells }: Row): number => cells.filter((cell) => /\p{L}/u.test(cell)).length;
  return (
    named ??
    plain
      .filter((row) => isWide(row) && !isComment(row))
      .sort((a, b) => words(a) - words(b))
      .at(-1)?.cells
  );
}

/** Whether most rows follow at one distance, as readings do and events do not. */
function areEvenlySpaced(sample: Sample, time: readonly number[]): boolean {
  const seconds = sample.cells(time.at(-1) ?? 0).map((cell) => {
    const date = parseDate(cell);
    return date ? date.seconds + (date.day.midnights["day-first"] || 0) : (parseClock(cell) ?? Number(cell));
  });
  const moves = seconds.slice(1).map((time, before) => time - (seconds[before] ?? 0));
  const usual = commonest(moves);
  return usual !== 0 && 2 * moves.filter((move) => move === usual).length > moves.length;
}

function valueColumnsOf(
  sample: Sample,
  time: readonly number[],
  { options }: Reading,
): Pick<Columns, "values" | "blanks"> {
  const only = (values: readonly number[]) => ({ values, blanks: [] });
  if (options.unit === "event") return only([]);
  if (options.column !== undefined) {
    const column = sample.named(options.column, "--column");
    if (time.includes(column)) throw sample.ambiguity("value", time, "--column names the time");
    return only([column]);
  }
  const nameOf = (column: number): string => sample.names[column] ?? "";
  const isCalled = (test: (name: string) => boolean) => (column: number) => test(nameOf(column));
  const others = sample.where(
    (column, name) =>
      !time.includes(column) &&
      (!BOOKKEEPING.test(name) || (name === "" && column > 0)) &&
      !(END_NAME.test(name) && sample.isMostly(column, isTimeLike)),
  );
  // A detector that was down at the start of a file, or a replica that began later, has only missing values there.
  const isNumeric = (column: number): boolean =>
    sample.isMostly(column, isNumber) || sample.cells(column).every((cell) => cell !== "" && isMissing(cell));
  const numeric = others.filter(isNumeric);
  const named = others.filter(isCalled((name) => VALUE_NAME.test(name)));
  const rivals = numeric.filter((column) => !named.includes(column) && namesLoad(nameOf(column)));
  if (named.length === 1 && rivals.length === 0) return only(named);
  const blanks = others.filter((column) => !isNumeric(column) && sample.cells(column).every(isMissing));
  const isProperty = isCalled((name) => isIdentifier(name) || isMeasure(name));
  const isLog = numeric.every(isProperty) && (others.length > 1 || numeric.every(isCalled(isIdentifier)));
  if (numeric.length > 0 && isLog && options.unit === undefined && !options.sum) return only([]);

  const loads = loadsAmong(numeric.map(nameOf), options.sum);
  const found = numeric.filter(isCalled((name) => loads.includes(name)));
  if (options.sum) {
    const parts = [...found, ...blanks].filter((column) => !isTotal(nameOf(column)));
    return only(parts.length > 1 ? parts : found);
  }
  const values =
    found.length > 0
      ? found
      : blanks.length === others.length
        ? blanks.slice(0, 1)
        : blanks.filter(isCalled(mayBeLoad));
  if (values.length <= 1) {
    const isRival = (column: number): boolean =>
      !values.includes(column) && loadsAmong([...values, column].map(nameOf)).includes(nameOf(column));
    return { values, blanks: blanks.filter(isRival) };
  }
  const likely = values.filter(isCalled((name) => mayBeLoad(name) && !isMeasure(name)));
  const remedy = valueRemedy(values.map(nameOf), likely.length === 0 && !areEvenlySpaced(sample, time));
  throw sample.ambiguity("value", [...new Set([...likely, ...values])], remedy);
}

/** Columns of text, and of numbers that tell apart rows of one time, as a detector's does. */
function labelColumnsOf(sample: Sample, time: readonly number[], values: readonly number[]): number[] {
  const keys = time.map((column) => sample.cells(column)).reduce((a, b) => a.map((cell, row) => `${cell} ${b[row]}`));
  const tellsApart = (column: number): boolean => {
    const cells = sample.cells(column);
    // One that is constant so far may change further down, where the next detector's rows begin.
    if (new Set(cells).size === 1) return true;
    return (
      new Set(cells).size <= cells.length / 2 &&
      new Set(cells.map((cell, row) => `${keys[row]} ${cell}`)).size > new Set(keys).size
    );
  };
  const isText = (column: number): boolean => sample.isMostly(column, (cell) => !isNumber(cell) && !isTimeLike(cell));
  return sample.where(
    (column, name) =>
      ![...time, ...values].includes(column) && !BOOKKEEPING.test(name) && (isText(column) || tellsApart(column)),
  );
}

function columnsIn(sample: Sample, units: readonly string[], reading: Reading): Columns {
  const { names, hasHeader, firstLine = 0 } = sample;
  const program = exportOf(names, (column) => sample.cells(column), reading);
  const { time, joinTime } = program ? { time: [program.time], joinTime: whole } : timeColumnsOf(sample, reading);
  const { values, blanks } = program ? { values: program.values, blanks: [] } : valueColumnsOf(sample, time, reading);
  const labels = program?.labels ?? labelColumnsOf(sample, time, values);
  const [column = 0] = time;
  const parts = time.map((part) => sample.cells(part));
  const texts = sample.cells(column).map((_, row) => joinTime(parts.map((cells) => cells[row] ?? "")));
  const timeForm = timeFormOf(names[column] ?? "", texts.filter(isTimeLike), reading, firstLine);
  return { names, hasHeader, firstLine, time, joinTime, timeForm, values, blanks, labels, units, program };
}

/** Of rows whose names are known, as those of JSON are. */
export function columnsUnder(names: readonly string[], rows: readonly Row[], reading: Reading): Columns {
  return columnsIn(new Sample(reading, rows, names, names.length), [], reading);
}

/** A column's unit is in the row under the header. If its heading says nothing, a title such as "Requests/s" will do. */
function unitsOf(above: readonly Row[], header: readonly string[]): string[] {
  const titles = above.flatMap(({ cells: [first = "", ...rest] }) => (rest.some(Boolean) ? [] : first));
  const title = titles.findLast((text) => secondsOfRate(text) && namesLoad(text)) ?? "";
  const last = above.at(-1)?.cells ?? [];
  return indicesOf(Math.max(2, header.length, last.length)).map((column) => {
    const cell = last[column] ?? "";
    if (column > 0 && secondsOfRate(cell)) return cell;
    return isAnonymous(header[column] ?? "") ? title : "";
  });
}

export function columnsOf(rows: readonly Row[], reading: Reading): Columns {
  const timed = rows.filter((row) => !isComment(row) && row.cells.some(isTimeLike));
  if (timed.length === 0) {
    throw reading.error(
      rows[1]?.line,
      "found no row with a time; a trace has rows such as 2024-03-01T12:00:00Z,42, or bare values",
    );
  }
  const width = commonest(timed.map(({ cells }) => cells.length));
  // A note above the table, such as `Exported,2024-03-01`, has a time too, but not where the data has it.
  const timeAt = ({ cells }: Row): number => cells.findIndex(isTimeLike);
  const usual = commonest(timed.map(timeAt));
  const named = rows.findIndex(
    ({ cells }) => cells.length >= width && cells.some((cell) => TIME_NAME.test(cell)) && !cells.some(isTimeLike),
  );
  const data = timed.filter((row) => row.line > (rows[named]?.line ?? 0) && (timeAt(row) === usual || named >= 0));
  const firstLine = data[0]?.line ?? timed[0]?.line ?? 0;
  const above = rows.filter(({ line }) => line < firstLine);
  const header = headerOf(above, width);
  const units = unitsOf(above, header ?? []);
  const sample = new Sample(reading, data.length > 0 ? data : timed, header, width);
  return columnsIn(sample, units, reading);
}
