/** One series and a value of it. */
export interface Sample {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly value: number;
  /** The timestamp that a page gave it, if any. */
  readonly stamp?: number;
}

/** A number as Prometheus writes it. `Number` alone takes "+Inf" for NaN, "" for 0 and "0b11" for 3. */
export function parseNumber(text: string): number {
  return /^\s*($|0[box])/i.test(text) ? Number.NaN : Number(text.replace(/^([+-]?)inf$/i, "$1Infinity"));
}

export function named(samples: readonly Sample[], name: string | undefined): Sample[] {
  return samples.filter((sample) => sample.name === name);
}

/** The sum of a metric's series, or null if it has none. */
export function total(samples: readonly Sample[], name: string | undefined): number | null {
  const series = named(samples, name);
  return series.length === 0 ? null : series.reduce((sum, { value }) => sum + value, 0);
}
