// From the running totals of a simulation to means and their confidence intervals.

/** What has happened in a place, or to the requests of the whole net, over some stretch of time. */
export interface Totals {
  readonly seconds: number;
  readonly entered: number;
  readonly left: number;
  /** The integrals over time of the tokens present, of those in service, and of the busy servers. */
  readonly tokenSeconds: number;
  readonly serviceSeconds: number;
  readonly busySeconds: number;
  /** The requests that left, and the time that they had spent there. */
  readonly stays: number;
  readonly staySeconds: number;
}

function combine(a: Totals, b: Totals, sign: number): Totals {
  return {
    seconds: a.seconds + sign * b.seconds,
    entered: a.entered + sign * b.entered,
    left: a.left + sign * b.left,
    tokenSeconds: a.tokenSeconds + sign * b.tokenSeconds,
    serviceSeconds: a.serviceSeconds + sign * b.serviceSeconds,
    busySeconds: a.busySeconds + sign * b.busySeconds,
    stays: a.stays + sign * b.stays,
    staySeconds: a.staySeconds + sign * b.staySeconds,
  };
}

/** The totals of two stretches together. */
export function plus(a: Totals, b: Totals): Totals {
  return combine(a, b, 1);
}

/** The totals of the stretch from `earlier` to `later`. */
export function since(earlier: Totals, later: Totals): Totals {
  return combine(later, earlier, -1);
}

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

const sumOf = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

function deviationsOf(values: readonly number[]): number[] {
  const mean = sumOf(values) / values.length;
  return values.map((value) => value - mean);
}

export function standardError(values: readonly number[]): number {
  const squares = sumOf(deviationsOf(values).map((deviation) => deviation ** 2));
  return Math.sqrt(squares / (values.length - 1) / values.length);
}

/**
 * How far a 95 % interval reaches below and above the mean. Student's interval alone is too narrow for a busy queue,
 * whose rare long backlogs outlast a batch and skew the batches' means. So it is widened for the correlation of
 * neighbours, and on the side of the skew by the first term of its Cornish-Fisher expansion (Johnson, 1978).
 */
function marginsOf(values: readonly number[], areConsecutive: boolean): [below: number, above: number] {
  const count = values.length;
  const error = standardError(values);
  if (error === 0) return [0, 0];
  const scores = deviationsOf(values).map((deviation) => deviation / (error * Math.sqrt(count)));
  const neighbours = sumOf(scores.map((score, index) => score * (scores[index + 1] ?? 0))) / (count - 1);
  const correlation = areConsecutive ? Math.max(0, neighbours) : 0;
  const skewness = count > 2 ? (count * sumOf(scores.map((score) => score ** 3))) / (count - 1) / (count - 2) : 0;
  const t = studentQuantile(count - 1);
  const lean = (skewness * (2 * t ** 2 + 1)) / (6 * Math.sqrt(count));
  const unit = error * Math.sqrt((1 + correlation) / (1 - correlation));
  return [unit * (t + Math.max(0, -lean)), unit * (t + Math.max(0, lean))];
}

/** 95 % intervals around `overall`, from the means of replications or of the consecutive batches of one run. */
export function intervalsOf(
  overall: Means,
  parts: readonly Means[],
  areConsecutive: boolean,
): Partial<Record<MeasureName, Interval>> {
  const intervals: Partial<Record<MeasureName, Interval>> = {};
  for (const name of MEASURES) {
    const mean = overall[name];
    const values = parts.flatMap((part) => part[name] ?? []);
    if (mean === null || values.length < 2) continue;
    const [below, above] = marginsOf(values, areConsecutive);
    intervals[name] = [Math.max(0, mean - below), Math.min(name === "utilisation" ? 1 : Infinity, mean + above)];
  }
  return intervals;
}
