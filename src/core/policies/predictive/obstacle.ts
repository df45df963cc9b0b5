// Why the objective cannot be held as things are. The model's word alone is not enough to send an operator looking for a
// fault: an obstacle stands only while the requests bear it out.
import type { ServiceModel } from "../../model/service-model.ts";
import type { PlanningInputs } from "./inputs.ts";

export type Obstacle = "service-too-slow" | "maximum-too-low" | "replicas-do-not-help";

/** An obstacle is over once the objective has held for as many requests as it would have made so many late of. */
const DISPROVED_AFTER = 3;

/** `lateShare` is expected on `replicas`, and `heldFor` requests have ended since the objective was last missed. */
export function obstacleOf(
  { service: { curves }, range, allowed }: PlanningInputs,
  { evidence, failing }: ServiceModel,
  { replicas, lateShare, heldFor }: Readonly<Record<"replicas" | "lateShare" | "heldFor", number>>,
): Obstacle | null {
  const stands = (share: number): boolean => share > allowed && share * heldFor < DISPROVED_AFTER;
  const isMeasured = evidence.length > 0 && evidence.every(({ late }) => late > allowed);
  if (isMeasured && stands(curves.correction.scale * curves.modelledShare(0, 1))) return "service-too-slow";
  if (stands(failing + (isMeasured ? curves.idleShare : 0))) return "replicas-do-not-help";
  return replicas >= range.max && stands(lateShare) ? "maximum-too-low" : null;
}
