import type { GuardChange, GuardCode } from "./decision.ts";
import { usefulReplicas } from "./futility.ts";
import type { Recent, TargetKnowledge } from "./knowledge.ts";
import { isUnplaced } from "./model/plant.ts";
import type { TargetObservation } from "./observation.ts";
import type { Situation } from "./policies/situation.ts";
import { hasLasted } from "./window.ts";

/** A guard is a floor or a ceiling on the count. */
export interface Guard {
  readonly code: GuardCode;
  readonly atLeast?: number | null | undefined;
  readonly atMost?: number | null | undefined;
}

/** Applies guards in order, so a later one overrules an earlier one. */
export function applyGuards(proposed: number, guards: readonly Guard[]): { replicas: number; changes: GuardChange[] } {
  const changes: GuardChange[] = [];
  let replicas = proposed;
  for (const { code, atLeast, atMost } of guards) {
    const after = Math.min(atMost ?? Infinity, Math.max(atLeast ?? 0, replicas));
    if (after !== replicas) changes.push({ code, before: replicas, after });
    replicas = after;
  }
  return { replicas, changes };
}

/** Records a proposal and returns the highest of the last window. */
function recentNeed(recent: Recent, proposed: number, { elapsed, window }: Situation): number {
  for (const need of recent.needs) need.age += elapsed;
  recent.needs = recent.needs.filter(({ replicas, age }) => replicas > proposed && !hasLasted(age, window));
  recent.needs.push({ replicas: proposed, age: 0 });
  return recent.needs[0]?.replicas ?? proposed;
}

function warmingUp(recent: Recent, { replicas, window }: Situation): Guard {
  return { code: "warming-up", atLeast: hasLasted(recent.window.knownFor, window) ? null : replicas };
}

/** `predictive` prices its own moves and its backlog, so it is guarded only where its model is wrong. */
export function predictiveGuards(recent: Recent, situation: Situation): Guard[] {
  return [
    warmingUp(recent, situation),
    { code: "unexplained-lateness", atLeast: recent.predictive.surprise.floor },
    { code: "no-gain", atMost: usefulReplicas(recent.trial) },
  ];
}

/** The guards on what any other policy proposes. They slow a decrease and never an increase, unless it is known not to help. */
export function policyGuards(recent: Recent, proposed: number, situation: Situation): Guard[] {
  const { replicas, traffic, target } = situation;
  const need = recentNeed(recent, proposed, situation);
  const isBroken = traffic.meanLatency !== null && traffic.meanLatency >= target.slo.latency;
  return [
    warmingUp(recent, situation),
    // Otherwise load that hovers at a rounding edge would start and stop a replica every few seconds.
    { code: "recent-need", atLeast: Math.min(need, replicas ?? 0) },
    { code: "objective-broken", atLeast: isBroken ? replicas : null },
    { code: "no-gain", atMost: usefulReplicas(recent.trial) },
  ];
}

/** The reserve lets a replica go only once the load is this much lower, or it would flap at a rounding edge. */
const RESERVE_SLACK = 1.25;
/** On a full cluster, no more is asked for than would be this busy. */
const PLAIN_UTILISATION = 0.6;
/** A start is overdue after twice its usual time, if that is known, and after so many seconds at least. */
const LEAST_OVERDUE = 20;
/** Seconds for which a replica that has no room stays asked for after it was last wanted. Waiting costs nothing. */
const AWAIT_ROOM = 600;

/** The guards that answer to the state of the cluster, under any policy. */
export function clusterGuards(
  { learned: { plant }, recent }: TargetKnowledge,
  seen: TargetObservation,
  situation: Situation,
  proposed: number,
): Guard[] {
  const { target, traffic, replicas, impairment, elapsed } = situation;
  const busy = (traffic.rate * (plant.serviceTime ?? 0)) / (target.concurrency * plant.relief);
  const withReserve = (load: number): number => Math.ceil(load) + (target.reserve ?? 0);
  const reserved = Math.max(withReserve(busy), Math.min(replicas ?? 0, withReserve(RESERVE_SLACK * busy)));
  const ready = seen.ready ?? Infinity;
  const isOverdue = (recent.increases[0]?.age ?? 0) > Math.max(LEAST_OVERDUE, 2 * (plant.startup ?? 0));
  const haveStarted = isUnplaced(plant, recent.missingFor);
  const isFull = ready < (replicas ?? 0) && (seen.unplaced || haveStarted);
  recent.sufficedFor = proposed > ready ? 0 : recent.sufficedFor + elapsed;
  const isAwaited = isFull && proposed === ready && recent.sufficedFor < AWAIT_ROOM;
  // One replica stays asked for, to show when there is room again.
  const plainly = plant.serviceTime === null ? Infinity : Math.max(ready + 1, Math.ceil(busy / PLAIN_UTILISATION));
  // While those that have room are still starting, `ready` is too low: withdrawing to it would take away the one that
  // has none, and with it the sign that the cluster is full.
  const withdrawing = Math.min(replicas ?? Infinity, haveStarted ? plainly : Infinity);
  // Replicas that are overdue may only be slow, so none is withdrawn.
  const waiting = Math.max(replicas ?? 0, plainly);
  return [
    { code: "reserve", atLeast: target.reserve ? reserved : null },
    { code: "node-impaired", atLeast: impairment ? replicas : null },
    { code: "awaiting-room", atLeast: isAwaited ? ready + 1 : null },
    { code: "unplaced", atMost: isFull ? withdrawing : isOverdue ? waiting : null },
  ];
}
