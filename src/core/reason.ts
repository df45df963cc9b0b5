// Decisions in words. Logs, the status route, `decide` and the demo all show these sentences.

import { countOf, formatDuration, formatNumber, formatShare } from "../util/format.ts";
import { SPREAD } from "./calibration.ts";
import type { GuardChange, GuardCode, HoldCause, Proposal, TargetDecision } from "./decision.ts";
import type { Outlook } from "./model/outlook.ts";
import type { FuzzyProposal } from "./policies/fuzzy/policy.ts";
import { alertReason, hpaReason, kpaReason } from "./policies/peers/reason.ts";
import { predictiveReason } from "./policies/predictive/proposal.ts";

const HOLDS: Readonly<Record<HoldCause, string>> = {
  "no-observation": "nothing was observed",
  "unknown-load": "the load is unknown",
  "unknown-service-time": "the CPU share is unknown without a service time (measure one, or set hpa.metric to rate)",
  "unknown-in-flight": "the number of requests in flight is unknown",
  "unknown-capacity": "the room in the cluster is unknown",
  "leader-holds": "the leader of its group holds",
};

const GUARDS: Readonly<Record<GuardCode, (replicas: number) => string>> = {
  "warming-up": (replicas) => `keeping ${replicas} until a full window of load has been observed`,
  "recent-need": (replicas) => `keeping ${replicas}, as needed a moment ago`,
  "objective-broken": (replicas) => `keeping ${replicas} while the objective is broken`,
  rollout: (replicas) => `keeping ${replicas} while a new version rolls out`,
  "no-gain": (replicas) =>
    `capped at ${replicas} because more did not help: look for a slow dependency or a full network`,
  "unexplained-lateness": (replicas) =>
    `raised to ${replicas}, as more requests were late on fewer than the load explains`,
  "predicted-violation": (replicas) => `keeping ${replicas}, as fewer are predicted to break the objective`,
  reserve: (replicas) => `raised to ${replicas} to keep the warm reserve`,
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
  minimum: (replicas) => `raised to the minimum of ${replicas}`,
  maximum: (replicas) => `capped at the maximum of ${replicas}`,
  "platform-limit": (replicas) => `capped at ${replicas}, all that the platform grants`,
};

function fuzzyReason({ rate, sets, replicas, shift, provisional, adaptation }: FuzzyProposal): string {
  const z = (rate - sets.average.mean) / sets.average.sigma;
  const nearest = Math.abs(z) <= SPREAD / 2 ? "average" : z < 0 ? "low" : "high";
  const load = `${formatNumber(rate)}/s is ${rate > 0 ? nearest : "no"} load${provisional ? " (no history yet)" : ""}`;
  const inference = `${load} and calls for ${countOf(replicas, "replica")}`;
  if (!adaptation) return inference;
  const { latency, objective, direction } = adaptation;
  const evidence = `${formatDuration(latency)} against the objective of ${formatDuration(objective)}`;
  return `${inference}; ${evidence} shifted the sets ${direction} to ${formatNumber(shift)} σ`;
}

export function proposalReason(proposal: Proposal): string {
  switch (proposal.kind) {
    case "predictive":
      return predictiveReason(proposal);
    case "fuzzy":
      return fuzzyReason(proposal);
    case "hpa":
      return hpaReason(proposal);
    case "kpa":
      return kpaReason(proposal);
    case "openfaas-alert":
      return alertReason(proposal);
    case "fixed":
      return `fixed at ${countOf(proposal.replicas, "replica")}`;
    case "group": {
      const { leader, globalScale, inverse, replicas } = proposal;
      const own = `${inverse ? "leaves room for" : "calls for"} ${countOf(replicas, "replica")} of this one`;
      return `its leader ${leader} has ${globalScale}, which ${own}`;
    }
    case "background":
      return `background work can use ${countOf(proposal.replicas, "replica")}`;
    case "hold":
      return `${HOLDS[proposal.cause]}, so holding ${countOf(proposal.replicas, "replica")}`;
  }
}

export function guardReason({ code, after }: GuardChange): string {
  return GUARDS[code](after);
}

export function outlookText({ meanLatency, lateShare }: Outlook): string {
  return `${formatDuration(meanLatency)} and ${formatShare(Math.round(1000 * lateShare) / 1000)} late`;
}

/** The sentence for a change ends with what is expected of it. */
export function reasonOf({ proposal, guards, predicted, arrivals }: TargetDecision): string {
  const retries =
    arrivals === undefined
      ? []
      : [`most of ${formatNumber(arrivals)}/s fail quickly, so the rise is taken for retries`];
  const expected = predicted?.unchanged
    ? [`expecting ${outlookText(predicted)}, against ${outlookText(predicted.unchanged)} without the change`]
    : [];
  return [...retries, proposalReason(proposal), ...guards.map(guardReason), ...expected].join("; ");
}
