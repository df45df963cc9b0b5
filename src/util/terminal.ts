// Fits text and tables to a terminal.
import { stripVTControlCharacters } from "node:util";

/** Columns to fill where the output is no terminal. */
const PIPE_WIDTH = 100;

export const screenWidth = (): number => process.stdout.columns || PIPE_WIDTH;

/** Without what could move the cursor, recolour the screen or turn the text around. */
export function printable(text: string): string {
  return text.replace(/\r?\n/g, " ").replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

export function clip(text: string, width: number): string {
  const characters = [...text];
  return characters.length > width ? `${characters.slice(0, Math.max(0, width - 1)).join("")}…` : text;
}

/** Lines of at most `width`, unless a word is longer. Colour takes no room. Those after the first are indented two more. */
export function wrap(text: string, width: number, indent = ""): string[] {
  const [first = "", ...words] = text.split(" ");
  const lines = [indent + first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (stripVTControlCharacters(longer).length <= width) lines[lines.length - 1] = longer;
    else lines.push(`${indent}  ${word}`);
  }
  return lines;
}

type Table = readonly (readonly string[])[];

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
