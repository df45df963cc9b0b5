import type { PeerSettings } from "../policies/peers/settings.ts";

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

/** A target that is scaled on its own load. */
export interface PolicyTarget extends PeerSettings {
  readonly name: string;
  readonly replicas: ReplicaRange;
  readonly policy: PolicyName;
  readonly routing: Routing;
  /** The requests that one replica serves at once. */
  readonly concurrency: number;
  readonly slo: Objective;
  readonly fuzzy: FuzzySettings;
}

/** A target that is scaled with another, whose replica count is the group's global scale G. */
export interface GroupMember {
  readonly name: string;
  readonly replicas: ReplicaRange;
  readonly group: {
    readonly leader: string;
    /** The paper's D: the member gets D × G. */
    readonly defaultScale: number;
    /** The member gets D × (the leader's maximum − G) instead. */
    readonly inverse: boolean;
  };
}

export type TargetSettings = PolicyTarget | GroupMember;

export interface Settings {
  /** Seconds between steps. */
  readonly interval: number;
  /** Seconds over which load and latency are averaged. */
  readonly window: number;
  readonly targets: readonly TargetSettings[];
  /** Set by a backtest. Peers then run with only their bounds, as their originals do, and nothing is `predicted`. */
  readonly replay?: boolean;
}

export function hasPolicy<Target extends TargetSettings>(target: Target): target is Extract<Target, PolicyTarget> {
  return "policy" in target;
}
