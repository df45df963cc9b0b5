// Guards: the floors and ceilings that a proposal passes on its way to a decision.

import type { Situation, StepContext, TargetContext } from "./analyse.ts";
import type { GuardChange } from "./decision.ts";
import { isStartOverdue, isUnplaced } from "./model/startup.ts";
import type { TargetObservation } from "./observation.ts";
import { quickFailuresOf } from "./outcomes.ts";
import { scheduledRange } from "./schedule.ts";
import { type Recent, requestedOf, type TargetState } from "./state.ts";
import { type AnyTarget, downstreamCap, type ScaledTarget } from "./target.ts";
import { hasLasted } from "./window.ts";

export type GuardWording = Readonly<Record<string, (replicas: number) => string>>;

/** Each guard's code, and what it says of the count that it leaves. A policy may have more of its own. */
export const GUARD_WORDING = {
  "warming-up": (replicas) => `keeping ${replicas} until a full window of load has been seen`,
  "recent-need": (replicas) => `keeping ${replicas}, as needed a moment ago`,
  "objective-broken": (replicas) => `keeping ${replicas} while the objective is broken`,
  rollout: (replicas) => `keeping ${replicas} while a new version rolls out`,
  "no-gain": (replicas) =>
    `capped at ${replicas} because more cannot help: look for a slow dependency or a full network`,
  reserve: (replicas) => `raised to ${replicas} to keep the warm reserve`,
  failing: (replicas) => `keeping ${replicas} while most calls fail, so that a rollback finds them there`,
  "node-impaired": (replicas) => `keeping ${replicas} while a node is hot or under-powered`,
  unplaced: (replicas) => `capped at ${replicas}, as those asked for before have found no room: the cluster is full`,
  "awaiting-room": (replicas) => `keeping ${replicas}, so that the replica which has no room starts once there is some`,
  "spoils-rollback": (replicas) =>
    `keeping ${replicas} until the rollout ends, as scaling would spoil Swarm's rollback`,
  "resumes-rollout": (replicas) => `keeping ${replicas}, as scaling would resume a paused rollout`,
  "restarts-replicas": (replicas) =>
    `keeping ${replicas}, as faas-swarm restarts the replicas when it first scales them, and none would be left serving`,
  "scheduled-minimum": (replicas) => `raised to the scheduled minimum of ${replicas}`,
  "scheduled-maximum": (replicas) => `capped at the scheduled maximum of ${replicas}`,
  downstream: (replicas) => `capped at ${replicas}, all that the downstream limit allows`,
  "cluster-full": (replicas) => `capped at ${replicas}, its share of the cluster`,
  asleep: () => "asleep until the next request",
  pinned: (replicas) => `pinned at ${replicas}`,
  paused: (replicas) => `paused at ${replicas}`,
  "override-lost": (replicas) => `keeping ${replicas}, as a pause or pin may have been lost with a damaged file`,
  minimum: (replicas) => `raised to the minimum of ${replicas}`,
  maximum: (replicas) => `capped at the maximum of ${replicas}`,
  "platform-limit": (replicas) => `capped at ${replicas}, all that the platform grants`,
} satisfies GuardWording;

export type GuardCode = keyof typeof GUARD_WORDING;

/** Under these, the count says nothing of the policy, which therefore learns nothing of its price or its shift. */
export const OVERRULING: ReadonlySet<string> = new Set<GuardCode>([
  "scheduled-maximum",
  "downstream",
  "pinned",
  "paused",
  "override-lost",
  "cluster-full",
  "spoils-rollback",
  "resumes-rollout",
  "restarts-replicas",
]);

/** A guard is a floor or a ceiling on the count. */
export interface Guard<Code extends string = GuardCode> {
  readonly code: Code;
  readonly atLeast?: number | null | undefined;
  readonly atMost?: number | null | undefined;
}

/** Applies guards in order, so a later one overrules an earlier one. */
export function applyGuards(
  proposed: number,
  guards: readonly Guard<string>[],
): { replicas: number; changes: GuardChange[] } {
  const changes: GuardChange[] = [];
  let replicas = proposed;
  for (const { code, atLeast, atMost } of guards) {
    const after = Math.min(atMost ?? Infinity, Math.max(atLeast ?? 0, replicas));
    if (after !== replicas) changes.push({ code, before: replicas, after });
    replicas = after;
  }
  return { replicas, changes };
}

/** Records a need and returns the highest of the last `seconds`. */
export function highestNeed(recent: Recent, need: number, elapsed: number, seconds: number): number {
  for (const one of recent.needs) one.age += elapsed;
  recent.needs = recent.needs.filter(({ amount, age }) => amount > need && !hasLasted(age, seconds));
  recent.needs.push({ amount: need, age: 0 });
  return recent.needs[0]?.amount ?? need;
}

export function warmingUp(recent: Recent, { replicas, window }: Situation): Guard {
  return { code: "warming-up", atLeast: hasLasted(recent.window.knownFor, window) ? null : replicas };
}

/** On a full cluster, or where more replicas cannot help, no more are asked for than would be this busy. */
const PLAIN_UTILISATION = 0.6;

function noGain({ futile, curves, traffic }: Situation): Guard {
  const useful = futile && curves ? Math.ceil(traffic.rate / curves.capacity / PLAIN_UTILISATION) : null;
  return { code: "no-gain", atMost: useful };
}

/** For a policy that does not price its own moves. They slow a decrease, and an increase only if it is known not to help. */
export function stabilisingGuards(recent: Recent, proposed: number, situation: Situation): Guard[] {
  const { replicas, traffic, target } = situation;
  const need = highestNeed(recent, proposed, situation.elapsed, situation.window);
  const isBroken = traffic.meanLatency !== null && traffic.meanLatency >= target.slo.latency;
  return [
    warmingUp(recent, situation),
    // Otherwise load that hovers at a rounding edge would start and stop a replica every few seconds.
    { code: "recent-need", atLeast: Math.min(need, replicas ?? 0) },
    { code: "objective-broken", atLeast: isBroken ? replicas : null },
    noGain(situation),
  ];
}

