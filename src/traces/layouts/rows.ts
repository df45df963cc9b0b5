// Delimited text as rows of cells, whatever the delimiter.
import { pipeline } from "node:stream/promises";
import { CsvError, type Options, Parser } from "csv-parse";
import { parse as parseAtOnce } from "csv-parse/sync";
import { formatBytes } from "../../util/format.ts";
import { isNumber } from "../numbers.ts";
import type { Reading } from "../reading.ts";
import { parseClock, parseDate, parseNumericTime } from "../times.ts";

export interface Row {
  readonly cells: readonly string[];
  readonly line: number;
}

/** In order of preference. */
export const DELIMITERS = { ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space" } as const;
export type Delimiter = keyof typeof DELIMITERS;

const MAX_ROW_BYTES = 8 << 20;
export const SAMPLED_ROWS = 300;

interface Parsed {
  readonly record: string[];
  readonly info: { readonly lines: number };
}

function optionsFor(delimiter: Delimiter): Options {
  return {
    delimiter,
    trim: delimiter !== " ",
    skip_empty_lines: true,
    relax_quotes: true,
    relax_column_count: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    max_record_size: MAX_ROW_BYTES,
  };
}

/** Hands on each record at once, with its line. The `info` option and a stream of records would double the time. */
class LineParser extends Parser {
  readonly #take: (parsed: Parsed) => void;

  constructor(options: Options, take: (parsed: Parsed) => void) {
    super(options);
    this.#take = take;
  }

  override push(record: string[] | null): boolean {
    if (!record) return super.push(null);
    try {
      if (!this.destroyed) this.#take({ record, info: this.info });
    } catch (error) {
      this.destroy(error as Error);
    }
    return true;
  }
}

function rowOf({ record, info }: Parsed, delimiter: Delimiter): Row | null {
  if (!record.some(Boolean)) return null;
  // Columns that are lined up have several spaces between them.
  return { cells: delimiter === " " ? record.filter(Boolean) : record.map((cell) => cell.trim()), line: info.lines };
}

export function isTimeLike(cell: string): boolean {
  return parseNumericTime(cell) !== null || parseDate(cell) !== null || parseClock(cell) !== null;
}

export function isComment({ cells: [first = ""] }: Row): boolean {
  return /^(#|\/\/|```)/.test(first);
}

function sample(head: string, delimiter: Delimiter): Row[] {
  const options = { ...optionsFor(delimiter), info: true, to: SAMPLED_ROWS, skip_records_with_error: true };
  return (parseAtOnce(head, options) as unknown as Parsed[]).flatMap((parsed) => rowOf(parsed, delimiter) ?? []);
}

/** A row is the more like data the more it has of a time and a number. One like `12,5;7` has both only when split right. */
function likeness({ cells }: Row): number {
  const time = cells.findIndex(isTimeLike);
  if (time < 0) return 0;
  const hasValue = cells.some((cell, index) => index !== time && isNumber(cell));
  return 1 + Number(hasValue) - Number(cells.some((cell) => /[;\t|]/.test(cell))) / 2;
}

/** The delimiter under which the start of a file looks most like a trace, and its first rows. */
export function sniff(head: string): { delimiter: Delimiter; rows: Row[] } {
  const readings = (Object.keys(DELIMITERS) as Delimiter[]).map((delimiter) => {
    const rows = sample(head, delimiter);
    // Spaces also stand inside dates and titles, so they must win clearly.
    return {
      delimiter,
      rows,
      score: rows.reduce((sum, row) => sum + likeness(row), 0) * (delimiter === " " ? 0.6 : 1),
    };
  });
  return readings.reduce((best, one) => (one.score > best.score ? one : best));
}

/** The parser's own limit counts only what is in the cells, so it would let a row of bare delimiters grow for ever. */
async function* withShortLines(text: AsyncIterable<string>, reading: Reading): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of text) {
    const end = 1 + Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r"));
    if (end > 0) yield unfinished + chunk.slice(0, end);
    unfinished = end > 0 ? chunk.slice(end) : unfinished + chunk;
    if (unfinished.length > MAX_ROW_BYTES)
      throw reading.error(undefined, `a row is too long: the limit is ${formatBytes(MAX_ROW_BYTES)}`);
  }
  yield unfinished;
}

/** Calls `take` with each row that is not empty. */
export async function eachRow(
  text: AsyncIterable<string>,
  delimiter: Delimiter,
  reading: Reading,
  take: (row: Row) => void,
): Promise<void> {
  const parser = new LineParser(optionsFor(delimiter), (parsed) => {
    const row = rowOf(parsed, delimiter);
    if (row) take(row);
  });
  try {
    await pipeline(withShortLines(text, reading), parser.resume());
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause =
      error.code === "CSV_MAX_RECORD_SIZE"
        ? "a row is too long, or a quote is never closed"
        : "a quote is out of place or never closed";
    throw reading.error(Number(error.lines), `not valid CSV: ${cause}`);
  }
}
