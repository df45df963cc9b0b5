// Rows of figures in a ring of fixed size, as compact as a Pi needs them.

export type Row<Name extends string> = Readonly<Record<Name, number | null>>;
/** Oldest first. */
export type Columns<Name extends string> = Record<Name, (number | null)[]> & { time: number[] };

/** Five digits are more than a chart shows, and half the text of a float's seventeen. */
const shortened = (value: number): number => (Number.isInteger(value) ? value : Number(value.toPrecision(5)));

export class Series<Name extends string> {
  readonly #names: readonly Name[];
  readonly #times: Float64Array;
  /** NaN is unknown. */
  readonly #values: Float32Array;
  #first = 0;
  #length = 0;

  constructor(names: readonly Name[], capacity: number) {
    this.#names = names;
    this.#times = new Float64Array(capacity);
    this.#values = new Float32Array(capacity * names.length);
  }

  /** Times ascend, so this replaces any row that is not older: the same bucket, or those before the clock was set back. */
  put(time: number, row: Row<Name>): void {
    while (this.#length > 0 && this.#timeAt(this.#length - 1) >= time) this.#length--;
    if (this.#length === this.#times.length) this.#first = this.#slotOf(1);
    else this.#length++;
    const slot = this.#slotOf(this.#length - 1);
    this.#times[slot] = time;
    this.#names.forEach((name, column) => {
      this.#values[slot * this.#names.length + column] = row[name] ?? Number.NaN;
    });
  }

  /** The rows that are at most `seconds` older than the last. */
  last(seconds: number): Columns<Name> {
    const from = this.#timeAt(this.#length - 1) - seconds;
    const rows = Array.from({ length: this.#length }, (_, row) => row).filter((row) => this.#timeAt(row) >= from);
    const columns = this.#names.map((name, column) => [name, rows.map((row) => this.#valueAt(row, column))]);
    return { time: rows.map((row) => this.#timeAt(row)), ...Object.fromEntries(columns) };
  }

  #slotOf(row: number): number {
    return (this.#first + row) % this.#times.length;
  }

  #timeAt(row: number): number {
    return this.#times[this.#slotOf(row)] ?? 0;
  }

  #valueAt(row: number, column: number): number | null {
    const value = this.#values[this.#slotOf(row) * this.#names.length + column] ?? Number.NaN;
    return Number.isFinite(value) ? shortened(value) : null;
  }
}
