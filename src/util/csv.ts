import { stringify } from "csv-stringify/sync";

/** Null and undefined are unknown, and are written as an empty field. */
export type Cell = string | number | boolean | null | undefined;

/** The library looks for a formula at the first character only, and a spreadsheet may trim the spaces before one. */
const INDENTED_FORMULA = /^(?![\t\r])\s+[=+\-@]/;

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. */
export function toCsv(rows: readonly (readonly Cell[])[]): string {
  return stringify([...rows], {
    escape_formulas: true,
    // Some spreadsheets split at these too.
    quoted_match: /[;\t\r]/,
    cast: { boolean: String, string: (text) => text.replace(INDENTED_FORMULA, "'$&") },
  });
}
