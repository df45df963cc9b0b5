// A file's values, column by column. They are sorted and thinned in place: ten million take 160 MB, and a copy as much.

/** Twenty years by the minute. */
export const MAX_POINTS = 10_000_000;
/** Room that is not written to takes no memory, so a few long strides are cheaper than many doublings. */
const GROWTH = 16;

function grown<Column extends { set(from: ArrayLike<number>): void }>(to: Column, from: ArrayLike<number>): Column {
  to.set(from);
  return to;
}

export class Points {
  length = 0;
  times = new Float64Array(MAX_POINTS / GROWTH ** 4);
  /** NaN is a value that is missing. */
  values = new Float64Array(this.times.length);
  /** The number of each one's series. */
  series = new Uint16Array(this.times.length);

  /** How many more lines than points had come before each. That is mostly none, and the column is then never written. */
  #skippedLines = new Int32Array(this.times.length);
  #firstLine = 0;

  /** Where a point came from, for messages. Zero if the layout has no lines. */
  lineOf(index: number): number {
    return this.#firstLine && this.#firstLine + index + (this.#skippedLines[index] ?? 0);
  }

  /** There is room for `MAX_POINTS`. */
  add(time: number, value: number, line: number, series: number): void {
    if (this.length === this.times.length) {
      const room = Math.min(MAX_POINTS, GROWTH * (this.length + 1));
      this.times = grown(new Float64Array(room), this.times);
      this.values = grown(new Float64Array(room), this.values);
      this.#skippedLines = grown(new Int32Array(room), this.#skippedLines);
      this.series = grown(new Uint16Array(room), this.series);
    }
    if (this.length === 0) this.#firstLine = line;
    this.put(this.length++, time, value, line, series);
  }

  put(index: number, time: number, value: number, line = 0, series = 0): void {
    this.times[index] = time;
    this.values[index] = value;
    const skipped = this.#firstLine && line - this.#firstLine - index;
    if (this.#skippedLines[index] !== skipped) this.#skippedLines[index] = skipped;
    // Most files have one series, and so never write to this column.
    if (this.series[index] !== series) this.series[index] = series;
  }

  /** Keeps those that pass. `test` is also told where this one would be put. */
  keep(test: (index: number, to: number) => boolean): void {
    const { times, values, series } = this;
    let kept = 0;
    for (let index = 0; index < this.length; index++)
      if (test(index, kept)) this.put(kept++, times[index] ?? 0, values[index] ?? 0, this.lineOf(index), series[index]);
    this.length = kept;
  }

  /** By time, and then by line. A heapsort, since the built-in sort of an index would need 200 MB more. */
  sort(): void {
    let sorted = 1;
    while (sorted < this.length && !this.#isBefore(sorted, sorted - 1)) sorted++;
    if (sorted >= this.length) return;
    for (let root = this.length >> 1; root >= 0; root--) this.#sink(root, this.length);
    for (let end = this.length - 1; end > 0; end--) {
      this.#swap(0, end);
      this.#sink(0, end);
    }
  }

  #isBefore(a: number, b: number): boolean {
    return ((this.times[a] ?? 0) - (this.times[b] ?? 0) || this.lineOf(a) - this.lineOf(b)) < 0;
  }

  #sink(root: number, end: number): void {
    for (let at = root, child = 2 * at + 1; child < end; at = child, child = 2 * at + 1) {
      if (child + 1 < end && this.#isBefore(child, child + 1)) child++;
      if (!this.#isBefore(at, child)) return;
      this.#swap(at, child);
    }
  }

  #swap(a: number, b: number): void {
    const { times, values, series } = this;
    const time = times[a] ?? 0;
    const value = values[a] ?? 0;
    const line = this.lineOf(a);
    const number = series[a];
    this.put(a, times[b] ?? 0, values[b] ?? 0, this.lineOf(b), series[b]);
    this.put(b, time, value, line, number);
  }
}
