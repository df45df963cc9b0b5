// Values with no times: one to a line, perhaps under a heading, or all on one line.
import { quote } from "../../util/format.ts";
import { PER_SECOND, secondsOfRate, unitOfName } from "../names.ts";
import { isMissing, isNumber, Numbers } from "../numbers.ts";
import type { Reading, Samples } from "../reading.ts";
import { MIN_EPOCH, parseCompactDate, parseNumericTime } from "../times.ts";
import { TIME_WORD } from "./columns.ts";

export interface BareLayout {
  readonly firstLine: number;
  readonly heading: string;
  /** What parts the values on a line, if there are several. */
  readonly separator: RegExp | null;
}

const LINE_END = /\r\n|\n|\r/;
/** Longer than any value, so that a file without separators is refused before it fills the memory. */
const MAX_VALUE_LENGTH = 4096;

const isValue = (text: string): boolean => isNumber(text) || isMissing(text);
const isAside = (line: string): boolean => line === "" || /^(#|```)/.test(line);
const bareText = (text: string): string => text.trim().replace(/^"(.*)"$/, "$1");

export function bareLayoutOf(head: string, reading: Reading): BareLayout | null {
  if (reading.options.unit === "event") return null;
  const lines = head.split(LINE_END, 300).map((line) => bareText(line).replace(/^\[|\]$/g, ""));
  const start = lines.findIndex((line) => /^-?[\d.]/.test(line) || (line !== "" && isMissing(line)));
  const body = lines.slice(start).filter((line) => !isAside(line));
  const [first] = body;
  if (start < 0 || first === undefined) return null;
  const heading = lines.slice(0, start).findLast((line) => !isAside(line)) ?? "";
  const layout = { firstLine: start + 1, heading };
  const isTime = (text: string): boolean =>
    (parseNumericTime(text) ?? 0) >= MIN_EPOCH || parseCompactDate(text) !== null;
  if (body.length === 1) {
    const separator = /[\s;]/.test(first) && !first.includes(", ") ? /[\s;]+/ : /\s*,\s*/;
    const values = first.split(separator, 50);
    return values.length > 2 && values.every(isValue) && !values.some(isTime) ? { ...layout, separator } : null;
  }
  // Lines such as 0,5 and 60,7 are a time and a value, unless they stand under one heading or a flag says otherwise.
  const takesCommas = heading === "" ? reading.options.decimal === "comma" : !heading.includes(",");
  const isSingle = (line: string): boolean => isValue(line) && !/\s/.test(line) && (takesCommas || !line.includes(","));
  const wholes = body.map((line) => Number(/^(\d+),\d+$/.exec(line)?.[1]));
  const rises = wholes.filter((whole, index) => whole > (wholes[index - 1] ?? whole)).length;
  if (
    heading === "" &&
    !takesCommas &&
    wholes.every((whole) => whole < MIN_EPOCH) &&
    rises > 0 &&
    rises < wholes.length - 1
  ) {
    throw reading.error(
      start + 1,
      `${quote(first)} may be a time and a value, or one number; put a header above it, or give --decimal comma`,
    );
  }
  const areArrivals =
    TIME_WORD.test(heading) &&
    !secondsOfRate(heading) &&
    body.every((line, index) => Number(line) >= Number(body[index - 1] ?? line));
  const isColumn =
    !areArrivals &&
    2 * body.filter(isSingle).length > body.length &&
    !isTime(first) &&
    !/^_?(time|timestamp|ts|t)$/i.test(heading);
  return isColumn ? { ...layout, separator: null } : null;
}

export async function readBare(
  text: AsyncIterable<string>,
  { firstLine, heading, separator }: BareLayout,
  reading: Reading,
): Promise<Samples> {
  const numbers = new Numbers(reading);
  const { points } = reading;
  const { step = 1 } = reading.options;
  let line = 1;
  let isSkipping = false;
  function take(piece: string, endsLine: boolean): void {
    const value = bareText(piece).replace(/^\[|\]$/g, "");
    isSkipping ||= line < firstLine || (value !== "" && isAside(value));
    // pandas writes a missing value in a lone column as two quotes.
    if (!isSkipping && (value !== "" || piece === '""')) reading.keep(points.length * step, numbers.read(value, line));
    if (!endsLine) return;
    line++;
    isSkipping = false;
  }

  const boundary = new RegExp(`(${LINE_END.source}${separator ? `|${separator.source}` : ""})`);
  let rest = "";
  for await (const chunk of text) {
    // Pieces and the boundaries between them alternate. The last piece may go on in the next chunk.
    const parts = (rest + chunk).split(boundary);
    rest = parts.pop() ?? "";
    if (rest === "" && parts.at(-1) === "\r") rest = parts.splice(-2).join("");
    for (let i = 0; i < parts.length; i += 2) take(parts[i] ?? "", LINE_END.test(parts[i + 1] ?? ""));
    if (rest.length > MAX_VALUE_LENGTH) throw reading.error(line, "the line is too long to be a value");
  }
  take(rest, true);

  reading.remark(`bare values${reading.options.step === undefined ? ", taken to be a second apart (--step)" : ""}`);
  numbers.settle(points.values);
  const unit = numbers.isPerSecond ? PER_SECOND : unitOfName(heading);
  return { series: [{ label: "", name: heading, unit }], step, isDated: false };
}
