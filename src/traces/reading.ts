import { InputError } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import type { StatedUnit } from "./names.ts";
import { MAX_POINTS, Points } from "./points.ts";
import type { TraceOptions } from "./trace.ts";

export interface Series {
  /** What tells it from the others. */
  readonly label: string;
  /** What the file calls its values, such as `requests` or `latency`. */
  readonly name: string;
  /** Null where the file does not say. */
  readonly unit: StatedUnit | null;
  /** Whether the file calls it the total of the others. */
  readonly isTotal?: boolean;
  /** Of series that tell the same load, only those of the lowest rank count. */
  readonly rank?: number;
}

/** What a layout's reader makes of a file, besides the reading's `points`. */
export interface Samples {
  readonly series: readonly Series[];
  /** Set if a value is a number of events: `known` if the layout says so, and `supposed` if the rows have no values. */
  readonly events?: "known" | "supposed" | undefined;
  /** The interval, if the layout fixes it. */
  readonly step?: number;
  /** Whether the times are dates, as against seconds from some start. */
  readonly isDated: boolean;
  /** Set if the values could as well be some property of events, such as their duration. */
  readonly doubtfulColumn?: string | undefined;
}

export const MAX_SERIES = 1000;

const UNDECODED = "\ufffd";
const outline = (text: string): string => text.replace(/[^\0-\x7f]+/g, UNDECODED);

/** Whether the user has typed a file's name. A letter of some Windows code page stands for any that is not ASCII. */
export function isNamed(name: string, typed: string): boolean {
  return name === typed || (name.includes(UNDECODED) && outline(name) === outline(typed));
}

/** One reading of one file: its values, how it is refused, and what is said about how it was read. */
export class Reading {
  readonly file: string;
  readonly options: TraceOptions;
  readonly remarks: string[] = [];
  /** In the file's order, until they are assembled. */
  readonly points = new Points();

  constructor(file: string, options: TraceOptions) {
    this.file = file;
    this.options = options;
  }

  remark(text: string): void {
    this.remarks.push(text);
  }

  error(line: number | undefined, problem: string): InputError {
    return new InputError(`${this.file}${line ? `:${line}` : ""}: ${problem}`);
  }

  keep(time: number, value: number, line = 0, series = 0): void {
    if (this.points.length === MAX_POINTS)
      throw this.error(undefined, `over ${MAX_POINTS} values; export a shorter time, fewer series or longer intervals`);
    this.points.add(time, value, line, series);
  }

  /** Whether labels, as pairs of a name and a value, belong to the series that is wanted. `shown` is its whole label. */
  wants(labels: Iterable<readonly [string, string]>, shown = ""): boolean {
    const { series } = this.options;
    if (series === undefined || isNamed(shown, series)) return true;
    for (const [name, value] of labels) if (isNamed(value, series) || isNamed(`${name}=${value}`, series)) return true;
    return false;
  }
}

/** A few of `names`, for a message. */
export function listOf(names: readonly string[]): string {
  const shown = names.slice(0, 6).map((name) => quote(name, 100));
  return names.length > shown.length ? `${shown.join(", ")} and ${names.length - shown.length} more` : shown.join(", ");
}
