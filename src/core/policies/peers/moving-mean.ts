/** A metric's mean over the last `length` seconds, by the rules of Knative's buckets. */
export interface MovingMean {
  readonly length: number;
  /** Oldest first. Each stands for the step that it ended. */
  readonly readings: { readonly from: number; readonly to: number; readonly value: number }[];
  /** When the readings began, or began again after a silence as long as the window. */
  since: number;
  /** The seconds of readings to average: fewer than `length` if each is already a mean that reaches further back. */
  reach: number;
}

export interface Reading {
  readonly now: number;
  readonly elapsed: number;
  readonly value: number;
  /** The seconds that `value` is a mean of, if not `elapsed`. */
  readonly span?: number | null | undefined;
}

export function emptyMean(length: number): MovingMean {
  return { length, readings: [], since: 0, reach: length };
}

export function record(mean: MovingMean, { now, elapsed, value, span }: Reading): void {
  const { readings, length } = mean;
  while (readings[0] && readings[0].to <= now - length) readings.shift();
  if (readings.length === 0) mean.since = now - elapsed;
  readings.push({ from: now - elapsed, to: now, value });
  // The 20 s means of the last 40 s already cover a minute.
  mean.reach = Math.max(elapsed, length - Math.max(0, (span ?? elapsed) - elapsed));
}

/** Only the time from the first reading to the last counts, and a gap between them counts as zero. */
export function meanAt({ readings, since, reach }: MovingMean, now: number): number {
  const start = Math.max(since, now - reach);
  const seconds = (readings.at(-1)?.to ?? start) - start;
  let sum = 0;
  for (const { from, to, value } of readings) sum += value * Math.max(0, to - Math.max(from, start));
  return seconds > 0 ? sum / seconds : 0;
}
