// Why the objective cannot be held as things are. The model's word alone is not enough to send an operator looking for a
// fault: an obstacle stands only while the requests bear it out.
import { windowsIn } from "../../model/evidence.ts";
import type { ServiceModel } from "../../model/service-model.ts";
import type { PlanningInputs } from "./inputs.ts";

export type Obstacle = "service-too-slow" | "maximum-too-low" | "replicas-do-not-help";

/** An obstacle is over once the objective has held for as many requests as it would have made so many late of. */
const DISPROVED_AFTER = 3;

/** Windows. In fewer, a queue on one replica cannot be told from slow service. */
const MIN_EVIDENCE = 6;

interface Present {
  readonly rate: number;
  readonly ready: number;
  /** The requests that have ended since the objective was last missed. */
  readonly heldFor: number;
}

export function obstacleOf(
  { service: { curves }, range, allowed }: PlanningInputs,
  { evidence, failing }: ServiceModel,
  { rate, ready, heldFor }: Present,
): Obstacle | null {
  const stands = (share: number): boolean => share > allowed && share * heldFor < DISPROVED_AFTER;
  const isMeasured = windowsIn(evidence) >= MIN_EVIDENCE && evidence.every(({ late }) => late > allowed);
  if (isMeasured && stands(curves.correction.scale * curves.modelledShare(0, 1))) return "service-too-slow";
  if (stands(failing + (isMeasured ? curves.idleShare : 0))) return "replicas-do-not-help";
  // Replicas that are still to start, or a backlog that they will drain, say nothing against the maximum.
  const isTooFew = ready >= range.max && stands(failing + curves.settledShare(rate / curves.capacity / ready, ready));
  return isTooFew ? "maximum-too-low" : null;
}
