// What the peers share. Each keeps its own clock and averages, so it acts as its original does at any interval.

import type { TargetObservation } from "../../observation.ts";
import type { PeerSettings } from "../../peer-settings.ts";
import type { PolicyTarget } from "../../settings.ts";
import type { HpaMemory } from "./hpa.ts";
import type { KpaMemory } from "./kpa.ts";
import type { AlertMemory } from "./openfaas-alert.ts";
import type { PeerProposal, UnknownMetric } from "./proposals.ts";

/** The part of an observation that the peers read. None of them looks at latency. */
type Metrics = Pick<TargetObservation, "rate" | "throughput" | "serviceTime" | "inFlight" | "span">;

/** What a peer is told in a step. */
export interface PeerView {
  readonly target: PeerSettings & Pick<PolicyTarget, "replicas" | "concurrency">;
  readonly seen: Metrics;
  /** Seconds since the previous step. */
  readonly elapsed: number;
  /** Requested. */
  readonly replicas: number;
  readonly ready: number;
}

export interface PeerMemory {
  hpa?: HpaMemory;
  kpa?: KpaMemory;
  alert?: AlertMemory;
}

/**
 * Between its ticks a peer repeats its last proposal. Proposing the present count instead would withdraw a decrease
 * that a guard has only put off.
 */
export type Peer = (memory: PeerMemory, view: PeerView) => PeerProposal | UnknownMetric;

/** In floating point 2.1 / 0.7 is a hair above 3, which must not cost a fourth replica. */
const HAIR = 1e-9;

export function roundUp(value: number): number {
  return Math.max(0, Math.ceil(value - HAIR));
}

export function roundDown(value: number): number {
  return Math.floor(value + HAIR);
}
