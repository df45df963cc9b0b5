// The controller of Gand et al.: fuzzy inference on the load, with the sets shifted against the roundtrip objective.

import { hasLasted } from "../../window.ts";
import type { Review, Situation } from "../situation.ts";
import { globalScale, levelAt } from "./inference.ts";
import { clampShift, type FuzzySets, SPREAD, setsOf } from "./sets.ts";

export interface FuzzyProposal {
  readonly kind: "fuzzy";
  readonly replicas: number;
  readonly rate: number;
  /** The share of the replica range that the rate calls for. */
  readonly level: number;
  /** In deviations, negative to the left. `sets` includes it. */
  readonly shift: number;
  readonly sets: FuzzySets;
  /** Whether the sets stand on the safe default, for want of history. */
  readonly provisional: boolean;
  /** Present in the step that moved the sets. */
  readonly adaptation?: { readonly direction: "left" | "right"; readonly latency: number; readonly objective: number };
}

export interface FuzzyKnowledge {
  /** In deviations, negative to the left. */
  shift: number;
  /** The shift when the present run of violations began, to return to if more replicas turn out not to help. */
  shiftBeforeViolation: number | null;
  /** Seconds observed since the last violation. Null while the sets are free to shift right. */
  calmFor: number | null;
}

export function initialFuzzyKnowledge(): FuzzyKnowledge {
  return { shift: 0, shiftBeforeViolation: null, calmFor: null };
}

/** The shift that a review calls for. A shift that could not change the count now would only wind up, so there is none. */
function adapt(
  known: FuzzyKnowledge,
  review: Review,
  { target, ceiling, futile, placement, checker }: Situation,
): number {
  const { adjustmentFactor } = target.fuzzy;
  if (review.meanLatency < target.slo.latency) {
    known.shiftBeforeViolation = null;
    const mayShift = known.calmFor === null && review.replicas > target.replicas.min;
    // Shifting towards a decrease that would be refused only leaves too few replicas when the load next rises.
    return known.shift + (mayShift && (checker?.holds(review.replicas - 1) ?? true) ? adjustmentFactor : 0);
  }
  known.calmFor = 0;
  known.shiftBeforeViolation ??= known.shift;
  if (futile) return known.shiftBeforeViolation;
  if (review.replicas >= ceiling || adjustmentFactor === 0) return known.shift;
  // Below the low centre a shift changes nothing, so the sets are first brought to the load.
  return Math.min(known.shift, (review.rate - placement.median) / placement.stddev + SPREAD) - adjustmentFactor;
}

export function proposeFuzzy(known: FuzzyKnowledge, situation: Situation): FuzzyProposal {
  const { target, placement, provisional, review, traffic, elapsed } = situation;
  if (known.calmFor !== null) {
    known.calmFor = hasLasted(known.calmFor + elapsed, target.fuzzy.calmPeriod) ? null : known.calmFor + elapsed;
  }
  // A new calibration may have moved the limits.
  const before = clampShift(placement, known.shift);
  known.shift = before;
  const shift = review ? clampShift(placement, adapt(known, review, situation)) : before;
  known.shift = shift;

  const level = levelAt(placement, shift, traffic.rate);
  const proposal: FuzzyProposal = {
    kind: "fuzzy",
    replicas: globalScale(level, target.replicas),
    rate: traffic.rate,
    level,
    shift,
    sets: setsOf(placement, shift),
    provisional,
  };
  if (!review || shift === before) return proposal;
  const direction = shift < before ? "left" : "right";
  return { ...proposal, adaptation: { direction, latency: review.meanLatency, objective: target.slo.latency } };
}
