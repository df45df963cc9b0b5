// The Azure Functions layout: a row for each function, and a column for each minute, headed by its number.
import { countOf, quote } from "../../util/format.ts";
import { isNumber, Numbers } from "../numbers.ts";
import type { Reading, Samples } from "../reading.ts";
import { parseClock, parseDate } from "../times.ts";
import { TIME_NAME } from "./columns.ts";
import { type Delimiter, eachRow, isComment, type Row } from "./rows.ts";

const MIN_MINUTES = 3;
/** So many numbers in a row are no accident, whatever else the row holds. */
const CONVINCING_MINUTES = 30;

export interface WideHeader extends Row {
  /** The column of the first minute. */
  readonly first: number;
  readonly minutes: readonly number[];
}

/** Where each row has a time of its own, the numbers above are those of lanes or detectors. */
function isTimed(head: readonly Row[], header: Row, first: number): boolean {
  const isTime = (cell: string): boolean => parseDate(cell) !== null || parseClock(cell) !== null;
  return (
    header.cells.slice(0, first).some((name) => TIME_NAME.test(name)) ||
    head.some(({ cells, line }) => line > header.line && cells.slice(0, first).some(isTime))
  );
}

/** The header, if the table has one of this kind: names, then whole numbers that count up by one. */
export function wideHeaderOf(head: readonly Row[], reading: Reading): WideHeader | null {
  const row = head.find((one) => !isComment(one) && one.cells.slice(1).filter(isNumber).length >= MIN_MINUTES);
  const first = row?.cells.findIndex(isNumber) ?? 0;
  if (!row || first === 0 || isTimed(head, row, first)) return null;
  const texts = row.cells.slice(first).filter(Boolean);
  // NFKC turns full-width digits into plain ones, as for any other number.
  const minutes = texts.map((text) => Number(text.normalize("NFKC")));
  const followsOn = minutes.slice(1).map((minute, before) => minute === (minutes[before] ?? 0) + 1);
  const isConvincing = followsOn.filter(Boolean).length >= CONVINCING_MINUTES;
  // A name that begins with a digit may be a time in an unknown form, and the row one of data.
  if (!isConvincing && row.cells.slice(0, first).some((cell) => /^\d/.test(cell))) return null;
  const last = followsOn.indexOf(false);
  if (last < 0) return { ...row, first, minutes };
  const { column, timeColumn, sum } = reading.options;
  // These flags speak of an ordinary table.
  if (!isConvincing || column !== undefined || timeColumn !== undefined || sum) return null;
  throw reading.error(
    row.line,
    `the header's minutes must count up by one, but ${quote(texts[last + 1] ?? "")} follows ${quote(texts[last] ?? "")}; correct it, or remove that column`,
  );
}

/** Adds the rows up as they come: a day of the real data has 46,000 of them. */
export async function readWide(
  text: AsyncIterable<string>,
  delimiter: Delimiter,
  header: WideHeader,
  reading: Reading,
): Promise<Samples> {
  const { first, minutes } = header;
  const sums = minutes.map(() => Number.NaN);
  let rows = 0;
  await eachRow(text, delimiter, reading, (row) => {
    const { cells, line } = row;
    if (line <= header.line || isComment(row) || /^total$/i.test(cells[0] ?? "")) return;
    if (cells.length < first + minutes.length || cells.slice(first + minutes.length).some(Boolean)) {
      throw reading.error(
        line,
        `the row has ${countOf(cells.length, "field")} but the header has ${first + minutes.length}`,
      );
    }
    if (!reading.wants(cells.slice(0, first).map((cell, column) => [header.cells[column] ?? "", cell]))) return;
    const numbers = new Numbers(reading);
    const values = Float64Array.from(cells.slice(first, first + minutes.length), (cell) => numbers.read(cell, line));
    numbers.settle(values, delimiter);
    for (const [minute, value] of values.entries())
      if (!Number.isNaN(value)) sums[minute] = (sums[minute] || 0) + value;
    rows++;
  });
  const step = reading.options.step ?? 60;
  reading.remark(
    `a column for each ${step === 60 ? "minute (--step)" : "interval"}, ${countOf(rows, "row")} added up${reading.options.series === undefined ? " (--series picks one)" : ""}`,
  );
  for (const [index, minute] of minutes.entries()) reading.keep(minute * step, sums[index] ?? Number.NaN);
  return { series: [{ label: "", name: "", unit: null }], step, isDated: false };
}
