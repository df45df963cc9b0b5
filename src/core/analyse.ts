import { continueTrial, usefulReplicas } from "./futility.ts";
import { requestedOf, type TargetKnowledge } from "./knowledge.ts";
import { followStarts, updateModel } from "./learning.ts";
import { isUnplaced } from "./model/plant.ts";
import type { TargetObservation } from "./observation.ts";
import { provisionalPlacement, recordLoad } from "./policies/fuzzy/provisional.ts";
import type { Situation, Turn } from "./policies/situation.ts";
import { review } from "./review.ts";
import type { PolicyTarget } from "./settings.ts";
import { observe } from "./window.ts";

/** Takes an observation into the knowledge and says where the target stands. Null if its load is unknown. */
export function analyse(
  target: PolicyTarget,
  known: TargetKnowledge,
  seen: TargetObservation | undefined,
  { elapsed, window, impairment, workshop }: Turn,
): Situation | null {
  const { learned, recent } = known;
  const traffic = observe(recent.window, window, elapsed, seen);
  if (!seen || !traffic) {
    // A round that is missed now and then, as when reads are slow, only delays the review.
    if (recent.window.unknownFor > window / 2 || recent.window.knownFor === 0) recent.steadyFor = 0;
    return null;
  }
  if (!learned.calibration) recordLoad(learned.seen, traffic.rate, elapsed);
  const isTelling = !impairment && !recent.isOverruled;
  if (!isTelling) recent.steadyFor = 0;
  const completed = isTelling ? review(recent, window, elapsed, seen, traffic) : null;
  recent.trial = continueTrial(recent.trial, traffic.rate, completed, target.slo.latency);
  const replicas = requestedOf(recent, seen);
  followStarts(known, seen, elapsed);
  const isDisturbed =
    Boolean(seen.rollout || seen.unplaced || impairment) || isUnplaced(learned.plant, recent.missingFor);
  const predictor = updateModel(workshop, known, seen, {
    target,
    elapsed,
    window,
    traffic,
    replicas,
    isDisturbed,
    review: completed,
  });
  // Spelled out, since adding keys after a spread takes V8's slow path at every step.
  return {
    target,
    elapsed,
    window,
    traffic,
    replicas,
    review: completed,
    impairment,
    isFirstSight: recent.window.knownFor <= elapsed,
    isOverruled: recent.isOverruled,
    isDisturbed,
    ceiling: Math.min(target.replicas.max, seen.limit ?? Infinity),
    placement: learned.calibration ?? provisionalPlacement(learned.seen),
    provisional: !learned.calibration,
    futile: usefulReplicas(recent.trial) !== null,
    predictor,
    checker: target.fuzzy.checkStepDown && learned.plant.serviceEvidence > 0 ? predictor : null,
  };
}
