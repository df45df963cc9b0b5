// The planning inputs: from what is learned of a target to the terms in which the policy chooses.

import type { Situation } from "../../analyse.ts";
import type { Placement } from "../../calibration.ts";
import { type CurveCache, emptyCurveCache, idleShareOf, refineCurves } from "../../model/late-curves.ts";
import { MIN_SERVICE_TIME, type ServiceModel } from "../../model/service-model.ts";
import { cautiousStartupOf } from "../../model/startup.ts";
import type { Table } from "../../model/table.ts";
import type { ReplicaRange } from "../../target.ts";
import type { Service } from "./choice.ts";
import type { Horizon } from "./forecaster.ts";

/** The target as it is known at the moment. */
export interface PlanningInputs {
  readonly service: Service;
  readonly horizon: Horizon;
  readonly placement: Placement;
  readonly range: ReplicaRange;
  /** The share of requests that may be late. */
  readonly allowed: number;
}

export interface RecentCurves {
  curves: CurveCache | null;
  /** Seconds since they were drawn. */
  curvesAge: number;
}

/** Seconds. A shorter span would be mostly the noise of counting, and so would one of few service times. */
const SPAN = 20;
const SPAN_IN_SERVICE_TIMES = 10;
/** The span begins this share of a start-up time from now, so that it lies around the moment when a replica serves. */
const LEAD = 0.7;
/** Seconds after which the curves are drawn again, and the drift in their terms that does so at once. */
const CURVES_LIFETIME = 120;
const DRIFT = 1.1;
/** Seconds of delay that `LEAD` has room for: that of figures which cover 2 s and are read every 2 s. */
const USUAL_DELAY = 2;
/** In service times. An objective that leaves less is reckoned with as if it left this much. */
const MIN_PATIENCE = 0.01;
const MIN_SLACK = 0.1;

/** Figures that cover `covered` seconds are half that old when read, and are acted on for an interval. */
export function horizonOf(model: ServiceModel, covered: number, interval: number): Horizon {
  const delay = Math.max(0, (covered + interval) / 2 - USUAL_DELAY);
  const span = Math.max(SPAN, SPAN_IN_SERVICE_TIMES * (model.serviceTime ?? 0));
  return { lead: LEAD * cautiousStartupOf(model) + delay, span };
}

export function differ(a: number, b: number, factor: number): boolean {
  return a > b * factor || b > a * factor;
}

export function planningInputs(
  { target, ceiling, placement, elapsed, impairment }: Situation,
  model: ServiceModel,
  recent: RecentCurves,
  table: Table,
  horizon: Horizon,
): PlanningInputs {
  const { routing, concurrency, slo, replicas } = target;
  const serviceTime = Math.max(MIN_SERVICE_TIME, model.serviceTime ?? 0) / (impairment?.speed ?? 1);
  const patience = Math.max(MIN_PATIENCE, (slo.latency - model.overhead) / serviceTime);
  recent.curvesAge += elapsed;
  if (
    !recent.curves ||
    recent.curvesAge > CURVES_LIFETIME ||
    routing !== recent.curves.queueing.routing ||
    concurrency !== recent.curves.queueing.concurrency ||
    differ(patience, recent.curves.queueing.patience, DRIFT)
  ) {
    recent.curves = emptyCurveCache({ routing, concurrency, variability: model.variability, patience });
    recent.curvesAge = 0;
  }
  const curves = { table, ...recent.curves };
  refineCurves(curves, elapsed);
  const budget = 1 - slo.attainment;
  return {
    service: {
      curves,
      capacity: (concurrency * model.relief) / serviceTime,
      slack: Math.max(MIN_SLACK, patience - 1) * serviceTime,
      startup: cautiousStartupOf(model),
    },
    horizon,
    placement,
    range: { min: replicas.min, max: Math.max(replicas.min, ceiling) },
    // What service alone makes late is not chased. Queueing may then add half a budget to it.
    allowed: Math.min(1, Math.max(budget, idleShareOf(curves) + budget / 2)),
  };
}
