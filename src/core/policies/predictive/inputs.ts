// The planning inputs: from what is learned of a target to the terms in which the policy chooses.

import type { Situation } from "../../analyse.ts";
import type { Placement } from "../../calibration.ts";
import type { Curves } from "../../model/curves.ts";
import { type ServiceModel, unloadedLatencyOf } from "../../model/service-model.ts";
import { cautiousStartupOf } from "../../model/startup.ts";
import { warmUpOf } from "../../model/transients.ts";
import type { ReplicaRange } from "../../target.ts";
import type { Service } from "./choice.ts";
import type { Horizon } from "./forecaster.ts";

/** The target as it is known at the moment. */
export interface PlanningInputs {
  readonly service: Service;
  readonly horizon: Horizon;
  readonly placement: Placement;
  readonly range: ReplicaRange;
  /** The share of requests that may be late, and the part of it that replicas can do something about. */
  readonly allowed: number;
  readonly avoidable: number;
}

/** Seconds. A shorter span would be mostly the noise of counting, and so would one of few requests for each replica. */
const SPAN = 20;
const SPAN_IN_REQUESTS = 10;
/** The span begins this share of a start-up time from now, so that it lies around the moment when a replica serves. */
const LEAD = 0.7;
/** Seconds of delay that `LEAD` has room for: that of figures which cover 2 s and are read every 2 s. */
const USUAL_DELAY = 2;
/** In unloaded latencies. An objective that leaves less is reckoned with as if it left this much. */
const MIN_SLACK = 0.5;
/** What no count removes may take this part of the error budget. Beyond it, it is not chased. */
export const MAX_UNAVOIDABLE = 0.6;

/** Figures that cover `covered` seconds are half that old when read, and are acted on for an interval. */
export function horizonOf(model: ServiceModel, curves: Curves | null, covered: number, interval: number): Horizon {
  const delay = Math.max(0, (covered + interval) / 2 - USUAL_DELAY);
  const span = Math.max(SPAN, curves ? SPAN_IN_REQUESTS / curves.capacity : 0);
  return { lead: LEAD * cautiousStartupOf(model) + delay, span };
}

export function planningInputs(
  { target: { slo, replicas }, ceiling, placement }: Situation,
  model: ServiceModel,
  curves: Curves,
  horizon: Horizon,
): PlanningInputs {
  const { replica, capacity, idleShare } = curves;
  const allowed = 1 - slo.attainment;
  const unloaded = unloadedLatencyOf(replica);
  const slack = Math.max(MIN_SLACK * unloaded, slo.latency - unloaded);
  return {
    service: { curves, capacity, idleShare, slack, startup: cautiousStartupOf(model), warmUp: warmUpOf(model) },
    horizon,
    placement,
    range: { min: replicas.min, max: Math.max(replicas.min, ceiling) },
    allowed,
    avoidable: allowed - Math.min(MAX_UNAVOIDABLE * allowed, idleShare + model.failing),
  };
}
