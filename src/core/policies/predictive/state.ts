// What the predictive policy knows of a target.

import type { Trace } from "../../../traces/trace.ts";
import type { CurveCache } from "../../model/late-curves.ts";
import type { ServiceModel } from "../../model/service-model.ts";
import { type MoveRate, usualMoveRate } from "./choice.ts";
import {
  emptyJam,
  emptyReliefTally,
  initialSurprise,
  type Jam,
  type ReliefTally,
  type Surprise,
} from "./corrections.ts";
import { type Dynamics, emptyDynamics, type Forecaster } from "./forecaster.ts";
import {
  emptyLoadHistory,
  emptyTally,
  fillFrom,
  knownMinutes,
  type LoadHistory,
  type MinuteTally,
} from "./load-history.ts";
import type { Budget } from "./price.ts";
import type { WarmStart } from "./warm-start.ts";

/** What the regimes and the price were made for. When these have changed much, they are rehearsed again. */
export interface WarmStartInputs {
  readonly startup: number;
  /** The objective, in service times. */
  readonly patience: number;
  /** The share of requests that the objective lets be late. */
  readonly allowed: number;
}

/** The habits of a target's load. They are large and change slowly, so they are saved apart and seldom. */
export interface ForecastState {
  readonly history: LoadHistory;
  readonly dynamics: Dynamics;
  /** Null while a rehearsal is owed. */
  rehearsed: WarmStartInputs | null;
}

/** What a restart forgets. */
export interface Working {
  readonly tally: MinuteTally;
  forecaster: Forecaster | null;
  warmStart: WarmStart | null;
  curves: CurveCache | null;
  /** Seconds since `curves` were drawn. */
  curvesAge: number;
  readonly surprise: Surprise;
  readonly relief: ReliefTally;
  readonly jam: Jam;
  /** The requests of the last minutes, older ones fading, and those that were seen to be late. */
  readonly lately: { requests: number; late: number };
  readonly moveRate: MoveRate;
  /** The count that was requested at the last step. */
  replicas: number | null;
}

export interface PredictiveKnowledge {
  readonly model: ServiceModel;
  readonly budget: Budget;
  readonly habits: ForecastState;
  readonly working: Working;
}

export function emptyForecastState(): ForecastState {
  return { history: emptyLoadHistory(), dynamics: emptyDynamics(), rehearsed: null };
}

export function initialWorking(): Working {
  return {
    tally: emptyTally(),
    forecaster: null,
    warmStart: null,
    curves: null,
    curvesAge: 0,
    surprise: initialSurprise(),
    relief: emptyReliefTally(),
    jam: emptyJam(),
    lately: { requests: 0, late: 0 },
    moveRate: usualMoveRate(),
    replicas: null,
  };
}

/** Fills the gaps in the diary. If that brings more than was known, it is worth a rehearsal. */
export function addPastLoad(habits: ForecastState, trace: Trace): void {
  const before = knownMinutes(habits.history);
  fillFrom(habits.history, trace);
  if (knownMinutes(habits.history) > 2 * before) habits.rehearsed = null;
}
