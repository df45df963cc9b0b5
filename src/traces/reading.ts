import { InputError } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import type { TraceOptions, Unit } from "./trace.ts";

/** Values as a file has them, in any order. NaN is a value that is missing. */
export interface LabelledValues {
  readonly label: string;
  readonly times: readonly number[];
  readonly values: readonly number[];
  /** Where each came from, for messages. */
  readonly lines?: readonly number[];
}

/** What a layout's reader makes of a file. */
export interface Samples {
  readonly series: readonly LabelledValues[];
  readonly unit: Unit;
  /** The interval, if the layout fixes it. */
  readonly step?: number;
  /** Whether the times are dates, as against seconds from some start. */
  readonly isDated: boolean;
  /** Set if the values could as well be some property of events, such as their duration. */
  readonly doubtfulColumn?: string | undefined;
}

/** Twenty years by the minute, in about half a gigabyte. */
const MAX_VALUES = 10_000_000;

/** One reading of one file: how it is refused, and what is said about how it was read. */
export class Reading {
  readonly file: string;
  readonly options: TraceOptions;
  readonly remarks: string[] = [];
  #values = 0;

  constructor(file: string, options: TraceOptions) {
    this.file = file;
    this.options = options;
  }

  remark(text: string): void {
    this.remarks.push(text);
  }

  error(line: number | undefined, problem: string): InputError {
    return new InputError(`${this.file}${line === undefined ? "" : `:${line}`}: ${problem}`);
  }

  /** Counts a value that is kept in memory. */
  keep(): void {
    if (++this.#values > MAX_VALUES)
      throw this.error(undefined, `over ${MAX_VALUES} values; export a shorter time, fewer series or longer intervals`);
  }

  /** Whether labels, as pairs of a name and a value, belong to the series that is wanted. */
  wants(labels: Iterable<readonly [string, string]>): boolean {
    const { series } = this.options;
    if (series === undefined) return true;
    for (const [name, value] of labels) if (series === value || series === `${name}=${value}`) return true;
    return false;
  }
}

/** A few of `names`, for a message. */
export function listOf(names: readonly string[]): string {
  const shown = names.slice(0, 6).map((name) => quote(name, 60));
  return names.length > shown.length ? `${shown.join(", ")} and ${names.length - shown.length} more` : shown.join(", ");
}
