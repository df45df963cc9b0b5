import { quote } from "../util/format.ts";
import type { Reading } from "./reading.ts";

const MISSING = /^(|-|-1([.,]0+)?(e\+?0+)?|[+-]?inf|nan|null|none|na|n\/a|#n\/a|undefined|no data)$/i;
const PLAIN = /^\d+$/;
/** Grafana's "formatted data" adds a magnitude and a unit. */
const NUMBER = /^([+-]?)([\d.,' ]*\d[.,]?)(e[+-]?\d+)? ?(k|mil|m(?=req|ops))? ?(?:[a-z]*\/(s|m|min|h)|rp(s|m))?$/i;
const CONVENTIONS = {
  point: { form: /^(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?$/, grouping: /[,' ]/g },
  comma: { form: /^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?$/, grouping: /[.' ]/g },
} as const;
const MAGNITUDES: Readonly<Record<string, number>> = { m: 1e-3, k: 1e3, mil: 1e6 };
const SECONDS_IN: Readonly<Record<string, number>> = { m: 60, min: 60, h: 3600 };

/** Far above any real figure, and low enough to keep sums of squares finite. */
const MAX_VALUE = 1e15;

type Convention = keyof typeof CONVENTIONS;

/** A number under each convention, NaN where it is none: 1.234 is a little over one, or over a thousand. */
interface Written extends Readonly<Record<Convention, number>> {
  readonly isPerSecond: boolean;
}

function written(text: string): Written | null {
  // This turns no-break and thin spaces, and full-width digits, into plain ones.
  const [, sign, digits, exponent = "", magnitude = "", per, unit = per] = NUMBER.exec(text.normalize("NFKC")) ?? [];
  if (digits === undefined) return null;
  const under = ({ form, grouping }: (typeof CONVENTIONS)[Convention]): number =>
    form.test(digits)
      ? (Number(`${sign}${digits.replace(grouping, "").replace(",", ".")}${exponent}`) *
          (MAGNITUDES[magnitude.toLowerCase()] ?? 1)) /
        (SECONDS_IN[unit?.toLowerCase() ?? ""] ?? 1)
      : Number.NaN;
  const [point, comma] = [under(CONVENTIONS.point), under(CONVENTIONS.comma)];
  return Number.isNaN(point) && Number.isNaN(comma) ? null : { point, comma, isPerSecond: unit !== undefined };
}

export function isMissing(text: string): boolean {
  return MISSING.test(text);
}

export function isNumber(text: string): boolean {
  return PLAIN.test(text) || written(text) !== null;
}

interface Example {
  readonly text: string;
  readonly line: number | undefined;
}

/** Reads a file's values. Which sign is the decimal one may only show late, so those that depend on it wait for `settle`. */
export class Numbers {
  /** Whether the values themselves said that they are per second. */
  isPerSecond = false;
  readonly #reading: Reading;
  readonly #decimal: Convention | undefined;
  readonly #examples: Partial<Record<Convention | "either" | "whole", Example>> = {};
  readonly #undecided: { readonly values: number[]; readonly index: number; readonly comma: number }[] = [];

  constructor(reading: Reading, decimal = reading.options.decimal) {
    this.#reading = reading;
    this.#decimal = decimal;
  }

  /** Appends a cell's value to `values`; NaN if it is missing. */
  read(text: string, line: number | undefined, values: number[]): void {
    if (PLAIN.test(text) && text.length < 15) {
      this.#examples.whole ??= { text, line };
      values.push(Number(text));
    } else if (isMissing(text)) {
      values.push(Number.NaN);
    } else {
      values.push(this.#valueOf(text, line, values));
    }
  }

  /** Call it after the last value. Semicolons, tabs and dates such as 13.03.2024 hint that a point may part thousands. */
  settle(delimiter: string, hasDottedDates = false): void {
    const { point, comma, either, whole } = this.#examples;
    if (point && comma) {
      const [first, second] = (point.line ?? 0) <= (comma.line ?? 0) ? [point, comma] : [comma, point];
      throw this.#reading.error(
        second.line,
        `${quote(second.text)} and ${quote(first.text)} on line ${first.line} have different decimal signs`,
      );
    }
    if (comma) {
      this.#reading.remark("decimal commas");
      for (const { values, index, comma: value } of this.#undecided) values[index] = value;
    } else if (
      either &&
      !point &&
      (either.text.includes(",") || (/[;\t]/.test(delimiter) && (whole || hasDottedDates)))
    ) {
      throw this.#reading.error(
        either.line,
        `${quote(either.text)} may have a decimal sign or a thousands separator; say which sign is decimal with --decimal point or --decimal comma`,
      );
    }
  }

  #valueOf(text: string, line: number | undefined, values: number[]): number {
    const decimal = this.#decimal;
    const number = written(text);
    const value = number ? number[decimal ?? (Number.isNaN(number.point) ? "comma" : "point")] : Number.NaN;
    if (!number || !(value >= 0)) {
      throw this.#reading.error(
        line,
        `${quote(text)} is not a number of zero or more${decimal ? ` with a decimal ${decimal}` : ""}; a missing value is empty or -1`,
      );
    }
    if (value > MAX_VALUE)
      throw this.#reading.error(line, `${quote(text)} is too large to be a load; a missing value is empty or -1`);
    this.isPerSecond ||= number.isPerSecond;
    if (decimal || number.point === number.comma) return value;
    const kind = Number.isNaN(number.point) ? "comma" : Number.isNaN(number.comma) ? "point" : "either";
    this.#examples[kind] ??= { text, line };
    if (kind === "either") this.#undecided.push({ values, index: values.length, comma: number.comma });
    return value;
  }
}
