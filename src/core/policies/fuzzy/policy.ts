// The controller of Gand et al.: fuzzy inference on the load, with the sets shifted against the roundtrip objective.

import type { Situation, SteadyWindow } from "../../analyse.ts";
import { type FuzzySets, SPREAD, setsOf } from "../../calibration.ts";
import { hasLasted } from "../../window.ts";
import { clampShift, globalScale, levelAt } from "./inference.ts";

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
  state: FuzzyKnowledge,
  steady: SteadyWindow,
  { target, ceiling, futile, placement, checker }: Situation,
): number {
  const { adjustmentFactor } = target.fuzzy;
  if (steady.meanLatency < target.slo.latency) {
    state.shiftBeforeViolation = null;
    const mayShift = state.calmFor === null && steady.replicas > target.replicas.min;
    // Shifting towards a decrease that would be refused only leaves too few replicas when the load next rises.
    return state.shift + (mayShift && (checker?.holds(steady.replicas - 1) ?? true) ? adjustmentFactor : 0);
  }
  state.calmFor = 0;
  state.shiftBeforeViolation ??= state.shift;
  if (futile) return state.shiftBeforeViolation;
  if (steady.replicas >= ceiling || adjustmentFactor === 0) return state.shift;
  // Below the low centre a shift changes nothing, so the sets are first brought to the load.
  return Math.min(state.shift, (steady.rate - placement.median) / placement.stddev + SPREAD) - adjustmentFactor;
}

export function proposeFuzzy(state: FuzzyKnowledge, situation: Situation): FuzzyProposal {
  const { target, placement, provisional, steady, traffic, elapsed } = situation;
  if (state.calmFor !== null) {
    state.calmFor = hasLasted(state.calmFor + elapsed, target.fuzzy.calmPeriod) ? null : state.calmFor + elapsed;
  }
  // A new calibration may have moved the limits.
  const before = clampShift(placement, state.shift);
  state.shift = before;
  const shift = steady ? clampShift(placement, adapt(state, steady, situation)) : before;
  state.shift = shift;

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
  if (!steady || shift === before) return proposal;
  const direction = shift < before ? "left" : "right";
  return { ...proposal, adaptation: { direction, latency: steady.meanLatency, objective: target.slo.latency } };
}
