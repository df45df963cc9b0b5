import { paint } from "./colour.ts";

type Table = readonly (readonly string[])[];

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Rows as columns that line up. */
export function aligned(rows: Table): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function printTable(rows: Table): void {
  for (const line of aligned(rows)) process.stdout.write(`${line}\n`);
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
