// Fits text and tables to a terminal. In a pipe no line is broken or cut.
import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

type Table = readonly (readonly string[])[];

const GAP = "  ";
/** What is left of a name that is clipped to keep the figures beside it. */
const MIN_NAME_WIDTH = 15;

/** The columns to fill. A serial console is a terminal that states no size. */
export const widthOf = (stream: NodeJS.WriteStream): number => stream.columns || (stream.isTTY ? 80 : Infinity);

/** Without what could move the cursor, recolour the screen or turn the text around. */
export function printable(text: string): string {
  return text.replace(/\r?\n/g, " ").replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

export const clip = (text: string, width: number): string => cliTruncate(text, width);

/**
 * `text` after `prefix`, in lines of at most `width` unless a word is longer. The lines after the first are indented a
 * little more than the prefix is long. A figure stays on one line with its unit.
 */
export function wrap(text: string, width: number, prefix = ""): string[] {
  if (stringWidth(prefix + text) <= width) return [prefix + text];
  const margin = stringWidth(prefix) + GAP.length;
  const tied = text.replace(/(\d) (%|ms|s|min|h)(?!\w)/g, "$1\u00a0$2");
  return wrapAnsi(tied, Math.max(1, width - margin))
    .replaceAll("\u00a0", " ")
    .split("\n")
    .map((line, index) => (index === 0 ? prefix : " ".repeat(margin)) + line);
}

const padded = (text: string, width: number): string => text + " ".repeat(width - stringWidth(text));

function columnWidths(rows: Table): number[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  return widths;
}

/** Rows as columns that line up. Where they are wider than `width`, the first column gives way before the others. */
export function aligned(table: Table, width = Infinity): string[] {
  const rows = table.map((row) => row.map(printable));
  const [names = 0, ...others] = columnWidths(rows);
  const room = width - others.reduce((sum, one) => sum + GAP.length + one, 0);
  const widths = [Math.min(names, Math.max(MIN_NAME_WIDTH, room)), ...others];
  return rows.map((row) => {
    const cells = widths.map((one, column) => padded(clip(row[column] ?? "", one), one));
    return clip(cells.join(GAP).trimEnd(), width);
  });
}

export type Block =
  | { readonly labels: readonly (readonly [string, string])[] }
  | { readonly table: Table }
  | { readonly prose: readonly string[] };

function linesOf(block: Block, width: number): string[] {
  if ("table" in block) return aligned(block.table, width);
  if ("prose" in block) return block.prose.flatMap((text) => wrap(printable(text), width));
  const [margin = 0] = columnWidths(block.labels);
  return block.labels.flatMap(([label, value]) => wrap(printable(value), width, padded(label, margin) + GAP));
}

/** The blocks, with an empty line between them. */
export function textOf(blocks: readonly Block[], width: number): string {
  return blocks.map((block) => `${linesOf(block, width).join("\n")}\n`).join("\n");
}

/** Nothing is clipped, since a cell may be a URL, a password or a command to copy. A table without rows is left out. */
export function printTables(tables: readonly Table[]): void {
  const blocks = tables.filter(({ length }) => length > 0).map((table) => ({ table }));
  process.stdout.write(textOf(blocks, Infinity));
}

export function printTable(rows: Table): void {
  printTables([rows]);
}

/** A paragraph on stderr, for the person at the terminal. */
export function remark(text: string): void {
  process.stderr.write(textOf([{ prose: [text] }], widthOf(process.stderr)));
}
