// Where it is dear to be caught short, the replicas for a past peak are kept for a while.
import type { Situation } from "../../analyse.ts";
import { type Guard, highestNeed } from "../../guards.ts";
import type { Recent } from "../../state.ts";
import type { PlanningInputs } from "./inputs.ts";

/** Seconds. However dear a start is, a replica that has not been needed for so long goes. */
const MAX_KEPT = 6 * 3600;
/** Lateness on replicas as idle as this comes of batches, which no forecast of the mean load shows. */
const IDLE = 0.3;
const KEPT_FOR_BATCHES = 600;
/** At the peak, the replicas that are kept are no busier than this, and spend no more than this share of the budget. */
const PEAK = { utilisation: 0.85, spending: 0.25 } as const;
/** Loads that are this close count as one, which keeps their list short. */
const LOAD_STEP = 1.05;

export function peakGuard(recent: Recent, situation: Situation, inputs: PlanningInputs, price: number): Guard<string> {
  const { elapsed, replicas, traffic } = situation;
  const { curves, capacity, idleShare, warmUp } = inputs.service;
  const { extra, power } = curves.correction;
  const hasBatches = power > 0 && extra * IDLE ** power > inputs.allowed;
  // As with renting skis: they stay until they have cost as much as warming new ones would.
  const forWarmUp = Math.min(MAX_KEPT, price * warmUp);
  const code = hasBatches && forWarmUp < KEPT_FOR_BATCHES ? "unexplained-lateness" : "slow-warm-up";
  const keptFor = Math.max(forWarmUp, hasBatches ? KEPT_FOR_BATCHES : 0);
  const rate = LOAD_STEP ** Math.ceil(Math.log(traffic.rate) / Math.log(LOAD_STEP));
  const peak = highestNeed(recent, rate, elapsed, keptFor) / capacity;
  if (keptFor < situation.window || replicas === null) return { code };
  let needed = Math.ceil(peak / PEAK.utilisation);
  const tolerated = idleShare + PEAK.spending * inputs.avoidable;
  while (needed > 0 && needed < replicas && curves.lateShare(peak / needed, needed) > tolerated) needed++;
  return { code, atLeast: Math.min(needed, replicas) };
}
