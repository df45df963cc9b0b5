// The P of MAPE-K: a target's proposal, and its guards. What comes out is a draft, until the cluster is shared out.
import { analyse, rateWithoutRetries, type Situation, type StepContext, type TargetContext } from "./analyse.ts";
import { spendAsObserved } from "./budget.ts";
import { isIn, type Pool } from "./capacity.ts";
import { type GroupProposal, type GuardChange, type HoldProposal, isHold } from "./decision.ts";
import { applyGuards, boundsOf, clusterGuards, type Guard } from "./guards.ts";
import { unloadedLatencyOf } from "./model/service-model.ts";
import { estimateLateShare } from "./outcomes.ts";
import { policyNamed } from "./policies/index.ts";
import { largeStateOf, type Plan, type Policy } from "./policies/policy.ts";
import { isMember, type PolicyTarget, type TargetSettings } from "./settings.ts";
import { requestedOf } from "./state.ts";
import type { GroupMember, ReplicaRange } from "./target.ts";

/** A decision that sharing the cluster may still change. */
export interface DraftDecision extends TargetContext<TargetSettings> {
  readonly plan: Plan;
  /** Null for a hold, for a follower, and for a peer in a replay. */
  readonly situation: Situation | null;
  /** The guards that no policy and no lack of room overrules. */
  readonly bounds: readonly Guard[];
  readonly previous: number | null;
  replicas: number;
  readonly changes: GuardChange[];
  /** Whether some of the arrivals were taken for retries. */
  isRetrying: boolean;
  /** Whether the late share was estimated from a histogram. */
  isLateEstimated: boolean;
}

function draftOf(
  { target, state, observed }: TargetContext<TargetSettings>,
  plan: Plan,
  situation: Situation | null,
  bounds: readonly Guard[],
): DraftDecision {
  const cluster = situation ? clusterGuards(state, observed ?? {}, situation, plan.proposal.replicas) : [];
  const { replicas, changes } = applyGuards(plan.proposal.replicas, [...plan.guards, ...cluster, ...bounds]);
  const previous = requestedOf(state.recent, observed);
  return {
    target,
    state,
    observed,
    plan,
    situation,
    bounds,
    previous,
    replicas,
    changes,
    isRetrying: false,
    isLateEstimated: false,
  };
}

export function amend(draft: DraftDecision, guard: Guard): void {
  const { replicas, changes } = applyGuards(draft.replicas, [guard]);
  draft.replicas = replicas;
  draft.changes.push(...changes);
}

/** The count below which the bounds would raise it again. */
export function minimumOf({ bounds, replicas }: DraftDecision): number {
  return Math.min(replicas, applyGuards(0, bounds).replicas);
}

function holding({ target, state, observed }: TargetContext<TargetSettings>, cause: string): Plan<HoldProposal> {
  const replicas = requestedOf(state.recent, observed) ?? target.replicas.min;
  return { proposal: { kind: "hold", replicas, cause: observed ? cause : "no-observation" }, guards: [] };
}

function planBy(
  policy: Policy,
  own: TargetContext<PolicyTarget>,
  situation: Situation | null,
  context: StepContext,
): Plan {
  const { target, state, observed } = own;
  state.recent.policies[policy.name] ??= policy.initialRecent?.();
  const [learned, recent] = [state.learned.policies[policy.name], state.recent.policies[policy.name]];
  const large = (): unknown => largeStateOf(policy, state);
  const plan = policy.plan({ target, state, observed, learned, recent, large, situation, context });
  if (typeof plan === "string") return holding(own, plan);
  return plan ?? (policy.fallback ? planBy(policy.fallback, own, situation, context) : holding(own, "unknown-load"));
}

export function draftByPolicy(own: TargetContext<PolicyTarget>, context: StepContext): DraftDecision {
  const { target, state } = own;
  const policy = policyNamed(target.policy);
  const { replica } = state.learned.model;
  const unloaded = replica ? unloadedLatencyOf(replica) : Infinity;
  const estimate = own.observed ? estimateLateShare(own.observed, target.slo.latency, context.elapsed, unloaded) : null;
  const observed = estimate === null ? own.observed : { ...own.observed, lateShare: estimate };
  if (observed) spendAsObserved(state.learned.budget, target.slo, observed, context.elapsed);
  const demand = observed ? rateWithoutRetries(state.recent, observed, target.slo, context.elapsed) : null;
  const adjusted = { target, state, observed: demand === null ? observed : { ...observed, rate: demand } };
  const situation = context.replay && policy.isPeer ? null : analyse(adjusted, context, demand !== null);
  const plan = planBy(policy, adjusted, situation, context);
  const bounds = boundsOf(own, plan.expectsLoad ?? false, context);
  const draft = draftOf(own, plan, isHold(plan.proposal) ? null : situation, bounds);
  draft.isRetrying = demand !== null;
  draft.isLateEstimated = estimate !== null;
  return draft;
}

// Followers are the targets with no policy of their own: the members of a group, and background work.

/** Default scale × global scale; an inverse member gets what the global scale leaves of the leader's range. */
export function proposeForGroup({ group }: GroupMember, leaderRange: ReplicaRange, globalScale: number): GroupProposal {
  const { leader, defaultScale, inverse } = group;
  const share = inverse ? leaderRange.max - globalScale : globalScale;
  return { kind: "group", replicas: Math.round(defaultScale * share), leader, globalScale, inverse };
}

function planAsFollower(
  own: TargetContext<TargetSettings>,
  drafts: ReadonlyMap<string, DraftDecision>,
  pools: readonly Pool[],
): Plan {
  const { target, observed } = own;
  if (!isMember(target)) {
    if (!observed || !pools.some((pool) => isIn(pool, target.name))) return holding(own, "unknown-capacity");
    return { proposal: { kind: "background", replicas: target.replicas.max }, guards: [] };
  }
  const leader = drafts.get(target.group.leader);
  if (!observed || !leader || isHold(leader.plan.proposal)) return holding(own, "leader-holds");
  return { proposal: proposeForGroup(target, leader.target.replicas, leader.replicas), guards: [] };
}

/** `drafts` must hold the leaders'. */
export function draftAsFollower(
  own: TargetContext<TargetSettings>,
  drafts: ReadonlyMap<string, DraftDecision>,
  pools: readonly Pool[],
  context: StepContext,
): DraftDecision {
  return draftOf(own, planAsFollower(own, drafts, pools), null, boundsOf(own, false, context));
}
