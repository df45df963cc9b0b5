// What is kept of a target for each day. All of it adds up, so a day may be written in parts and a period is one sum.
import * as z from "zod";

const amount = z.number().min(0);

/** Requests that ended, and the late ones among them by cause. */
const outcomes = z.object({ requests: amount, slow: amount, refused: amount, failed: amount });
export type Outcomes = z.infer<typeof outcomes>;

/** A stretch in which the objective was missed. Times are seconds since 1970. */
const spell = outcomes.extend({
  from: z.number(),
  to: z.number(),
  /** The round in which most were late, and the reason for its decision, which outlives the journal here. */
  worst: z.object({ time: z.number(), late: amount, reason: z.string() }),
});
export type Spell = z.infer<typeof spell>;

export const totals = outcomes.extend({
  /** The last that was in force, and whether another was before. */
  slo: z.object({ latency: z.number(), attainment: z.number() }).nullable(),
  hasSloChanged: z.boolean(),
  /** The late requests that the objective allowed. */
  allowed: amount,
  /** The requests of which the slow ones were not counted but estimated, and those of which nothing says. */
  estimated: amount,
  untimed: amount,
  /** For which the replicas were known, and for which the requests were. */
  seconds: amount,
  countedSeconds: amount,
  replicaSeconds: amount,
  peak: amount,
  /** The same of the counts that were decided, which a dry run does not set. */
  decidedSeconds: amount,
  decidedPeak: amount,
  /** By its code, for how long something limited the target, and the requests that were late meanwhile. */
  limits: z.record(z.string(), z.object({ seconds: amount, late: amount })),
  spells: z.array(spell),
});
export type Totals = z.infer<typeof totals>;

export const lateOf = ({ slow, refused, failed }: Outcomes): number => slow + refused + failed;

export const NO_OUTCOMES: Outcomes = { requests: 0, slow: 0, refused: 0, failed: 0 };

export function addOutcomes(a: Outcomes, b: Outcomes): Outcomes {
  return {
    requests: a.requests + b.requests,
    slow: a.slow + b.slow,
    refused: a.refused + b.refused,
    failed: a.failed + b.failed,
  };
}

const SUMS = [
  "allowed",
  "estimated",
  "untimed",
  "seconds",
  "countedSeconds",
  "replicaSeconds",
  "decidedSeconds",
] as const;
const MAX_SPELLS = 5;

/** A spell that has gone on replaces what was known of it. */
function worstOf(earlier: readonly Spell[], later: readonly Spell[]): Spell[] {
  const ended = earlier.filter(({ from }) => !later.some((one) => one.from === from));
  return [...ended, ...later].sort((a, b) => lateOf(b) - lateOf(a)).slice(0, MAX_SPELLS);
}

export function addTotals(earlier: Totals | undefined, later: Totals): Totals {
  if (!earlier) return later;
  const [before, slo] = [earlier.slo, later.slo ?? earlier.slo];
  const isSameSlo = !before || (before.latency === slo?.latency && before.attainment === slo.attainment);
  const sum = {
    ...later,
    ...addOutcomes(earlier, later),
    slo,
    hasSloChanged: earlier.hasSloChanged || later.hasSloChanged || !isSameSlo,
    peak: Math.max(earlier.peak, later.peak),
    decidedPeak: Math.max(earlier.decidedPeak, later.decidedPeak),
    limits: { ...earlier.limits },
    spells: worstOf(earlier.spells, later.spells),
  };
  for (const key of SUMS) sum[key] += earlier[key];
  for (const [code, { seconds, late }] of Object.entries(later.limits)) {
    const known = sum.limits[code];
    sum.limits[code] = { seconds: seconds + (known?.seconds ?? 0), late: late + (known?.late ?? 0) };
  }
  return sum;
}

/** By target. */
export type Day = Map<string, Totals>;

export function addDay(day: Day, later: Iterable<readonly [string, Totals]>): Day {
  for (const [name, own] of later) day.set(name, addTotals(day.get(name), own));
  return day;
}

/** Such as 2026-12-25, in UTC. */
export const dateOf = (time: number): string => new Date(1000 * time).toISOString().slice(0, 10);
