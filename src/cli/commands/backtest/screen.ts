// A backtest's text, fitted to the terminal. In a pipe no line is broken or cut.

import { clip, printable, wrap } from "../../../util/terminal.ts";
import { note } from "../../output.ts";

export type Block =
  | { readonly labels: readonly (readonly [string, string])[] }
  | { readonly table: readonly (readonly string[])[] }
  | { readonly prose: readonly string[] };

const GAP = "  ";
/** What is left of a name that is clipped to keep the figures beside it. */
const LEAST_NAME = 15;

export const widthOf = (stream: NodeJS.WriteStream): number => (stream.isTTY ? stream.columns || 80 : Infinity);

/** A figure stays on one line with its unit. */
function wrapped(text: string, width: number): string[] {
  const tied = printable(text).replace(/(\d) (%|ms|s|min|h)(?!\w)/g, "$1\0$2");
  return wrap(tied, width).map((line) => line.replaceAll("\0", " "));
}

function labelLines(rows: readonly (readonly [string, string])[], width: number): string[] {
  const margin = Math.max(...rows.map(([label]) => label.length)) + GAP.length;
  return rows.flatMap(([label, value]) =>
    wrapped(value, width - margin).map((line, i) => (i === 0 ? label : "").padEnd(margin) + line),
  );
}

function tableLines(rows: readonly (readonly string[])[], width: number): string[] {
  const [names = 0, ...others] = (rows[0] ?? []).map((_, i) => Math.max(...rows.map((row) => row[i]?.length ?? 0)));
  const room = width - others.reduce((sum, one) => sum + GAP.length + one, 0);
  const widths = [Math.min(names, Math.max(LEAST_NAME, room)), ...others];
  return rows.map((row) => {
    const cells = widths.map((one, i) => clip(printable(row[i] ?? ""), one).padEnd(one));
    return clip(cells.join(GAP).trimEnd(), width);
  });
}

function linesOf(block: Block, width: number): string[] {
  if ("labels" in block) return labelLines(block.labels, width);
  return "table" in block ? tableLines(block.table, width) : block.prose.flatMap((text) => wrapped(text, width));
}

export function textOf(blocks: readonly Block[], width: number): string {
  return blocks.map((block) => `${linesOf(block, width).join("\n")}\n`).join("\n");
}

export function remark(text: string): void {
  note(wrapped(text, widthOf(process.stderr)).join("\n"));
}
