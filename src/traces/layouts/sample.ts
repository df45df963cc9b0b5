import { isMissing } from "../numbers.ts";
import { listOf, type Reading } from "../reading.ts";
import type { Row } from "./rows.ts";

/** Row numbers, and what InfluxDB adds to every row. */
export const BOOKKEEPING = /^(|#|id|index|row|no\.?|unnamed: 0|result|table|_start|_stop)$/i;

const indicesOf = (width: number): number[] => Array.from({ length: width }, (_, index) => index);

/** A table's first rows of data, column by column. */
export class Sample {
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
      this.where((_, name) => name.toLowerCase() === wanted.toLowerCase()),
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
