// The replays that the verdict on a lone target rests on: were one of them to come out the other way, so would it.
import type { PolicyTarget } from "../../core/settings.ts";
import type { Outcome } from "./job.ts";
import { BASELINE, withMinimum } from "./policies.ts";
import type { TargetResult } from "./replay.ts";

/** Costs within 1 % are no ground for choosing a policy. */
export const TIE = 1.01;

export interface Claim {
  readonly policy: string;
  readonly target: PolicyTarget;
  /** Null for a miss that a search cut short. */
  readonly result: TargetResult | null;
}

const heldBy = ({ targets, raised }: Outcome): TargetResult | null =>
  targets.find(({ score }) => score.holds) ?? raised;

/** The setting that came nearest to holding for less, and what it costs at least. */
function nearestMiss(outcome: Outcome, range: { min: number; max: number }, hours: number): [Claim, number] | null {
  const { name: policy, targets, tuned } = outcome;
  const [[plain], held] = [targets, heldBy(outcome)];
  if (!plain || (tuned && policy !== BASELINE)) return null;
  const minimum = held ? held.target.replicas.min - 1 : policy === BASELINE ? range.max : range.min;
  if (minimum < range.min) return null;
  const result = minimum === plain.target.replicas.min ? plain : null;
  const least = result?.score.replicaHours ?? (held ? held.score.replicaHours - hours : minimum * hours);
  return [{ policy, target: withMinimum(plain.target, minimum), result }, least];
}

/**
 * Cheapest first, the ways to hold that the verdict names; then the misses that would have been cheaper. `range` is of
 * the minimums that were tried, and `hours` the length of a run.
 */
export function claimsOf(outcomes: readonly Outcome[], range: { min: number; max: number }, hours: number): Claim[] {
  const holding = outcomes
    .flatMap((outcome) => {
      const result = heldBy(outcome);
      return result ? { policy: outcome.name, target: result.target, result } : [];
    })
    .sort((a, b) => a.result.score.replicaHours - b.result.score.replicaHours);
  const best = holding[0]?.result.score.replicaHours ?? Infinity;
  const tied = holding.filter(({ result }) => result.score.replicaHours <= TIE * best);
  // A fixed count wins every tie, and the verdict then stands or falls with it alone.
  const fixed = tied.filter(({ policy }) => policy === BASELINE);
  const named = fixed.length > 0 ? fixed : holding.slice(0, Math.max(2, tied.length));
  const misses = outcomes.flatMap((outcome) => {
    const [claim, least = Infinity] = nearestMiss(outcome, range, hours) ?? [];
    return claim && TIE * least < best ? claim : [];
  });
  return [...named, ...misses];
}