/** The reserve lets a replica go only once the load is this much lower, or it would flap at a rounding edge. */
const RESERVE_SLACK = 1.25;
/** Seconds for which a replica that has no room stays asked for after it was last wanted. Waiting costs nothing. */
const AWAIT_ROOM = 600;

const MOST_FAIL = 0.5;

/** The guards that answer to the state of the cluster, under any policy. */
export function clusterGuards(
  { learned: { model }, recent }: TargetState,
  observed: TargetObservation,
  situation: Situation,
  proposed: number,
): Guard[] {
  const { target, traffic, replicas, impairment, elapsed, curves } = situation;
  const busy = curves ? traffic.rate / curves.capacity : 0;
  const isFailing = quickFailuresOf(traffic, target.slo.latency) > MOST_FAIL;
  const withReserve = (load: number): number => Math.ceil(load) + (target.reserve ?? 0);
  const reserved = Math.max(withReserve(busy), Math.min(replicas ?? 0, withReserve(RESERVE_SLACK * busy)));
  const ready = observed.ready ?? Infinity;
  const isOverdue = isStartOverdue(model, recent.increases);
  const haveStarted = isUnplaced(model, recent.missingFor);
  const isFull = ready < (replicas ?? 0) && (observed.unplaced || haveStarted);
  recent.sufficedFor = proposed > ready ? 0 : recent.sufficedFor + elapsed;
  const isAwaited = isFull && proposed === ready && recent.sufficedFor < AWAIT_ROOM;
  // One replica stays asked for, to show when there is room again.
  const plainly = !curves ? Infinity : Math.max(ready + 1, Math.ceil(busy / PLAIN_UTILISATION));
  // While those that have room are still starting, `ready` is too low: withdrawing to it would take away the one that
  // has none, and with it the sign that the cluster is full.
  const withdrawing = Math.min(replicas ?? Infinity, haveStarted ? plainly : Infinity);
  // Replicas that are overdue may only be slow, so none is withdrawn.
  const waiting = Math.max(replicas ?? 0, plainly);
  return [
    { code: "reserve", atLeast: target.reserve ? reserved : null },
    { code: "node-impaired", atLeast: impairment ? replicas : null },
    { code: "failing", atLeast: isFailing ? replicas : null },
    { code: "awaiting-room", atLeast: isAwaited ? ready + 1 : null },
    { code: "unplaced", atMost: isFull ? withdrawing : isOverdue ? waiting : null },
  ];
}

// The bounds: the guards on every decision, a hold included, whatever the policy.

type Bounded = TargetContext<AnyTarget & Pick<ScaledTarget, "scaleToZero">>;

const MAX_BLIND_SECONDS = 30;

/** A call that is still running keeps its replica, and so does one that the platform has just woken it for. */
function isIdle(observed: TargetObservation | undefined, decided: number | null): boolean {
  const wasWoken = decided === 0 && (observed?.replicas ?? 0) > 0;
  return observed?.rate === 0 && !observed.throughput && observed.inFlight === 0 && !observed.rollout && !wasWoken;
}

function isAsleep({ target, state: { recent }, observed }: Bounded, expectsLoad: boolean, elapsed: number): boolean {
  if (!target.scaleToZero) return false;
  const { after } = target.scaleToZero;
  // Found at zero, as after a restart, it stays there unless something speaks for waking it.
  if (observed?.replicas === 0) recent.idleFor = after;
  // One lost reading neither wakes it nor counts as idle. For longer, nobody would notice a caller.
  const isBlind = typeof observed?.rate !== "number";
  // While the platform is away nothing can be woken, so the wait begins when it is back.
  if (observed) recent.blindFor = isBlind ? recent.blindFor + elapsed : 0;
  if (isBlind && (observed?.replicas ?? recent.decided) === 0 && recent.blindFor <= MAX_BLIND_SECONDS) return true;
  recent.idleFor = isIdle(observed, recent.decided) ? recent.idleFor + elapsed : 0;
  return hasLasted(recent.idleFor, after) && !expectsLoad;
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
export function boundsOf(bounded: Bounded, expectsLoad: boolean, { time, elapsed }: StepContext): Guard[] {
  const { target, state, observed } = bounded;
  const { replicas, schedules } = target;
  const range = schedules && scheduledRange(schedules, time);
  const sleeps = isAsleep(bounded, expectsLoad, elapsed) && !range?.min;
  const present = requestedOf(state.recent, observed);
  const pinned = observed?.pinned ?? null;
  return [
    // Swarm would take the tasks that are not running yet, which are the new version's.
    { code: "rollout", atLeast: observed?.rollout && observed.hazard !== "resumes-rollout" ? observed.replicas : null },
    { code: "scheduled-minimum", atLeast: range?.min },
    { code: "scheduled-maximum", atMost: range?.max },
    { code: "downstream", atMost: downstreamCap(target) },
    { code: "pinned", atLeast: pinned, atMost: pinned },
    { code: "maximum", atMost: replicas.max },
    { code: "platform-limit", atMost: observed?.limit },
    { code: "minimum", atLeast: replicas.min },
    { code: "asleep", atMost: sleeps && pinned === null ? 0 : null },
    { code: "paused", atLeast: observed?.paused ? present : null, atMost: observed?.paused ? present : null },
    { code: "override-lost", atLeast: observed?.overrideLost ? present : null },
    ...(observed ? hazardGuard(observed, pinned === null ? sleeps : pinned === 0) : []),
  ];
}
