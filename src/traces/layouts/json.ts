// JSON: one value, a list of objects, or one value after another. Only one of them is in memory at a time.
import { formatBytes } from "../../util/format.ts";
import type { Reading, Samples } from "../reading.ts";
import { columnsUnder } from "./columns.ts";
import { isRangeResult, RangeResults } from "./prometheus.ts";
import { type Fields, holdsSeries, rowsIn } from "./records.ts";
import { isTimeLike, SAMPLED_ROWS } from "./rows.ts";
import { Table } from "./table.ts";

const MAX_CHARACTERS = 64 << 20;
const MAX_DEPTH = 64;
const MAX_NAMES = 1000;

interface Reader {
  take(json: unknown, line: number): void;
  finish(): Samples;
}

/** Calls `take` with each outermost object or list. With `isList`, the brackets of a list of them are passed over. */
async function eachValue(
  text: AsyncIterable<string>,
  isList: boolean,
  reading: Reading,
  take: Reader["take"],
): Promise<void> {
  let [line, firstLine, depth, lists] = [1, 1, 0, 0];
  let [isInText, isEscaped, begun] = [false, false, ""];
  function parse(json: string): unknown {
    try {
      return JSON.parse(json);
    } catch {
      throw reading.error(firstLine, "the value that begins here is not valid JSON");
    }
  }
  for await (const chunk of text) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk[at] ?? "";
      if (character === "\n") line++;
      if (isInText) {
        isInText = isEscaped || character !== '"';
        isEscaped = !isEscaped && character === "\\";
      } else if (depth === 0 && isList && (character === "[" || character === "]")) {
        lists += character === "[" ? 1 : -1;
      } else if (character === "{" || character === "[") {
        if (depth++ === 0) [from, firstLine] = [at, line];
        if (depth > MAX_DEPTH) throw reading.error(line, `nested more than ${MAX_DEPTH} deep`);
      } else if (depth === 0) {
        if (!/[\s,\ufeff]/.test(character)) throw reading.error(line, "not valid JSON: expected an object or a list");
      } else if (character === '"') isInText = true;
      else if ((character === "}" || character === "]") && --depth === 0) {
        take(parse(begun + chunk.slice(from, at + 1)), firstLine);
        begun = "";
      }
    }
    if (depth > 0) begun += chunk.slice(from);
    if (begun.length > MAX_CHARACTERS)
      throw reading.error(
        firstLine,
        `one JSON value is over ${formatBytes(MAX_CHARACTERS)}; export the sum of the series, an object for each row, or CSV`,
      );
  }
  if (depth > 0 || lists !== 0)
    throw reading.error(depth > 0 ? firstLine : line, "not valid JSON: it is cut short, or a bracket is never closed");
}

/** Makes a table of the rows. Its columns are the names that the first of them have. */
class Records implements Reader {
  readonly #reading: Reading;
  readonly #asSeries: boolean;
  readonly #first: { readonly fields: Fields; readonly line: number }[] = [];
  #names: readonly string[] = [];
  #table: Table | undefined;

  constructor(asSeries: boolean, reading: Reading) {
    this.#reading = reading;
    this.#asSeries = asSeries;
  }

  take(json: unknown, line: number): void {
    for (const fields of rowsIn(json, this.#asSeries)) {
      if (this.#table) this.#table.take({ cells: this.#cellsOf(fields), line });
      else if (this.#first.push({ fields, line }) === SAMPLED_ROWS) this.#table = this.#begin();
    }
  }

  finish(): Samples {
    const table = this.#table ?? this.#begin();
    this.#reading.remark("JSON");
    return table.finish();
  }

  #cellsOf(fields: Fields): string[] {
    return this.#names.map((name) => fields.get(name) ?? "");
  }

  #begin(): Table {
    this.#names = [...new Set(this.#first.flatMap(({ fields }) => [...fields.keys()]))].slice(0, MAX_NAMES);
    const rows = this.#first.map(({ fields, line }) => ({ cells: this.#cellsOf(fields), line }));
    if (rows.length < 2 && !this.#asSeries && this.#names.length > 2) throw this.#noSeries();
    if (!rows.some(({ cells }) => cells.some(isTimeLike))) throw this.#noSeries();
    const table = new Table(columnsUnder(this.#names, rows, this.#reading), this.#reading);
    for (const row of rows) table.take(row);
    return table;
  }

  #noSeries(): Error {
    return this.#reading.error(
      undefined,
      'this JSON holds no load over time; a trace has rows such as {"time":"2024-03-01T12:00:00Z","count":42}, and a summary of a test has none',
    );
  }
}

export async function readJson(head: string, text: AsyncIterable<string>, reading: Reading): Promise<Samples> {
  let reader: Reader | undefined;
  await eachValue(text, /^\s*\[\s*\{/.test(head), reading, (json, line) => {
    reader ??= isRangeResult(json, reading) ? new RangeResults(reading) : new Records(holdsSeries(json), reading);
    reader.take(json, line);
  });
  return (reader ?? new Records(false, reading)).finish();
}
