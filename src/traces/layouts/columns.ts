// Works out from a table's first rows where its data begins and what each column is.
import { isMissing, isNumber } from "../numbers.ts";
import { listOf, type Reading } from "../reading.ts";
import { LEAST_EPOCH, parseClock, parseDate, parseNumericTime } from "../time-text.ts";
import { type TimeForm, timeFormOf } from "../times.ts";
import { isComment, isTimeLike, type Row } from "./rows.ts";

export interface Columns {
  /** From the header, or else "1", "2" and so on. */
  readonly names: readonly string[];
  readonly hasHeader: boolean;
  readonly firstLine: number;
  /** One column, or a date and a time of day. */
  readonly time: readonly number[];
  readonly timeForm: TimeForm;
  /** Empty if each row is an event. */
  readonly values: readonly number[];
  readonly labels: readonly number[];
}

const TIME_NAME = /^_?(t|ts|time|timestamp|date|datetime|date[ _/-]time|ds|epoch|seconds?|minutes?|hours?)\b/i;
const VALUE_NAME = /^_?(count|rate|value|requests)$/i;
/** Row numbers, and what InfluxDB adds to every row. */
const BOOKKEEPING = /^(|#|id|index|row|no\.?|unnamed: 0|result|table|_start|_stop)$/i;

const indicesOf = (width: number): number[] => Array.from({ length: width }, (_, index) => index);

function commonest(values: readonly number[]): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, countA], [b, countB]) => countB - countA || a - b)[0]?.[0] ?? 0;
}

/** Of the rows above the data, the last that names a time, or else the last with the most words: not a row of units. */
function headerOf(above: readonly Row[], width: number): readonly string[] | undefined {
  const plain = above.filter(({ cells }) => cells.length >= Math.min(2, width) && !cells.some(isTimeLike));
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

class Table {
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
      this.where((_, name) => name.toLowerCase() === wanted.toLowerCase()),
      this.where((index) => `${index + 1}` === wanted),
    ].flat();
    if (column === undefined)
      throw this.#reading.error(undefined, `${flag} names no column; there is ${listOf(this.names.filter(Boolean))}`);
    return column;
  }

  ambiguity(what: string, columns: readonly number[], remedy: string): Error {
    const names = listOf(columns.map((column) => this.names[column] ?? ""));
    return this.#reading.error(this.#data[0]?.line, `cannot tell the ${what} column among ${names}; ${remedy}`);
  }
}

function timeColumnsOf(table: Table, { options }: Reading): number[] {
  const isUsed = (name: string): boolean => !BOOKKEEPING.test(name) || name === "";
  const dates = table.where((column, name) => isUsed(name) && table.isMostly(column, parseDate));
  const clocks = table.where((column) => table.isMostly(column, (cell) => parseClock(cell) !== null));
  const numbers = table.where((column) => table.isMostly(column, (cell) => parseNumericTime(cell) !== null));
  const isNamed = (column: number): boolean => TIME_NAME.test(table.names[column] ?? "");
  const epochs = numbers.filter((column) =>
    table.isMostly(column, (cell) => (parseNumericTime(cell) ?? 0) >= LEAST_EPOCH),
  );
  const candidates = [
    dates.filter(isNamed),
    dates,
    epochs.filter(isNamed),
    clocks,
    numbers.filter(isNamed),
    epochs,
    numbers,
  ];
  // Where several will do, as with the start and the end of an interval, the first is taken and the summary names it.
  const [time] =
    options.timeColumn === undefined ? candidates.flat() : [table.named(options.timeColumn, "--time-column")];
  if (time === undefined)
    throw table.ambiguity(
      "time",
      table.where(() => true),
      "name it with --time-column",
    );
  const lacksClock = dates.includes(time) && !table.cells(time).some((cell) => cell.includes(":"));
  return lacksClock ? [time, ...clocks.slice(0, 1)] : [time];
}

function valueColumnsOf(table: Table, time: readonly number[], { options }: Reading): number[] {
  if (options.unit === "event") return [];
  if (options.column !== undefined) {
    const column = table.named(options.column, "--column");
    if (time.includes(column)) throw table.ambiguity("value", time, "--column names the time");
    return [column];
  }
  const others = table.where(
    (column, name) => !time.includes(column) && (!BOOKKEEPING.test(name) || (name === "" && column > 0)),
  );
  // A detector that was down at the start of a file has only missing values there.
  const isNumeric = (column: number): boolean =>
    table.isMostly(column, isNumber) || table.cells(column).every((cell) => cell !== "" && isMissing(cell));
  const numeric = others.filter(isNumeric);
  const named = others.filter((column) => VALUE_NAME.test(table.names[column] ?? ""));
  if (named.length === 1) return named;
  if (numeric.length <= 1 || options.sum) return numeric;
  throw table.ambiguity(
    "value",
    numeric,
    "name it with --column, add them up with --sum, or count the rows with --unit event",
  );
}

/** Columns of text, and of numbers that tell apart rows of one time, as a detector's does. */
function labelColumnsOf(table: Table, time: readonly number[], values: readonly number[]): number[] {
  const keys = time.map((column) => table.cells(column)).reduce((a, b) => a.map((cell, row) => `${cell} ${b[row]}`));
  const isIdentifier = (column: number): boolean => {
    const cells = table.cells(column);
    return (
      new Set(cells).size <= cells.length / 2 &&
      new Set(cells.map((cell, row) => `${keys[row]} ${cell}`)).size > new Set(keys).size
    );
  };
  const isText = (column: number): boolean => table.isMostly(column, (cell) => !isNumber(cell) && !isTimeLike(cell));
  return table.where(
    (column, name) =>
      ![...time, ...values].includes(column) && !BOOKKEEPING.test(name) && (isText(column) || isIdentifier(column)),
  );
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
  const table = new Table(reading, data.length > 0 ? data : timed, headerOf(above, width), width);

  const time = timeColumnsOf(table, reading);
  const values = valueColumnsOf(table, time, reading);
  const labels = labelColumnsOf(table, time, values);
  const [column = 0] = time;
  const timeForm = timeFormOf(table.names[column] ?? "", table.cells(column).filter(isTimeLike));
  return { names: table.names, hasHeader: table.hasHeader, firstLine, time, timeForm, values, labels };
}
