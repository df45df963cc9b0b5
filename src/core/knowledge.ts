// The K of MAPE-K. But for the diary it holds durations and no dates, so a clock that jumps cannot spoil it.

import type { Trace } from "../traces/trace.ts";
import {
  type Calibration,
  calibrate,
  emptyLoadHistogram,
  isUsable,
  type LoadHistogram,
  recordLoad,
} from "./calibration.ts";
import type { ScaleUpTrial } from "./futility.ts";
import type { ModelCache } from "./model/predictor.ts";
import { type Increase, initialModel, type ServiceModel } from "./model/service-model.ts";
import { emptyTable } from "./model/table.ts";
import type { TargetObservation } from "./observation.ts";
import { type FuzzyKnowledge, initialFuzzyKnowledge } from "./policies/fuzzy/policy.ts";
import type { PeerMemory } from "./policies/peers/peer.ts";
import { type Budget, initialBudget } from "./policies/predictive/price.ts";
import {
  addPastLoad,
  emptyForecastState,
  type ForecastState,
  initialWorking,
  type Working,
} from "./policies/predictive/state.ts";
import type { Reservation } from "./settings.ts";
import { emptyWindow, type TrafficWindow } from "./window.ts";

/** What is worth keeping across a restart. Plain JSON. */
export interface Learned {
  calibration: Calibration | null;
  /** The load seen while there is no calibration. */
  loadHistogram: LoadHistogram;
  fuzzy: FuzzyKnowledge;
  model: ServiceModel;
  budget: Budget;
}

/** The last moments. A restart forgets them, and so waits a full window before it scales down. */
export interface Recent {
  window: TrafficWindow;
  /** The proposals of the last window that no later one has reached, oldest and highest first. */
  needs: { replicas: number; age: number }[];
  decided: number | null;
  /** Seconds for which every replica that we asked for has been serving, since the last review. */
  steadyFor: number;
  trial: ScaleUpTrial | null;
  increases: Increase[];
  /** Seconds for which fewer replicas have been serving than are requested. */
  missingFor: number;
  /** Seconds since the policy last wanted more replicas than were serving. */
  sufficedFor: number;
  /** Seconds until a decrease that was simulated and refused is looked at again. */
  refusedFor: number;
  /** Whether the last count was not the policy's to choose. */
  isOverruled: boolean;
  /** Seconds without a request, and without a reading of the load. */
  idleFor: number;
  blindFor: number;
  /** Seconds for which a background target could have had more. */
  roomyFor: number;
  /** The load while requests were last succeeding. */
  calmRate: number;
  /** The load in the reading before. */
  lastRate: number;
  /** The last that was known. */
  reservation: Reservation;
  readonly peer: PeerMemory;
  readonly predictive: Working;
}

export interface TargetState {
  readonly learned: Learned;
  readonly recent: Recent;
  /** Only a target under `predictive` has any. */
  habits?: ForecastState;
}

export interface Knowledge {
  /** The wall time of the previous observation. */
  time: number | null;
  /** Seconds for which some node has been slow, less some for the time since. */
  impairedFor: number;
  readonly targets: Map<string, TargetState>;
  readonly modelCache: ModelCache;
}

function initialRecent(): Recent {
  return {
    window: emptyWindow(),
    needs: [],
    decided: null,
    steadyFor: 0,
    trial: null,
    increases: [],
    missingFor: 0,
    sufficedFor: 0,
    refusedFor: 0,
    isOverruled: false,
    idleFor: 0,
    blindFor: 0,
    roomyFor: 0,
    calmRate: 0,
    lastRate: 0,
    reservation: {},
    peer: {},
    predictive: initialWorking(),
  };
}

export function createKnowledge(learned: Iterable<readonly [string, Learned]> = []): Knowledge {
  const targets = new Map<string, TargetState>();
  for (const [name, kept] of learned) targets.set(name, { learned: kept, recent: initialRecent() });
  return { time: null, impairedFor: 0, targets, modelCache: { table: emptyTable(), seed: 1 } };
}

export function knowledgeOf(knowledge: Knowledge, name: string): TargetState {
  let target = knowledge.targets.get(name);
  if (!target) {
    const learned = {
      calibration: null,
      loadHistogram: emptyLoadHistogram(),
      fuzzy: initialFuzzyKnowledge(),
      model: initialModel(),
      budget: initialBudget(),
    };
    target = { learned, recent: initialRecent() };
    knowledge.targets.set(name, target);
  }
  return target;
}

/** The count that is requested now: by the platform's word, or failing that by our last decision. */
export function requestedOf({ decided }: Recent, observed: TargetObservation | undefined): number | null {
  return observed?.replicas ?? decided;
}

/** For a target that is no longer watched. If it returns, it starts as after a restart, and not from a stale window. */
export function forgetRecent({ targets }: Knowledge, name: string): void {
  const state = targets.get(name);
  if (state) targets.set(name, { ...state, recent: initialRecent() });
}

/** Flat history counts as this many seconds of load seen, enough to start from and soon outweighed. */
const FLAT_HISTORY_WEIGHT = 3600;

/** Places a target's sets on new statistics. The shift is kept: it is in deviations, so it moves with them. */
export function adoptCalibration(knowledge: Knowledge, name: string, calibration: Calibration): void {
  const { learned } = knowledgeOf(knowledge, name);
  if (isUsable(calibration)) {
    learned.calibration = calibration;
    learned.loadHistogram = emptyLoadHistogram();
  } else if (!learned.calibration && learned.loadHistogram.seconds === 0) {
    recordLoad(
      learned.loadHistogram,
      calibration.median,
      Math.min(FLAT_HISTORY_WEIGHT, calibration.samples * calibration.step),
    );
  }
}

/** Gives a target the load of the last days, for its daily shape and to rehearse on. */
export function adoptPastLoad(knowledge: Knowledge, name: string, history: Trace): void {
  const state = knowledgeOf(knowledge, name);
  state.habits ??= emptyForecastState();
  addPastLoad(state.habits, history);
}

/** Takes in a target's past load as its only history. */
export function adoptHistory(knowledge: Knowledge, name: string, history: Trace): void {
  const calibration = calibrate(history.rates, history.step);
  if (calibration) adoptCalibration(knowledge, name, calibration);
  adoptPastLoad(knowledge, name, history);
}
