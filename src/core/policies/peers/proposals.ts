import type { HpaMetric } from "./hpa.ts";
import type { KpaMetric } from "./kpa.ts";

export interface HpaProposal {
  readonly kind: "hpa";
  readonly replicas: number;
  readonly metric: HpaMetric;
  /** The metric for each replica, at the last sync. */
  readonly value: number;
  readonly target: number;
  /** What the metric alone calls for. Null if the count was outside its range, when the HPA looks no further. */
  readonly recommended: number | null;
  /** The highest recommendation of the stabilisation window. */
  readonly highest: number | null;
}

export interface KpaProposal {
  readonly kind: "kpa";
  readonly replicas: number;
  readonly metric: KpaMetric;
  readonly target: number;
  /** The metric for all replicas together, over the stable window and over the panic window. */
  readonly stable: number;
  readonly burst: number;
  readonly panicking: boolean;
}

export type AlertState = "quiet" | "pending" | "firing";

export interface AlertProposal {
  readonly kind: "openfaas-alert";
  readonly replicas: number;
  /** Completions a second. */
  readonly rate: number;
  readonly threshold: number;
  readonly state: AlertState;
  /** The replicas that each notice adds. */
  readonly step: number;
}

export interface FixedProposal {
  readonly kind: "fixed";
  readonly replicas: number;
}

export type PeerProposal = HpaProposal | KpaProposal | AlertProposal | FixedProposal;

/** Why a peer has no proposal. */
export type UnknownMetric = "unknown-load" | "unknown-service-time" | "unknown-in-flight";
