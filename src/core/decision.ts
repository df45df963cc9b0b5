import type { Prediction } from "./model/outlook.ts";
import type { Hazard, Traffic } from "./observation.ts";
import type { FuzzyProposal } from "./policies/fuzzy/policy.ts";
import type { GroupProposal } from "./policies/group.ts";
import type { PeerProposal, UnknownMetric } from "./policies/peers/proposals.ts";
import type { PredictiveProposal } from "./policies/predictive/proposal.ts";

export interface BackgroundProposal {
  readonly kind: "background";
  readonly replicas: number;
}

export type HoldCause = "no-observation" | UnknownMetric | "unknown-capacity" | "leader-holds";

export interface HoldProposal {
  readonly kind: "hold";
  readonly replicas: number;
  readonly cause: HoldCause;
}

export type Proposal =
  PredictiveProposal | FuzzyProposal | PeerProposal | GroupProposal | BackgroundProposal | HoldProposal;

export type GuardCode =
  | "warming-up"
  | "recent-need"
  | "objective-broken"
  | "rollout"
  | "no-gain"
  | "unexplained-lateness"
  | "predicted-violation"
  | "reserve"
  | "node-impaired"
  | "unplaced"
  | "awaiting-room"
  | Hazard
  | "scheduled-minimum"
  | "scheduled-maximum"
  | "downstream"
  | "cluster-full"
  | "asleep"
  | "pinned"
  | "paused"
  | "minimum"
  | "maximum"
  | "platform-limit";

export interface GuardChange {
  readonly code: GuardCode;
  readonly before: number;
  readonly after: number;
}

export interface TargetDecision {
  /** The count to ask for. */
  readonly replicas: number;
  /** The count that was requested until now, if known. */
  readonly previous: number | null;
  /** The traffic over the last window, on which the proposal rests. */
  readonly traffic: Traffic | null;
  /** Present while most requests fail quickly: all arrivals, of which `traffic` leaves out the likely retries. */
  readonly arrivals?: number;
  readonly proposal: Proposal;
  /** Each guard that changed the proposal, in order. */
  readonly guards: readonly GuardChange[];
  /** Null for a hold, for a member of a group, in a replay, and until a request has been seen. */
  readonly predicted: Prediction | null;
}

export interface Decision {
  readonly time: number;
  readonly targets: ReadonlyMap<string, TargetDecision>;
}
