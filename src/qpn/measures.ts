import type { Totals } from "./totals.ts";

export const MEASURES = ["throughput", "responseTime", "population", "waiting", "utilisation", "power"] as const;
export type MeasureName = (typeof MEASURES)[number];

/** Null where there is nothing to measure: no request left, or the place has no limited servers. */
export type Means = Readonly<Record<MeasureName, number | null>>;
export type Interval = readonly [low: number, high: number];

/** Integrals are differences of large sums, so an exact zero can come out a hair to either side. */
function perSecond(integral: number, seconds: number): number {
  return integral / seconds < 1e-9 ? 0 : integral / seconds;
}

export function meansOf(totals: Totals, servers: number): Means {
  const { seconds, left, tokenSeconds, serviceSeconds, busySeconds, stays, staySeconds } = totals;
  if (seconds <= 0)
    return { throughput: null, responseTime: null, population: null, waiting: null, utilisation: null, power: null };
  const throughput = left / seconds;
  const responseTime = stays > 0 ? staySeconds / stays : null;
  return {
    throughput,
    responseTime,
    population: perSecond(tokenSeconds, seconds),
    waiting: perSecond(tokenSeconds - serviceSeconds, seconds),
    utilisation: servers > 0 && servers < Infinity ? Math.min(1, perSecond(busySeconds, seconds) / servers) : null,
    power: responseTime ? throughput / responseTime : null,
  };
}

/** Student's t at 97.5 %: exact up to 4 degrees of freedom, then its series around the normal quantile (within 0.1 %). */
function studentQuantile(freedom: number): number {
  const z = 1.959964;
  const terms = [
    z,
    (z ** 3 + z) / 4,
    (5 * z ** 5 + 16 * z ** 3 + 3 * z) / 96,
    (3 * z ** 7 + 19 * z ** 5 + 17 * z ** 3 - 15 * z) / 384,
  ];
  return (
    [12.706, 4.303, 3.182, 2.776][freedom - 1] ?? terms.reduce((sum, term, power) => sum + term / freedom ** power, 0)
  );
}

export function standardError(values: readonly number[]): number {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (values.length - 1) / values.length);
}

/** 95 % intervals around `overall`, from the means of parts that are independent or nearly so. */
export function intervalsOf(overall: Means, parts: readonly Means[]): Partial<Record<MeasureName, Interval>> {
  const intervals: Partial<Record<MeasureName, Interval>> = {};
  for (const name of MEASURES) {
    const mean = overall[name];
    const values = parts.flatMap((part) => part[name] ?? []);
    if (mean === null || values.length < 2) continue;
    const half = studentQuantile(values.length - 1) * standardError(values);
    intervals[name] = [Math.max(0, mean - half), mean + half];
  }
  return intervals;
}
