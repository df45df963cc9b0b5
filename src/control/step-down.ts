// Under `fuzzy`, the model has a say in a decrease.
import type { Prediction } from "../prediction/live-state.ts";
import type { Guard } from "./guards.ts";
import type { Recent } from "./knowledge.ts";
import type { Situation } from "./situation.ts";

export interface Verdict {
  readonly guard: Guard;
  /** Of the decrease that it allows, if it simulated one. */
  readonly prediction?: Prediction;
}

/**
 * Cuts a decrease short at the fewest replicas that the table says will do, and refuses it altogether if a run from
 * the live state says otherwise. That run is then not repeated for a window.
 */
export function checkStepDown(
  recent: Recent,
  proposed: number,
  { checker, replicas, elapsed, window, futile }: Situation,
): Verdict {
  const code = "predicted-violation";
  recent.refusedFor = Math.max(0, recent.refusedFor - elapsed);
  // Replicas that have been found not to help are beyond the model, which knows only queues.
  if (!checker || replicas === null || proposed >= replicas || futile) return { guard: { code } };
  const fewest = recent.refusedFor > 0 ? replicas : checker.fewestHolding(proposed, replicas);
  if (fewest === replicas) return { guard: { code, atLeast: replicas } };
  const prediction = checker.change(fewest);
  if (!checker.breaks(prediction)) return { guard: { code, atLeast: fewest }, prediction };
  recent.refusedFor = window;
  return { guard: { code, atLeast: replicas } };
}
