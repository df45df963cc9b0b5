import type { Placement } from "../fuzzy/sets.ts";
import type { Predictor } from "../prediction/predictor.ts";
import type { Impairment } from "./impairment.ts";
import type { Review } from "./review.ts";
import type { PolicyTarget } from "./settings.ts";
import type { KnownTraffic } from "./window.ts";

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
