// What stood in a target's way in one round, and the words for that.
import { isHold } from "../../core/decision.ts";
import type { TargetStatus } from "../status.ts";

/** By a guard's code or an obstacle's, or one of our own. Guards that only delay a decrease limit nothing. */
export const LIMITS: Readonly<Record<string, string>> = {
  maximum: "it was at replicas.max",
  "scheduled-maximum": "a schedule capped it",
  downstream: "its downstream limit capped it",
  "platform-limit": "the platform granted no more",
  "cluster-full": "the cluster was full",
  unplaced: "replicas found no room",
  pinned: "it was pinned",
  paused: "it was paused",
  "spoils-rollback": "a rollout held its count",
  "resumes-rollout": "a paused rollout held its count",
  "restarts-replicas": "faas-swarm would have restarted it",
  "no-gain": "requests were too slow even with no waiting",
  "service-too-slow": "service alone was too slow",
  "replicas-do-not-help": "requests failed or were slow on any count",
  "scheduled-minimum": "a schedule kept more replicas than the load needed",
  reserve: "its warm reserve kept more replicas than the load needed",
  "no-data": "the daemon was stopped or could not see its load",
  starting: "new replicas were still starting",
  queuing: "calls that had queued up were being worked off",
};

export function limitOf({ decision, settings, replicas, ready }: TargetStatus, isLate: boolean): string | null {
  const { proposal, guards } = decision;
  const guard = guards.findLast(({ code }) => Object.hasOwn(LIMITS, code));
  if (guard) return guard.code;
  if (isHold(proposal)) return "no-data";
  if (proposal.obstacle) return proposal.obstacle === "maximum-too-low" ? "maximum" : proposal.obstacle;
  if (!isLate) return null;
  if ((ready ?? Infinity) < Math.max(replicas ?? 0, decision.replicas)) return "starting";
  if (proposal.isQueuing) return "queuing";
  return (replicas ?? 0) >= settings.replicas.max ? "maximum" : null;
}
