// Outside text on a terminal.

export { wrap } from "../util/wrap.ts";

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
