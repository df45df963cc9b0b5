export interface Scale {
  readonly ticks: readonly { readonly value: number; readonly label: string }[];
  /** Where a value lies, from 0 to 1. */
  at(value: number): number;
}

const MOST_STEPS = 8;

function tick(value: number): Scale["ticks"][number] {
  const rounded = Number(value.toPrecision(12));
  const isLong = rounded !== 0 && (Math.abs(rounded) >= 1e7 || Math.abs(rounded) < 1e-4);
  return { value: rounded, label: isLong ? rounded.toExponential() : String(rounded) };
}

function extent(values: readonly number[]): [low: number, high: number] {
  if (values.length === 0) return [1, 1];
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}

/** From a round number to a round number, in steps of 1, 2 or 5 times a power of ten. */
export function linearScale(values: readonly number[]): Scale {
  const [low, high] = extent(values);
  const least = (high - low || Math.abs(high) || 1) / MOST_STEPS;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.floor(low / step + 1e-9);
  const steps = Math.max(1, Math.ceil(high / step - 1e-9) - first);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, i) => tick((first + i) * step)),
    at: (value) => (value / step - first) / steps,
  };
}

/** From zero to `end`, with the round numbers that lie on the way. */
export function exactScale(end: number): Scale {
  return { ticks: linearScale([0, end]).ticks.filter(({ value }) => value <= end), at: (value) => value / end };
}

/** Over whole decades. The values must be above zero. */
export function logScale(values: readonly number[]): Scale {
  const [low, high] = extent(values);
  const first = Math.floor(Math.log10(low));
  const decades = Math.max(1, Math.ceil(Math.log10(high)) - first);
  const stride = Math.ceil(decades / MOST_STEPS);
  return {
    ticks: Array.from({ length: Math.floor(decades / stride) + 1 }, (_, i) => tick(10 ** (first + i * stride))),
    at: (value) => (Math.log10(value) - first) / decades,
  };
}

/** The values 0, 1, 2 … stand for the names. */
export function categoryScale(names: readonly string[]): Scale {
  return { ticks: names.map((label, value) => ({ value, label })), at: (value) => (value + 0.5) / names.length };
}

/** Whether a linear axis would press most of the values flat against zero. */
export function needsLogScale(values: readonly number[]): boolean {
  const sorted = values.toSorted((a, b) => a - b);
  const [least = 0, quartile = 0, most = 0] = [sorted[0], sorted[sorted.length >> 2], sorted.at(-1)];
  return least > 0 && most > 50 * quartile;
}
