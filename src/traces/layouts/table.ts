// The usual layout: a time and a value in each row, perhaps with labels; or a row for each event.
import { countOf, quote } from "../../util/format.ts";
import { isMissing, isNumber, Numbers } from "../numbers.ts";
import type { Reading, Samples } from "../reading.ts";
import { Times } from "../times.ts";
import type { Unit } from "../trace.ts";
import { type Columns, columnsOf, LOAD_NAME, VALUE_REMEDY } from "./columns.ts";
import { DELIMITERS, type Delimiter, eachRow, isComment, type Row } from "./rows.ts";

/** More distinct labels than this are free text, such as URLs, and tell no series apart. */
const MAX_SERIES = 1000;
const DOTTED_DATE = /^\d\d?\.\d\d?\.\d\d/;
const SUMMARY_ROW = /^(grand )?(total|sum|average|mean|min|max|summe|gesamt)\b/i;

interface Gathered {
  /** Indices into the settled times. */
  readonly times: number[];
  readonly values: number[];
  readonly lines: number[];
}

/** The unit that a column's name gives away. A spreadsheet's `cars_total` is no counter, and shows it by falling often. */
export function unitOfName(name: string, values: readonly number[]): Unit {
  if (/^rate$|\bi?rate\(|\/s(ec)?\b/i.test(name)) return "rate";
  if (!/^[\w:]+_total(\{.*\})?$|^\{__name__="[\w:]+_total"/.test(name)) return "count";
  const falls = values.filter((value, index) => value < (values[index - 1] ?? value)).length;
  return falls <= values.length / 10 ? "total" : "count";
}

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
  if (late !== undefined)
    throw reading.error(
      line,
      `${quote(names[late] ?? "")} has values too, so the value column is in doubt; ${VALUE_REMEDY}`,
    );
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

function describe({ names, hasHeader, time, values }: Columns, delimiter: Delimiter, reading: Reading): void {
  const named = (columns: readonly number[]): string =>
    columns.map((column) => (hasHeader ? quote(names[column] ?? "", 40) : `column ${column + 1}`)).join(" and ");
  if (names.length > 1) reading.remark(`${DELIMITERS[delimiter]}-separated`);
  const what =
    values.length === 0
      ? "a row for each event"
      : values.length > 2
        ? `values from ${values.length} columns`
        : `values from ${named(values)}`;
  reading.remark(`${hasHeader ? "" : "no header, "}times from ${named(time)}, ${what}`);
}

export async function readTable(
  text: AsyncIterable<string>,
  delimiter: Delimiter,
  head: readonly Row[],
  reading: Reading,
): Promise<Samples> {
  const { options } = reading;
  const first = columnsOf(head, reading);
  const times = new Times(reading, first.timeForm);
  const numbers = new Numbers(reading);
  const gathered = new Map<string, Gathered>();
  let columns = first;
  let skipped = 0;
  let lastEvent = "";
  let field: string | undefined;

  function seriesOf(label: string): Gathered {
    const key = gathered.has(label) || gathered.size < MAX_SERIES ? label : "";
    const series = gathered.get(key) ?? { times: [], values: [], lines: [] };
    gathered.set(key, series);
    return series;
  }

  await eachRow(text, delimiter, reading, (row) => {
    const { cells, line } = row;
    if (line < first.firstLine) return;
    const timeText = columns.joinTime(columns.time.map((column) => cells[column] ?? ""));
    const time = isComment(row) ? null : times.parse(timeText);
    if (!time) {
      if (!isAside(row, columns)) throw times.notATime(timeText, line);
      columns = rearranged(columns, row);
      if (!isComment(row) && columns.names !== cells) skipped++;
      return;
    }
    checkWidth(row, columns, reading);
    checkBlanks(row, columns, reading);
    const { names, labels, values } = columns;
    if (
      options.series !== undefined &&
      !reading.wants(
        cells.flatMap((cell, column) => (values.includes(column) ? [] : [[names[column] ?? "", cell] as const])),
      )
    )
      return;

    if (values.length === 0) {
      const events = seriesOf("");
      // A log's events come in runs within one second, which keeps the memory to the length of the log's time.
      const moment =
        (options.step ?? 1) < 1
          ? timeText
          : `${Math.floor(time.dayFirst)} ${Math.floor(time.monthFirst)} ${time.offset}`;
      if (moment === lastEvent) {
        events.values.push((events.values.pop() ?? 0) + 1);
        return;
      }
      lastEvent = moment;
      reading.keep();
      events.values.push(1);
      events.times.push(times.add(time, timeText, line, ""));
      return;
    }
    field ??= cells[names.indexOf("_field")];
    const label = labels.map((column) => cells[column]).join(" ");
    const index = times.add(time, timeText, line, label);
    for (const column of values) {
      const series = seriesOf(values.length > 1 ? `${label} ${column}` : label);
      reading.keep();
      numbers.read(cells[column] ?? "", line, series.values);
      series.times.push(index);
      series.lines.push(line);
    }
  });

  describe(first, delimiter, reading);
  if (skipped > 0) reading.remark(`${countOf(skipped, "row")} without a time left out`);
  numbers.settle(
    delimiter,
    head.some(({ cells }) => cells.some((cell) => DOTTED_DATE.test(cell))),
  );
  const settled = times.settle();
  const heading = first.names[first.values[0] ?? -1];
  // InfluxDB calls every value `_value`, and gives its name in another column.
  const name = heading === "_value" && field !== "value" ? (field ?? heading) : heading;
  const isGuess =
    options.unit === undefined && options.column === undefined && name !== undefined && !LOAD_NAME.test(`${heading}`);
  return {
    series: Array.from(gathered, ([label, series]) => ({
      ...series,
      label,
      times: series.times.map((index) => settled[index] ?? Number.NaN),
    })),
    unit:
      name === undefined
        ? "event"
        : numbers.isPerSecond
          ? "rate"
          : unitOfName(name, gathered.values().next().value?.values ?? []),
    isDated: times.isDated,
    doubtfulColumn: isGuess ? name : undefined,
  };
}
