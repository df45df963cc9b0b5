import { provisionalPlacement, recordLoad } from "../fuzzy/provisional.ts";
import type { Workshop } from "../prediction/predictor.ts";
import { continueTrial, usefulReplicas } from "./futility.ts";
import type { TargetKnowledge } from "./knowledge.ts";
import { updateModel } from "./model.ts";
import type { TargetObservation } from "./observation.ts";
import { review } from "./review.ts";
import type { PolicyTarget } from "./settings.ts";
import type { Situation } from "./situation.ts";
import { observe } from "./window.ts";

/** What all targets share in one step. */
export interface Turn extends Pick<Situation, "elapsed" | "window" | "impairment"> {
  readonly workshop: Workshop;
  readonly replay: boolean;
  /** Wall time, for the time of day alone. */
  readonly time: number;
  readonly interval: number;
  /** How much rehearsing is left to do in this step, for whichever target first needs it. */
  rehearsalTicks: number;
}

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
  const completed = !isTelling ? null : review(recent, window, elapsed, seen, traffic);
  recent.trial = continueTrial(recent.trial, traffic.rate, completed, target.slo.latency);
  const replicas = seen.replicas ?? recent.decided;
  const predictor = updateModel(workshop, known, seen, {
    target,
    elapsed,
    window,
    traffic,
    replicas,
    impairment,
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
    ceiling: Math.min(target.replicas.max, seen.limit ?? Infinity),
    placement: learned.calibration ?? provisionalPlacement(learned.seen),
    provisional: !learned.calibration,
    futile: usefulReplicas(recent.trial) !== null,
    predictor,
    checker: target.fuzzy.checkStepDown && learned.plant.serviceEvidence > 0 ? predictor : null,
  };
}
