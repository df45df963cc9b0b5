// Targets with no policy of their own: the members of a group, and background work.

import { isIn, type Pool } from "./capacity.ts";
import type { Draft } from "./draft.ts";
import { holding, type Plan, type TargetContext } from "./plan.ts";
import { proposeForGroup } from "./policies/group.ts";
import { isMember } from "./settings.ts";

/** `drafts` must hold the leaders'. */
export function planAsFollower(
  subject: TargetContext,
  drafts: ReadonlyMap<string, Draft>,
  pools: readonly Pool[],
): Plan {
  const { target, observed } = subject;
  if (!isMember(target)) {
    if (!observed || !pools.some((pool) => isIn(pool, target.name))) return holding(subject, "unknown-capacity");
    return { proposal: { kind: "background", replicas: target.replicas.max }, guards: [], situation: null };
  }
  const leader = drafts.get(target.group.leader);
  if (!observed || !leader || leader.plan.proposal.kind === "hold") return holding(subject, "leader-holds");
  return {
    proposal: proposeForGroup(target, leader.subject.target.replicas, leader.replicas),
    guards: [],
    situation: null,
  };
}
