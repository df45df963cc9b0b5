// From what is learned of a target to the terms in which the policy reckons.
import type { Situation } from "../../control/situation.ts";
import { LateCurves } from "../../prediction/late-curves.ts";
import { type Plant, startupOf } from "../../prediction/plant.ts";
import type { Table } from "../../prediction/table.ts";
import type { Horizon } from "./forecast.ts";
import type { Working } from "./knowledge.ts";
import type { Stage } from "./rehearsal.ts";

/** Seconds. A shorter span would be mostly the noise of counting, and so would one of few service times. */
const SPAN = 20;
const SPAN_IN_SERVICE_TIMES = 10;
/** The span begins this share of a start-up time from now, so that it lies around the moment when a replica serves. */
const LEAD = 0.7;
/** Seconds after which the curves are drawn again, and the drift in their terms that does so at once. */
const CURVES_LIFETIME = 120;
const DRIFT = 1.1;

/** `delay` is how old the load is, on average, by the time that it is acted on. */
export function horizonOf(plant: Plant, delay: number): Horizon {
  const span = Math.max(SPAN, SPAN_IN_SERVICE_TIMES * (plant.serviceTime ?? 0));
  return { lead: LEAD * startupOf(plant) + delay, span };
}

export function differ(a: number, b: number, factor: number): boolean {
  return a > b * factor || b > a * factor;
}

export function stageOf(
  { target, ceiling, placement, elapsed }: Situation,
  plant: Plant,
  working: Working,
  table: Table,
  horizon: Horizon,
): Stage {
  const { routing, concurrency, slo, replicas } = target;
  const serviceTime = Math.max(1e-6, plant.serviceTime ?? 0);
  const patience = Math.max(0.01, (slo.latency - plant.overhead) / serviceTime);
  working.curvesAge += elapsed;
  if (
    !working.curves ||
    working.curvesAge > CURVES_LIFETIME ||
    differ(patience, working.curves.queueing.patience, DRIFT)
  ) {
    working.curves = new LateCurves(table, { routing, concurrency, variability: plant.variability, patience });
    working.curvesAge = 0;
  }
  const { curves } = working;
  curves.refine(elapsed);
  const budget = 1 - slo.attainment;
  return {
    service: {
      curves,
      capacity: (concurrency * plant.relief) / serviceTime,
      slack: Math.max(0.1, patience - 1) * serviceTime,
      startup: startupOf(plant),
    },
    horizon,
    placement,
    range: { min: replicas.min, max: Math.max(replicas.min, ceiling) },
    // What no replica can mend is not chased. Queueing may then add half a budget to it.
    allowed: Math.min(1, Math.max(budget, Math.max(curves.idleShare, working.surprise.excused) + budget / 2)),
  };
}
