// A decision is plain data. The journal stores it and `decide` prints it, so its keys are released.
import type { FuzzySets } from "./calibration.ts";
import type { Prediction } from "./model/outlook.ts";
import type { Outcomes, Traffic } from "./observation.ts";

/**
 * What is proposed before the guards. A policy adds whatever its reason needs. The optional keys are those that the
 * log, the gauges and the dashboard show, whichever policy gives them.
 */
export interface Proposal {
  /** A policy's name, or "group", "background" or "hold". */
  readonly kind: string;
  readonly replicas: number;
  /** The load that the policy goes by. */
  readonly rate?: number;
  readonly sets?: FuzzySets;
  /** In deviations, negative to the left. `sets` includes it. */
  readonly shift?: number;
  /** Whether the sets stand on the safe default, for want of history. */
  readonly provisional?: boolean;
  /** Present in the step that moved the sets. */
  readonly adaptation?: { readonly direction: "left" | "right"; readonly latency: number; readonly objective: number };
  /** The load `lead` seconds from now. Nine times in ten it lies between `low` and `high`. */
  readonly forecast?: { readonly lead: number; readonly rate: number; readonly low: number; readonly high: number };
  /** The replica-seconds that one late request is worth. */
  readonly price?: number;
  /** In late requests. `left` is negative while the objective is missed; the price keeps it near `reserve`. */
  readonly budget?: { readonly left: number; readonly reserve: number; readonly daily: number };
  /** Whether more calls wait than the objective has room for. */
  readonly isQueuing?: boolean;
  /** Why the objective cannot be held as things are. */
  readonly obstacle?: string | null;
}

export interface GroupProposal extends Proposal {
  readonly kind: "group";
  readonly leader: string;
  readonly globalScale: number;
  readonly inverse: boolean;
}

export interface HoldProposal extends Proposal {
  readonly kind: "hold";
  readonly cause: string;
}

export const isForGroup = (proposal: Proposal): proposal is GroupProposal => proposal.kind === "group";
export const isHold = (proposal: Proposal): proposal is HoldProposal => proposal.kind === "hold";

export interface GuardChange {
  readonly code: string;
  readonly before: number;
  readonly after: number;
}

export interface TargetDecision {
  /** The count to ask for. */
  readonly replicas: number;
  /** The count that was requested until now, if known. */
  readonly previous: number | null;
  /** The traffic over the last window, on which the proposal rests. */
  readonly traffic: (Traffic & Partial<Omit<Outcomes, "histogram">>) | null;
  /** Present where its late share is estimated, since the objective is no bound of the histogram. */
  readonly isLateEstimated?: true;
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
