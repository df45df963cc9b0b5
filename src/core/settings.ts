import type { PeerSettings } from "./policies/peers/peer.ts";
import type { Schedule } from "./schedule.ts";

export const POLICY_NAMES = ["predictive", "fuzzy", "hpa", "kpa", "openfaas-alert", "fixed"] as const;
export type PolicyName = (typeof POLICY_NAMES)[number];

export const ROUTINGS = ["round-robin", "random", "least-busy", "shared-queue"] as const;
export type Routing = (typeof ROUTINGS)[number];

export interface ReplicaRange {
  readonly min: number;
  readonly max: number;
}

export interface Objective {
  /** Seconds. */
  readonly latency: number;
  /** The share of requests that must be in time. */
  readonly attainment: number;
}

export interface FuzzySettings {
  /** The paper's A: how far one adaptation shifts the sets, in deviations. */
  readonly adjustmentFactor: number;
  /** Seconds without a violation after which the sets may shift right again. Infinity is the paper's rule. */
  readonly calmPeriod: number;
  /** Whether a decrease that is predicted to break the objective is refused. The paper's controller has no such check. */
  readonly checkStepDown: boolean;
}

/** What one replica takes of a node: bytes and cores. */
export interface Reservation {
  readonly memory?: number | undefined;
  readonly cpu?: number | undefined;
}

interface AnyTarget {
  readonly name: string;
  readonly replicas: ReplicaRange;
  /** By default, what the platform reports. */
  readonly reservation?: Reservation | undefined;
  readonly schedules?: readonly Schedule[] | undefined;
  /** Something behind the function allows `limit` in all, such as connections, and each replica takes `perReplica`. */
  readonly downstream?: { readonly limit: number; readonly perReplica: number } | undefined;
}

/** A target that is scaled on its own load. */
export interface PolicyTarget extends AnyTarget, PeerSettings {
  /** What a late request of this target weighs on a full cluster. By default 1. */
  readonly priority?: number | undefined;
  /** Replicas to keep beyond those that the load keeps busy. */
  readonly reserve?: number | undefined;
  /** After so many idle seconds, even the minimum goes. */
  readonly scaleToZero?: { readonly after: number } | undefined;
  readonly policy: PolicyName;
  readonly routing: Routing;
  /** The requests that one replica serves at once. */
  readonly concurrency: number;
  readonly slo: Objective;
  readonly fuzzy: FuzzySettings;
}

/** A target that is scaled with another, whose replica count is the group's global scale G. */
export interface GroupMember extends AnyTarget {
  readonly group: {
    readonly leader: string;
    /** The paper's D: the member gets D × G. */
    readonly defaultScale: number;
    /** The member gets D × (the leader's maximum − G) instead. */
    readonly inverse: boolean;
  };
}

/** A target that gets the room which the others leave. */
export interface BackgroundTarget extends AnyTarget {
  readonly background: true;
}

export type TargetSettings = PolicyTarget | GroupMember | BackgroundTarget;

export interface Settings {
  /** Seconds between steps. */
  readonly interval: number;
  /** Seconds over which load and latency are averaged. */
  readonly window: number;
  readonly targets: readonly TargetSettings[];
  /** The most replicas of all targets together, while every node is sound. */
  readonly capacity?: { readonly replicas?: number | undefined } | undefined;
  /** Set by a backtest. Peers then run with only their bounds, as their originals do, and nothing is `predicted`. */
  readonly replay?: boolean;
}

export function hasPolicy<Target extends TargetSettings>(target: Target): target is Extract<Target, PolicyTarget> {
  return "policy" in target;
}

export function isMember<Target extends TargetSettings>(target: Target): target is Extract<Target, GroupMember> {
  return "group" in target;
}

/** An inverse member is background work too: it is the first to give way on a full cluster. */
export function isBackground(target: TargetSettings): boolean {
  return isMember(target) ? target.group.inverse : !hasPolicy(target);
}

/** The most replicas that what lies behind a target allows. */
export function downstreamCap({ downstream }: TargetSettings): number {
  return downstream ? Math.floor(downstream.limit / downstream.perReplica) : Infinity;
}

/** A round may be slow, but after so many seconds without one the loop has stopped. */
export function isOverdue(seconds: number, interval: number): boolean {
  return seconds >= Math.max(10, 3 * interval);
}
