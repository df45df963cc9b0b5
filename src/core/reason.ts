// Decisions in words. Logs, the status route, `decide` and the demo all show these sentences.

import { countOf, formatDuration, formatNumber, formatShare } from "../util/format.ts";
import { type GuardChange, isForGroup, isHold, type TargetDecision } from "./decision.ts";
import { GUARD_WORDING } from "./guards.ts";
import type { Outlook } from "./model/outlook.ts";
import { ALL_POLICIES, policyNamed } from "./policies/index.ts";

const HOLD_WORDING = {
  "no-observation": "nothing was observed",
  "unknown-load": "the load is unknown",
  "unknown-in-flight": "the number of requests in flight is unknown",
  "unknown-capacity": "the room in the cluster is unknown",
  "leader-holds": "the leader of its group holds",
};

const HOLDS = new Map(
  [HOLD_WORDING, ...ALL_POLICIES.map(({ holdWording = {} }) => holdWording)].flatMap((words) => Object.entries(words)),
);
const GUARDS = new Map(
  [GUARD_WORDING, ...ALL_POLICIES.map(({ guardWording = {} }) => guardWording)].flatMap((words) =>
    Object.entries(words),
  ),
);

/** Throws on a kind that this release does not have, as `guardReason` does on such a code. */
export function proposalReason(decision: TargetDecision): string {
  const { proposal } = decision;
  if (isHold(proposal))
    return `${HOLDS.get(proposal.cause) ?? proposal.cause}, so holding ${countOf(proposal.replicas, "replica")}`;
  if (isForGroup(proposal)) {
    const { leader, globalScale, inverse, replicas } = proposal;
    const own = `${inverse ? "leaves room for" : "calls for"} ${countOf(replicas, "replica")} of this one`;
    return `its leader ${leader} has ${globalScale}, which ${own}`;
  }
  if (proposal.kind === "background") return `background work can use ${countOf(proposal.replicas, "replica")}`;
  return policyNamed(proposal.kind).reason(proposal, decision);
}

export function guardReason({ code, after }: GuardChange): string {
  const words = GUARDS.get(code);
  if (!words) throw new Error(`unknown guard "${code}"`);
  return words(after);
}

export function outlookText({ meanLatency, lateShare }: Outlook): string {
  return `${formatDuration(meanLatency)} and ${formatShare(Math.round(1000 * lateShare) / 1000)} late`;
}

/** The sentence for a change ends with what is expected of it. */
export function reasonOf(decision: TargetDecision): string {
  const { guards, predicted, arrivals } = decision;
  const retries =
    arrivals === undefined
      ? []
      : [`most of ${formatNumber(arrivals)}/s fail quickly, so the rise is taken for retries`];
  const expected = predicted?.unchanged
    ? [`expecting ${outlookText(predicted)}, against ${outlookText(predicted.unchanged)} without the change`]
    : [];
  return [...retries, proposalReason(decision), ...guards.map(guardReason), ...expected].join("; ");
}
