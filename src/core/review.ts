import { type Recent, requestedOf } from "./knowledge.ts";
import type { TargetObservation } from "./observation.ts";
import type { Review } from "./policies/situation.ts";
import { hasLasted, type KnownTraffic } from "./window.ts";

/**
 * The review that this observation completes, if any. The window begins again whenever replicas are starting or
 * cannot be placed, a rollout runs, the load stays unknown, or the platform holds a count that is not ours (a dry run,
 * a failed write, another scaler): latency at such times says nothing about the count that we chose.
 */
export function review(
  recent: Recent,
  length: number,
  elapsed: number,
  seen: TargetObservation,
  traffic: KnownTraffic,
): Review | null {
  const replicas = requestedOf(recent, seen);
  if (replicas === null || replicas !== recent.decided || (seen.ready ?? replicas) < replicas || seen.rollout) {
    recent.steadyFor = 0;
    return null;
  }
  recent.steadyFor += elapsed;
  if (!hasLasted(recent.steadyFor, length) || traffic.meanLatency === null) return null;
  recent.steadyFor = 0;
  return { ...traffic, meanLatency: traffic.meanLatency, replicas };
}
