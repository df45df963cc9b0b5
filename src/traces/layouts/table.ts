// The usual layout: a time and a value in each row, perhaps with labels; or a row for each event.
import { countOf, quote } from "../../util/format.ts";
import { isAnonymous, isTotal, mayBeLoad, namesValues, PER_SECOND, unitOfName } from "../names.ts";
import { isMissing, isNumber, Numbers } from "../numbers.ts";
import { MAX_SERIES, type Reading, type Samples, type Series } from "../reading.ts";
import { Times } from "../time-column.ts";
import { type Columns, columnsOf, valueRemedy } from "./columns.ts";
import { DELIMITERS, type Delimiter, eachRow, isComment, type Row } from "./rows.ts";

const DOTTED_DATE = /^\d\d?\.\d\d?\.\d\d/;
const SUMMARY_ROW = /^(grand )?(total|sum|average|mean|min|max|summe|gesamt)\b/i;

/** A comment, a repeated header, a row of totals or a closing remark. Anything else without a time is a fault. */
function isAside(row: Row, { time, values }: Columns): boolean {
  const [text = ""] = time.map((column) => row.cells[column] ?? "");
  if (isComment(row) || row.cells.some((cell) => SUMMARY_ROW.test(cell))) return true;
  return !/\d/.test(text) && !values.some((column) => isNumber(row.cells[column] ?? ""));
}

function checkWidth({ cells, line }: Row, { names, time, values }: Columns, reading: Reading): void {
  const isShort = cells.length <= Math.max(...time, ...values);
  if (!isShort && (values.length === 0 || cells.slice(names.length).every(isMissing))) return;
  const hint = isShort ? "" : "; a number with a decimal comma needs quotes, or another separator between the fields";
  throw reading.error(line, `the row has ${countOf(cells.length, "field")} but the table has ${names.length}${hint}`);
}

function checkBlanks({ cells, line }: Row, { names, values, blanks }: Columns, reading: Reading): void {
  if (values.length === 0) return;
  const late = blanks.find((column) => !isMissing(cells[column] ?? "") && isNumber(cells[column] ?? ""));
  if (late === undefined) return;
  const remedy = valueRemedy(
    [...values, late].map((column) => names[column] ?? ""),
    false,
  );
  throw reading.error(line, `${quote(names[late] ?? "")} has values too, so the value column is in doubt; ${remedy}`);
}

/** InfluxDB repeats the header for each table, with other tags and so perhaps with the columns in other places. */
function rearranged(columns: Columns, { cells }: Row): Columns {
  const moved = (indices: readonly number[]): number[] =>
    indices.map((index) => cells.indexOf(columns.names[index] ?? ""));
  const [time, values] = [moved(columns.time), moved(columns.values)];
  if (!columns.hasHeader || [...time, ...values].includes(-1)) return columns;
  const labels = cells.flatMap((name, index) =>
    columns.names.includes(name) && !moved(columns.labels).includes(index) ? [] : [index],
  );
  return { ...columns, names: cells, time, values, labels, blanks: moved(columns.blanks) };
}

function describe({ names, hasHeader, time, values, program }: Columns, reading: Reading): void {
  const named = (columns: readonly number[]): string =>
    columns.map((column) => (hasHeader ? quote(names[column] ?? "", 40) : `column ${column + 1}`)).join(" and ");
  const what =
    values.length === 0
      ? "a row for each event"
      : values.length > 2
        ? `values from ${values.length} columns`
        : `values from ${named(values)}`;
  if (program) reading.remark(program.description);
  reading.remark(`${hasHeader ? "" : "no header, "}times from ${named(time)}, ${what}`);
}

/** What a row's cells say of the values in one of its columns. */
function seriesIn(cells: readonly string[], column: number, label: string, columns: Columns): Series {
  const { names, labels, units, program } = columns;
  const heading = names[column] ?? "";
  const cellsUnder = (test: (name: string) => boolean): string =>
    cells.filter((cell, index) => test(names[index] ?? "") && cell !== "value").join(" ");
  const name = (isAnonymous(heading) && cellsUnder(namesValues)) || heading;
  const stated = [units[column] ?? "", cellsUnder((other) => /(^|\.)units?$/i.test(other)), name];
  return {
    label: label || heading,
    name,
    unit: program?.unit ?? stated.map(unitOfName).find(Boolean) ?? null,
    isTotal: labels.some((index) => isTotal(cells[index] ?? "")),
  };
}

/** Takes a table's rows one by one, whether they come from CSV or from JSON. */
export class Table {
  readonly #reading: Reading;
  readonly #first: Columns;
  readonly #times: Times;
  readonly #numbers: Numbers;
  readonly #series: Series[] = [];
  readonly #numberOf = new Map<string, number>();
  #columns: Columns;
  #skipped = 0;
  #bestRank = Infinity;

