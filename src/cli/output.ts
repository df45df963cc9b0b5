import { paint } from "./colour.ts";

type Table = readonly (readonly string[])[];

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Rows as columns that line up. */
export function printTable(rows: Table): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(width(column)));
    process.stdout.write(`${cells.join("  ").trimEnd()}\n`);
  }
}

/** Tables with an empty line between them. One without rows is left out. */
export function printTables(tables: readonly Table[]): void {
  for (const [index, rows] of tables.filter(({ length }) => length > 0).entries()) {
    if (index > 0) process.stdout.write("\n");
    printTable(rows);
  }
}

/** A remark for the person at the terminal. It goes to stderr, so stdout stays the result alone. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printError(message: string): void {
  note(`${paint(["bold", "red"], "error:", process.stderr)} ${message}`);
}
