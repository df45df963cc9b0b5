// The guards on every decision, a hold included, whatever the policy.

import type { Guard } from "./guards.ts";
import { requestedOf } from "./knowledge.ts";
import type { TargetObservation } from "./observation.ts";
import type { Plan, Subject } from "./plan.ts";
import type { Turn } from "./policies/situation.ts";
import { scheduledRange } from "./schedule.ts";
import { downstreamCap, hasPolicy } from "./settings.ts";
import { hasLasted } from "./window.ts";

/** Seconds. */
const LONGEST_BLINDNESS = 30;

/** A call that is still running keeps its replica, and so does one that the platform has just woken it for. */
function isIdle(seen: TargetObservation | undefined, decided: number | null): boolean {
  const wasWoken = decided === 0 && (seen?.replicas ?? 0) > 0;
  return seen?.rate === 0 && !seen.throughput && seen.inFlight === 0 && !seen.rollout && !wasWoken;
}

function isAsleep({ target, known: { recent }, seen }: Subject, { proposal }: Plan, elapsed: number): boolean {
  if (!hasPolicy(target) || !target.scaleToZero) return false;
  const { after } = target.scaleToZero;
  // Found at zero, as after a restart, it stays there unless something speaks for waking it.
  if (seen?.replicas === 0) recent.idleFor = after;
  // One lost reading neither wakes it nor counts as idle. For longer, nobody would notice a caller.
  const isBlind = typeof seen?.rate !== "number";
  // While the platform is away nothing can be woken, so the wait begins when it is back.
  if (seen) recent.blindFor = isBlind ? recent.blindFor + elapsed : 0;
  if (isBlind && (seen?.replicas ?? recent.decided) === 0 && recent.blindFor <= LONGEST_BLINDNESS) return true;
  recent.idleFor = isIdle(seen, recent.decided) ? recent.idleFor + elapsed : 0;
  const isRushDue = proposal.kind === "predictive" && proposal.rush !== null;
  return hasLasted(recent.idleFor, after) && !isRushDue;
}

/** Of two or more, one serves while another restarts. Going to zero is meant to leave none. */
function hazardGuard({ hazard, replicas, ready }: TargetObservation, wantsNone: boolean): Guard[] {
  if (!hazard || typeof replicas !== "number") return [];
  if (hazard === "restarts-replicas") {
    if (wantsNone || ready === 0) return [];
    if ((ready ?? replicas) > 1) return [{ code: hazard, atLeast: Math.min(2, replicas) }];
  }
  return [{ code: hazard, atLeast: replicas, atMost: replicas }];
}

/** In order: a later one overrules an earlier one. */
export function boundsOf(subject: Subject, plan: Plan, { time, elapsed }: Turn): Guard[] {
  const { target, known, seen } = subject;
  const { replicas, schedules } = target;
  const range = schedules && scheduledRange(schedules, time);
  const sleeps = isAsleep(subject, plan, elapsed) && !range?.min;
  const present = requestedOf(known.recent, seen);
  const pinned = seen?.pinned ?? null;
  return [
    // Swarm would take the tasks that are not running yet, which are the new version's.
    { code: "rollout", atLeast: seen?.rollout && seen.hazard !== "resumes-rollout" ? seen.replicas : null },
    { code: "scheduled-minimum", atLeast: range?.min },
    { code: "scheduled-maximum", atMost: range?.max },
    { code: "downstream", atMost: downstreamCap(target) },
    { code: "pinned", atLeast: pinned, atMost: pinned },
    { code: "maximum", atMost: replicas.max },
    { code: "platform-limit", atMost: seen?.limit },
    { code: "minimum", atLeast: replicas.min },
    { code: "asleep", atMost: sleeps && pinned === null ? 0 : null },
    { code: "paused", atLeast: seen?.paused ? present : null, atMost: seen?.paused ? present : null },
    ...(seen ? hazardGuard(seen, pinned === null ? sleeps : pinned === 0) : []),
  ];
}
