import type { Predictor, Workshop } from "../model/predictor.ts";
import type { PolicyTarget } from "../settings.ts";
import type { KnownTraffic } from "../window.ts";
import type { Placement } from "./fuzzy/sets.ts";

/** A full window of traffic on the replicas that we asked for: the only evidence from which anything is learned. */
export interface Review extends KnownTraffic {
  readonly meanLatency: number;
  readonly replicas: number;
}

/** Nodes that are hot or under-powered for the moment. */
export interface Impairment {
  readonly nodes: readonly string[];
  /** The mean speed of the live nodes. */
  readonly speed: number;
}

/** The A of MAPE-K: what a policy is told about its target. */
export interface Situation {
  readonly target: PolicyTarget;
  /** Seconds since the previous step. */
  readonly elapsed: number;
  /** The seconds that `traffic` covers once it is full. */
  readonly window: number;
  readonly traffic: KnownTraffic;
  /** The count requested now. */
  readonly replicas: number | null;
  /** The most replicas that can be had. */
  readonly ceiling: number;
  readonly placement: Placement;
  readonly provisional: boolean;
  readonly impairment: Impairment | null;
  /** The load is known for the first time since the start, or since an outage. */
  readonly isFirstSight: boolean;
  /** The last count was not the policy's to choose. */
  readonly isOverruled: boolean;
  /** A rollout, a lack of room or a slow node: what is measured now says nothing of the function or the policy. */
  readonly isDisturbed: boolean;
  /** Present when there is something to learn from. */
  readonly review: Review | null;
  /** More replicas have been tried against the present violation, and did not help. */
  readonly futile: boolean;
  /** The target's model, once a request has been seen. */
  readonly predictor: Predictor | null;
  /**
   * The same, where it may overrule the policy. That takes a measured service time: one that is inferred from the
   * latency would make any slow dependency, or a concurrency that was not stated, look like a need for replicas.
   */
  readonly checker: Predictor | null;
}

/** What all targets share in one step. */
export interface Turn extends Pick<Situation, "elapsed" | "window" | "impairment"> {
  readonly workshop: Workshop;
  readonly replay: boolean;
  /** Wall time, for the time of day alone. */
  readonly time: number;
  readonly interval: number;
  /** How much rehearsing is left to do in this step, for whichever target first needs it. */
  rehearsalTicks: number;
}
