// A target's decision before the cluster is shared out.
import type { GuardChange } from "./decision.ts";
import { applyGuards, type Guard } from "./guards.ts";
import { requestedOf } from "./knowledge.ts";
import type { Plan, TargetContext } from "./plan.ts";

export interface Draft {
  readonly subject: TargetContext;
  readonly plan: Plan;
  /** The guards that no policy and no lack of room overrules. */
  readonly bounds: readonly Guard[];
  readonly previous: number | null;
  replicas: number;
  readonly changes: GuardChange[];
  /** Whether some of the arrivals were taken for retries. */
  isRetrying: boolean;
}

export function draftOf(subject: TargetContext, plan: Plan, wishes: readonly Guard[], bounds: readonly Guard[]): Draft {
  const { replicas, changes } = applyGuards(plan.proposal.replicas, [...plan.guards, ...wishes, ...bounds]);
  const previous = requestedOf(subject.state.recent, subject.observed);
  return { subject, plan, bounds, previous, replicas, changes, isRetrying: false };
}

export function amend(draft: Draft, guard: Guard): void {
  const { replicas, changes } = applyGuards(draft.replicas, [guard]);
  draft.replicas = replicas;
  draft.changes.push(...changes);
}

/** The count below which the bounds would raise it again. */
export function minimumOf({ bounds, replicas }: Draft): number {
  return Math.min(replicas, applyGuards(0, bounds).replicas);
}
