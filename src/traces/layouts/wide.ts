// The Azure Functions layout: a row for each function, and a column for each minute, headed by its number.
import { countOf } from "../../support/format.ts";
import { isNumber, Numbers } from "../numbers.ts";
import type { Reading, Samples } from "../reading.ts";
import { parseClock, parseDate } from "../time-text.ts";
import { type Delimiter, eachRow, isComment, type Row } from "./rows.ts";
import { TIME_NAME } from "./time-columns.ts";

const LEAST_MINUTES = 3;

/** The index of the first minute, if `row` is such a header: names, then whole numbers that count up by one. */
function firstMinuteOf({ cells }: Row): number | null {
  const first = cells.findIndex(isNumber);
  const minutes = cells.slice(first).filter(Boolean);
  const countsUp =
    minutes.length >= LEAST_MINUTES && minutes.every((cell, index) => Number(cell) === Number(minutes[0]) + index);
  return first > 0 && countsUp && cells.slice(0, first).every((cell) => !/^\d/.test(cell)) ? first : null;
}

export function wideHeaderOf(head: readonly Row[]): Row | undefined {
  const header = head.find((row) => !isComment(row) && row.cells.slice(1).filter(isNumber).length >= LEAST_MINUTES);
  const first = header ? firstMinuteOf(header) : null;
  if (!header || first === null) return undefined;
  // Where each row has a time of its own, the numbers above are those of lanes or detectors.
  const isTime = (cell: string): boolean => parseDate(cell) !== null || parseClock(cell) !== null;
  const isTimed =
    header.cells.slice(0, first).some((name) => TIME_NAME.test(name)) ||
    head.some(({ cells, line }) => line > header.line && cells.slice(0, first).some(isTime));
  return isTimed ? undefined : header;
}

/** Adds the rows up as they come: a day of the real data has 46,000 of them. */
export async function readWide(
  text: AsyncIterable<string>,
  delimiter: Delimiter,
  header: Row,
  reading: Reading,
): Promise<Samples> {
  const first = firstMinuteOf(header) ?? 0;
  const minutes = header.cells.slice(first).filter(Boolean).map(Number);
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
    const values: number[] = [];
    for (const cell of cells.slice(first, first + minutes.length)) numbers.read(cell, line, values);
    numbers.settle(delimiter);
    for (const [minute, value] of values.entries())
      if (!Number.isNaN(value)) sums[minute] = (sums[minute] || 0) + value;
    rows++;
  });
  const step = reading.options.step ?? 60;
  reading.remark(
    `a column for each ${step === 60 ? "minute (--step)" : "interval"}, ${countOf(rows, "row")} added up${reading.options.series === undefined ? " (--series picks one)" : ""}`,
  );
  const series = rows > 0 ? [{ label: "", times: minutes.map((minute) => minute * step), values: sums }] : [];
  return { series, unit: "count", step, isDated: false };
}
