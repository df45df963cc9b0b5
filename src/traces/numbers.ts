import { quote } from "../util/format.ts";
import { secondsOfRate } from "./names.ts";
import type { Reading } from "./reading.ts";

const MISSING = /^(|-|-1([.,]0+)?(e\+?0+)?|[+-]?inf|nan|null|none|na|n\/a|#n\/a|undefined|no data)$/i;
const PLAIN = /^\d+$/;
/** Grafana's "formatted data" adds a magnitude and a unit. */
const NUMBER = /^([+-]?)([\d.,' ]*\d[.,]?)(e[+-]?\d+)? ?(k|mil|m(?=req|ops))? ?([a-z/][a-z/ ]{1,24})?$/i;
const CONVENTIONS = {
  point: { form: /^(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?$/, grouping: /[,' ]/g },
  comma: { form: /^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?$/, grouping: /[.' ]/g },
} as const;
const MAGNITUDES: Readonly<Record<string, number>> = { m: 1e-3, k: 1e3, mil: 1e6 };

/** Far above any real figure, and low enough to keep sums of squares finite. */
const MAX_VALUE = 1e15;

type Convention = keyof typeof CONVENTIONS;

/** A number under each convention, NaN where it is none: 1.234 is a little over one, or over a thousand. */
interface Written extends Readonly<Record<Convention, number>> {
  readonly isPerSecond: boolean;
}

/** A column has one unit, and working it out takes longer than the rest of a row. */
let lastUnit: { readonly text: string; readonly seconds: number | undefined } = { text: "", seconds: undefined };

function secondsOfUnit(text: string): number | undefined {
  if (text !== lastUnit.text) lastUnit = { text, seconds: secondsOfRate(text) };
  return lastUnit.seconds;
}

function written(text: string): Written | null {
  // No-break and thin spaces, and full-width digits, become plain ones. So does a Windows code page's no-break space.
  const plain = text.normalize("NFKC").replaceAll("\ufffd", " ");
  const [, sign, digits, exponent = "", magnitude = "", unit] = NUMBER.exec(plain) ?? [];
  const seconds = unit === undefined ? 1 : secondsOfUnit(unit);
  if (digits === undefined || seconds === undefined) return null;
  const under = ({ form, grouping }: (typeof CONVENTIONS)[Convention]): number =>
    form.test(digits)
      ? (Number(`${sign}${digits.replace(grouping, "").replace(",", ".")}${exponent}`) *
          (MAGNITUDES[magnitude.toLowerCase()] ?? 1)) /
        seconds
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
  /** For each value in doubt, the power of ten by which a decimal comma would change it. */
  #shifts = new Int8Array();
  #count = 0;

  constructor(reading: Reading, decimal = reading.options.decimal) {
    this.#reading = reading;
    this.#decimal = decimal;
  }

  /** A cell's value; NaN if it is missing. */
  read(text: string, line: number | undefined): number {
    this.#count++;
    if (!PLAIN.test(text) || text.length >= 15) return isMissing(text) ? Number.NaN : this.#valueOf(text, line);
    this.#examples.whole ??= { text, line };
    return Number(text);
  }

  /**
   * Call it after the last value, with all that `read` gave, in order. Semicolons, tabs and dates such as 13.03.2024
   * hint that a point may part thousands.
   */
  settle(values: Float64Array, delimiter = "", hasDottedDates = false): void {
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
      this.#shifts.forEach((shift, index) => {
        if (shift !== 0) values[index] = Number(((values[index] ?? 0) * 10 ** shift).toPrecision(15));
      });
    } else if (
      either &&
      !point &&
      (either.text.includes(",") || delimiter === ";" || (delimiter === "\t" && (whole || hasDottedDates)))
    ) {
      throw this.#reading.error(
        either.line,
        `${quote(either.text)} may have a decimal sign or a thousands separator; say which sign is decimal with --decimal point or --decimal comma`,
      );
    }
  }

  #valueOf(text: string, line: number | undefined): number {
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
    if (kind === "either" && !this.#examples.point) this.#doubt(Math.round(Math.log10(number.comma / number.point)));
    return value;
  }

  #doubt(shift: number): void {
    if (this.#count > this.#shifts.length) {
      const earlier = this.#shifts;
      this.#shifts = new Int8Array(2 * this.#count);
      this.#shifts.set(earlier);
    }
    this.#shifts[this.#count - 1] = shift;
  }
}
