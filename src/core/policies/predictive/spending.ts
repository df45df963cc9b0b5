// The late requests that the price answers for. The operator's error budget counts them all, but no price can buy back
// a call that failed at once or whose service alone was too slow.
import type { Situation } from "../../analyse.ts";
import type { Spending } from "../../budget.ts";
import { unloadedLatencyOf } from "../../model/service-model.ts";
import { servedShareOf, type TargetObservation } from "../../observation.ts";
import { quickFailuresOf } from "../../outcomes.ts";
import { MAX_UNAVOIDABLE, type PlanningInputs } from "./inputs.ts";

/** So many unavoidable late requests may come together by chance. */
const CHANCE = 10;
/** The share that is late on any count is only estimated, and an error in it must not pile up as debt. */
export const IDLE_MARGIN = 1.25;

/** A histogram with no bound at the objective may hide a third of the requests that wait too long. */
const HIDDEN = 0.5;

/** Where only the mean is measured, the waiting in it is taken to be exponential. */
function lateShareFromMean({ target, traffic }: Situation, { service }: PlanningInputs): number {
  const { replica } = service.curves;
  const unloaded = unloadedLatencyOf(replica);
  const wait = (traffic.meanLatency ?? 0) - unloaded;
  const slack = Math.max(0, target.slo.latency - unloaded);
  return Math.min(1, service.idleShare + (wait > 0 ? Math.exp(-slack / (wait + replica.serviceTime / 2)) : 0));
}

/** The step's requests, and all that were late. */
export function spendingOf(observed: TargetObservation, situation: Situation, inputs: PlanningInputs): Spending {
  const { elapsed } = situation;
  const requests = (observed.throughput ?? observed.rate ?? 0) * elapsed;
  const lateShare = observed.lateShare ?? 1 - servedShareOf(observed) * (1 - lateShareFromMean(situation, inputs));
  return { requests, late: lateShare * requests, elapsed };
}

/** The step's share of quick failures, and of refusals in an outage. Only a window can tell whether failures are quick. */
export function failedShareOf(observed: TargetObservation, { target, traffic, isOutage }: Situation): number {
  const quick = quickFailuresOf(traffic, target.slo.latency) > 0 ? (observed.failedShare ?? 0) : 0;
  return quick + (isOutage ? (observed.refusedShare ?? 0) : 0);
}

/**
 * The same without the unavoidable ones that exceed their part of the budget, which `recent` counts towards, and with
 * those that a histogram may hide.
 */
export function excusing(
  recent: { unavoidable: number; readonly isEstimated: boolean },
  { requests, late, elapsed }: Spending,
  failed: number,
  { service, allowed }: PlanningInputs,
): Spending {
  const unavoidable = Math.min(1, failed + IDLE_MARGIN * service.idleShare);
  const beyond = Math.max(0, recent.unavoidable + (unavoidable - MAX_UNAVOIDABLE * allowed) * requests);
  const excused = Math.min(late, Math.max(0, beyond - CHANCE));
  recent.unavoidable = Math.min(2 * CHANCE, beyond - excused);
  const hidden = recent.isEstimated ? HIDDEN * (late - Math.min(1, failed + service.idleShare) * requests) : 0;
  return { requests, late: late - excused + hidden, elapsed };
}