  constructor(columns: Columns, reading: Reading) {
    this.#reading = reading;
    this.#first = columns;
    this.#columns = columns;
    this.#times = new Times(reading, columns.timeForm);
    this.#numbers = new Numbers(reading);
  }

  take(row: Row): void {
    const [columns, reading] = [this.#columns, this.#reading];
    const { cells, line } = row;
    if (line < columns.firstLine) return;
    const { count, rank } = columns.program?.weigh(cells) ?? { count: 1, rank: 0 };
    if (rank > this.#bestRank || rank === Infinity) return;
    const timeText = columns.joinTime(columns.time.map((column) => cells[column] ?? ""));
    const time = isComment(row) ? null : this.#times.read(timeText, line);
    if (time === null) {
      if (!isAside(row, columns)) throw this.#times.notATime(timeText, line);
      this.#columns = rearranged(columns, row);
      if (!isComment(row) && this.#columns.names !== cells) this.#skipped++;
      return;
    }
    checkWidth(row, columns, reading);
    checkBlanks(row, columns, reading);
    const { names, labels, values } = columns;
    const label = labels.flatMap((column) => cells[column] || []).join(" ");
    const pairs = (): (readonly [string, string])[] =>
      cells.flatMap((cell, column) => (values.includes(column) ? [] : [[names[column] ?? "", cell] as const]));
    if (reading.options.series !== undefined && !reading.wants(pairs(), label)) return;
    this.#bestRank = rank;
    if (values.length === 0) this.#takeEvents(time, count, rank);
    for (const column of values) {
      const key = values.length > 1 ? `${label} ${column}` : label;
      const series = this.#numberOf.get(key) ?? this.#add(key, { ...seriesIn(cells, column, label, columns), rank });
      reading.keep(time, this.#numbers.read(cells[column] ?? "", line), line, series);
    }
  }

  /** `Numbers.settle` says what the arguments are for. */
  finish(delimiter?: string, hasDottedDates?: boolean): Samples {
    const reading = this.#reading;
    const { names, values, program } = this.#first;
    describe(this.#first, reading);
    if (this.#skipped > 0) reading.remark(`${countOf(this.#skipped, "row")} without a time left out`);
    this.#numbers.settle(reading.points.values, delimiter, hasDottedDates);
    this.#times.settle();
    const { isPerSecond } = this.#numbers;
    const series = this.#series.map((one) => (isPerSecond ? { ...one, unit: PER_SECOND } : one));
    const heading = names[values[0] ?? -1];
    const { unit, column } = reading.options;
    const isStated = unit !== undefined || column !== undefined || program || series.some((one) => one.unit);
    return {
      series,
      events: heading === undefined ? (program ? "known" : "supposed") : undefined,
      isDated: this.#times.isDated,
      doubtfulColumn: isStated || mayBeLoad(heading ?? "") ? undefined : heading,
    };
  }

  /** A log's events come in runs within one second, which keeps the memory to the length of the log's time. */
  #takeEvents(time: number, count: number, rank: number): void {
    const reading = this.#reading;
    const { times, values, series, length } = reading.points;
    const number = this.#numberOf.get(`${rank}`) ?? this.#add(`${rank}`, { label: "", name: "", unit: null, rank });
    const last = times[length - 1] ?? Number.NaN;
    const isSame = Number.isInteger(reading.options.step ?? 1) ? Math.floor(last) === Math.floor(time) : last === time;
    if (isSame && series[length - 1] === number) values[length - 1] = (values[length - 1] ?? 0) + count;
    else reading.keep(time, count, 0, number);
  }

  /** Labels beyond the limit are free text, such as URLs, and tell no series apart. */
  #add(key: string, series: Series): number {
    if (this.#series.length >= MAX_SERIES) return MAX_SERIES - 1;
    this.#numberOf.set(key, this.#series.length);
    return this.#series.push(series) - 1;
  }
}

export async function readTable(
  text: AsyncIterable<string>,
  delimiter: Delimiter,
  head: readonly Row[],
  reading: Reading,
): Promise<Samples> {
  const columns = columnsOf(head, reading);
  const table = new Table(columns, reading);
  await eachRow(text, delimiter, reading, (row) => table.take(row));
  if (columns.names.length > 1) reading.remark(`${DELIMITERS[delimiter]}-separated`);
  return table.finish(
    delimiter,
    head.some(({ cells }) => cells.some((cell) => DOTTED_DATE.test(cell))),
  );
}
