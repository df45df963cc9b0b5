// Moving averages of the load, and the blend of them that tells best what it is now.

/** How far back each average looks, in spans of the forecast: 4 s to 15 min for a span of 20 s. */
const AVERAGE_SPANS = [0.2, 0.6, 2, 7.5, 45];
export const AVERAGES = AVERAGE_SPANS.length;
/** The average against which the trend is taken. */
export const TREND_BASE = 3;
/** In spans, how long an average's errors are remembered. */
const AVERAGE_ERROR_MEMORY = 0.7;
/** An average whose squared error is 6 % above the best one's gets half its weight. */
const SHARPNESS = 12;
/** Keeps the errors above zero, since they are divided by. */
const MIN_MISS = 1e-6;

export interface Averages {
  readonly rates: Float64Array;
  readonly errors: Float64Array;
  seconds: number;
}

export function emptyAverages(): Averages {
  return { rates: new Float64Array(AVERAGES), errors: new Float64Array(AVERAGES).fill(1), seconds: 0 };
}

/** Takes in a rate, and returns the blend: the long averages while the load is steady, the short ones after a jump. */
export function addRate(averages: Averages, rate: number, elapsed: number, span: number): number {
  const { rates, errors } = averages;
  averages.seconds += elapsed;
  let least = Infinity;
  for (let i = 0; i < AVERAGES; i++) {
    const [before, error] = [rates[i] ?? 0, errors[i] ?? 0];
    // Counts vary by their root, so this weighs an error alike at any load.
    const missed = (rate - before) ** 2 / (rate + before + 1 / elapsed) + MIN_MISS;
    const fresh = Math.min(1, elapsed / (AVERAGE_ERROR_MEMORY * span));
    errors[i] = (1 - fresh) * error + fresh * missed;
    least = Math.min(least, errors[i] ?? 0);
    const gain = Math.max(1 - Math.exp(-elapsed / ((AVERAGE_SPANS[i] ?? 1) * span)), elapsed / averages.seconds);
    rates[i] = before + (rate - before) * gain;
  }
  let [sum, weights] = [0, 0];
  for (let i = 0; i < AVERAGES; i++) {
    const weight = (least / (errors[i] ?? 1)) ** SHARPNESS;
    sum += weight * (rates[i] ?? 0);
    weights += weight;
  }
  return sum / weights;
}
