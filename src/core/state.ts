// What is known of one target. It holds durations and no dates, so a clock that jumps cannot spoil it.

import type { Budget } from "./budget.ts";
import type { Calibration, LoadHistogram } from "./calibration.ts";
import { initialTracking, type Tracking } from "./model/estimator.ts";
import type { ServiceModel } from "./model/service-model.ts";
import type { Increase } from "./model/startup.ts";
import type { TargetObservation } from "./observation.ts";
import type { Reservation } from "./target.ts";
import { emptyWindow, type TrafficWindow } from "./window.ts";

/** By a policy's name, what only that policy can read. */
export type ByPolicy = Record<string, unknown>;

/** What is worth keeping across a restart. Plain JSON. */
export interface Learned {
  calibration: Calibration | null;
  /** The load seen while there is no calibration. */
  loadHistogram: LoadHistogram;
  model: ServiceModel;
  budget: Budget;
  readonly policies: ByPolicy;
}

/** The last moments. A restart forgets them, and so waits a full window before it scales down. */
export interface Recent {
  window: TrafficWindow;
  /** The needs of late that no later one has reached, oldest and highest first. */
  needs: { amount: number; age: number }[];
  decided: number | null;
  /** Seconds for which every replica that we asked for has been serving, since the last steady window. */
  steadyFor: number;
  readonly tracking: Tracking;
  increases: Increase[];
  /** Seconds for which fewer replicas have been serving than are requested. */
  missingFor: number;
  /** Seconds since the policy last wanted more replicas than were serving. */
  sufficedFor: number;
  /** Whether the last count was not the policy's to choose. */
  isOverruled: boolean;
  /** Seconds without a request, and without a reading of the load. */
  idleFor: number;
  blindFor: number;
  /** Seconds for which a background target could have had more. */
  roomyFor: number;
  /** The load while requests were last succeeding. */
  calmRate: number;
  /** The last that was known. */
  reservation: Reservation;
  readonly policies: ByPolicy;
}

export interface TargetState {
  readonly learned: Learned;
  readonly recent: Recent;
  /** What policies keep in files of their own. */
  readonly large: ByPolicy;
}

export function initialRecent(): Recent {
  return {
    window: emptyWindow(),
    needs: [],
    decided: null,
    steadyFor: 0,
    tracking: initialTracking(),
    increases: [],
    missingFor: 0,
    sufficedFor: 0,
    isOverruled: false,
    idleFor: 0,
    blindFor: 0,
    roomyFor: 0,
    calmRate: 0,
    reservation: {},
    policies: {},
  };
}

/** The count that is requested now: by the platform's word, or failing that by our last decision. */
export function requestedOf({ decided }: Recent, observed: TargetObservation | undefined): number | null {
  return observed?.replicas ?? decided;
}
