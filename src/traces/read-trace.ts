import { countOf, formatDuration } from "../util/format.ts";
import { assemble, type Intervals } from "./intervals.ts";
import { bareLayoutOf, readBare } from "./layouts/bare.ts";
import { readJson } from "./layouts/json.ts";
import { sniff } from "./layouts/rows.ts";
import { readTable } from "./layouts/table.ts";
import { readWide, wideHeaderOf } from "./layouts/wide.ts";
import { peek, textOf } from "./open-text.ts";
import { Reading, type Samples } from "./reading.ts";
import type { Trace, TraceOptions } from "./trace.ts";

export type { TraceOptions };

/** The characters from which the layout is told. */
const HEAD = 128 * 1024;

function readSamples(head: string, text: AsyncIterable<string>, reading: Reading): Promise<Samples> {
  if (head.trim() === "") throw reading.error(undefined, "the file is empty");
  if (head.startsWith("PK\x03\x04"))
    throw reading.error(undefined, "this is a spreadsheet or a zip archive; save the data as CSV");
  if (head.includes("\0"))
    throw reading.error(
      undefined,
      "this is not text; a trace is CSV or JSON, in UTF-8, or in UTF-16 with a byte order mark",
    );
  if (/<testResults\b/.test(head))
    throw reading.error(undefined, "these are JMeter's results as XML; save them as CSV, which is its default");
  if (/^\s*<([?!]|[\w-]+(\s|>\s*(<|$)))/.test(head))
    throw reading.error(
      undefined,
      "this is XML or a web page, not a trace; SUMO's floating-car data is replayed by `vehicles --fcd`",
    );
  if (/^\s*(\{|\[\s*[[{"])/.test(head)) return readJson(head, text, reading);
  const bare = bareLayoutOf(head, reading);
  if (bare) return readBare(text, bare, reading);
  const { delimiter, rows } = sniff(head);
  const wideHeader = wideHeaderOf(rows, reading);
  return wideHeader ? readWide(text, delimiter, wideHeader, reading) : readTable(text, delimiter, rows, reading);
}

function summaryOf({ times, values, step, unit }: Intervals, isDated: boolean): string {
  const known = values.reduce((count, value) => count + Number(!Number.isNaN(value)), 0);
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const missing = Math.max(values.length, Math.round((last - first) / step) + 1) - known;
  const sum = values.reduce((total, value) => total + (value || 0), 0) * (unit === "rate" ? step : 1);
  const from = isDated ? ` from ${new Date(first * 1000).toISOString().replace(".000", "")}` : "";
  return `${countOf(known, "value")}${missing > 0 ? ` and ${missing} missing` : ""}, ${formatDuration(step)} apart${from}, ${Number(sum.toPrecision(11))} requests in all`;
}

/** A view would keep all of a buffer alive, and a thread would be sent all of it. */
function trimmed(column: Float64Array, length: number): Float64Array {
  return 2 * length * column.BYTES_PER_ELEMENT < column.buffer.byteLength
    ? column.slice(0, length)
    : column.subarray(0, length);
}

/** Uses the intervals up. */
function traceOf({ times, values, step, unit }: Intervals): Trace {
  let length = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i] ?? Number.NaN;
    if (Number.isNaN(value)) continue;
    times[length] = times[i] ?? 0;
    values[length++] = unit === "count" ? value / step : value;
  }
  return { times: trimmed(times, length), rates: trimmed(values, length), step };
}

function toStderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/**
 * Reads load from a file in any of the layouts of docs/backtest.md, and tells `say` in one line how it did.
 * A file that could be read in two ways is refused, with the flag that settles it.
 */
export async function readTrace(file: string, options: TraceOptions = {}, say = toStderr): Promise<Trace> {
  const reading = new Reading(file, options);
  const { start, isWhole, all, close } = await peek(textOf(file, "the trace"), HEAD);
  try {
    const head = start.join("");
    // A last line that is cut off would mislead, unless it is the only one.
    const end = isWhole ? -1 : Math.max(head.lastIndexOf("\n"), head.lastIndexOf("\r"));
    const samples = await readSamples(end > head.length / 2 ? head.slice(0, end) : head, all, reading);
    const intervals = assemble(samples, reading);
    if (intervals.values.every(Number.isNaN))
      throw reading.error(undefined, "the file has too few values to give a rate");
    say(`${file}: ${summaryOf(intervals, samples.isDated)}; ${reading.remarks.join("; ")}`);
    return traceOf(intervals);
  } finally {
    await close();
  }
}
