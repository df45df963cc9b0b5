import { createReadStream } from "node:fs";
import { CsvError, parse } from "csv-parse";
import { causeOf, InputError } from "../support/errors.ts";
import { quote } from "../support/format.ts";
import { looksLikeDate, parseTime, parseValue } from "./cells.ts";
import type { Trace } from "./trace.ts";

export interface TraceOptions {
  /** The value column, where there are several. */
  readonly column?: string | undefined;
  /** What a value is. By default, a column named `rate` is per second and any other a count per interval. */
  readonly unit?: "rate" | "count" | undefined;
}

interface Row {
  readonly cells: string[];
  readonly line: number;
}

interface Layout {
  readonly columns: number;
  readonly time: number;
  readonly isTimeNamed: boolean;
  readonly value: number;
  readonly isRate: boolean;
}

/** Far above any real figure, and low enough to keep sums of squares finite. */
const MOST_VALUE = 1e15;
const EXAMPLE = "timestamp,count or timestamp,rate";
const TIME_HINT = "write a time as 2024-03-01T12:00:00Z or in epoch seconds";

async function* rowsOf(file: string): AsyncGenerator<Row> {
  const parser = parse({
    bom: true,
    info: true,
    trim: true,
    relax_column_count: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    max_record_size: 1 << 20,
  });
  const source = createReadStream(file).on("error", (error) => parser.destroy(error));
  try {
    for await (const { record, info } of source.pipe(parser) as AsyncIterable<{
      record: string[];
      info: { lines: number };
    }>) {
      if (record.some(Boolean)) yield { cells: record, line: info.lines };
    }
  } catch (error) {
    if (error instanceof CsvError)
      throw new InputError(`${file}:${error.lines}: not valid CSV: ${quote(error.message)}`);
    throw new InputError(`${file}: cannot read the trace: ${causeOf(error)}`);
  } finally {
    source.destroy();
  }
}

function layoutOf(header: readonly string[], place: string, { column, unit }: TraceOptions): Layout {
  if (!header.slice(1).some(Boolean) || parseTime(header[0] ?? "") !== null) {
    throw new InputError(`${place}: expected a header such as ${EXAMPLE}, found ${quote(header.join(","))}`);
  }
  const names = header.map((name) => name.toLowerCase());
  const named = names.findIndex((name) => /^(time|timestamp|date|datetime|ts|epoch)$/.test(name));
  const time = Math.max(0, named);
  const candidates = header.filter((name, index) => name && index !== time);
  const choices = candidates.map((name) => quote(name)).join(", ");
  if (column === undefined && candidates.length !== 1) {
    throw new InputError(`${place}: cannot tell the value column among ${choices}; name it with --column`);
  }
  const value = names.indexOf((column ?? candidates[0] ?? "").toLowerCase());
  if (value < 0 || value === time)
    throw new InputError(`${place}: no value column ${quote(column ?? "")}; there is ${choices}`);
  return {
    columns: header.length,
    time,
    isTimeNamed: named >= 0,
    value,
    isRate: unit ? unit === "rate" : names[value] === "rate",
  };
}

/** A row number in the first column would pass for epoch seconds, while the real time stands beside it. */
function checkTimeColumn(cells: readonly string[], place: string, { time }: Layout): void {
  const date = cells.find((cell) => parseValue(cell) === null && parseTime(cell) !== null);
  if (date !== undefined && parseValue(cells[time] ?? "") !== null) {
    throw new InputError(
      `${place}: cannot tell whether ${quote(cells[time] ?? "")} or ${quote(date)} is the time; name the time column timestamp`,
    );
  }
}

/** The commonest distance between rows; longer ones are gaps. Of two as common, the shorter. */
function stepOf(times: readonly number[]): number {
  const counts = new Map<number, number>();
  for (let i = 1; i < times.length; i++) {
    const distance = Math.round(((times[i] ?? 0) - (times[i - 1] ?? 0)) * 1000) / 1000;
    counts.set(distance, (counts.get(distance) ?? 0) + 1);
  }
  return [...counts].sort(([a, countA], [b, countB]) => countB - countA || a - b)[0]?.[0] ?? 0;
}

/** Reads a CSV file with a header, and a time and a value in each row. An empty value is a gap. */
export async function readTrace(file: string, options: TraceOptions = {}): Promise<Trace> {
  let layout: Layout | undefined;
  const rowTimes: number[] = [];
  const times: number[] = [];
  const values: number[] = [];
  for await (const { cells, line } of rowsOf(file)) {
    const place = `${file}:${line}`;
    if (!layout) {
      layout = layoutOf(cells, place, options);
      continue;
    }
    if (cells.length < layout.columns || cells.slice(layout.columns).some(Boolean)) {
      throw new InputError(`${place}: the row has ${cells.length} fields but the header has ${layout.columns}`);
    }
    if (!layout.isTimeNamed) checkTimeColumn(cells, place, layout);
    const [timeText = "", valueText = ""] = [cells[layout.time], cells[layout.value]];
    const time = parseTime(timeText);
    if (time === null) {
      throw new InputError(`${place}: ${quote(timeText)} is not a time; ${TIME_HINT}`);
    }
    if (time <= (rowTimes.at(-1) ?? -Infinity)) {
      throw new InputError(
        `${place}: ${quote(timeText)} is not after the previous row; sort the rows and remove repeats`,
      );
    }
    rowTimes.push(time);
    if (valueText === "") continue;
    const value = parseValue(valueText);
    if (value === null) {
      throw new InputError(
        `${place}: ${quote(valueText)} is not a number of zero or more; leave a missing value empty`,
      );
    }
    if (value > MOST_VALUE) {
      throw new InputError(`${place}: ${quote(valueText)} is too large to be a load; leave a missing value empty`);
    }
    times.push(time);
    values.push(value);
  }
  const step = stepOf(rowTimes);
  if (!layout || values.length === 0 || step === 0) {
    throw new InputError(`${file}: a trace needs a header such as ${EXAMPLE}, and at least two rows`);
  }
  if (rowTimes.every(looksLikeDate)) {
    throw new InputError(`${file}: times such as ${rowTimes[0]} look like dates, not epoch seconds; ${TIME_HINT}`);
  }
  const seconds = layout.isRate ? 1 : step;
  return { times: Float64Array.from(times), rates: Float64Array.from(values, (value) => value / seconds), step };
}
