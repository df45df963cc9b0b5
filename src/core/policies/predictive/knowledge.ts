// What the predictive policy knows of a target.

import type { Trace } from "../../../traces/trace.ts";
import type { Drawing } from "../../model/late-curves.ts";
import type { Plant } from "../../model/plant.ts";
import type { Budget } from "./budget.ts";
import { type Pace, usualPace } from "./choice.ts";
import { type Diary, emptyDiary, emptyTally, fillFrom, knownMinutes, type Tally } from "./diary.ts";
import { type Dynamics, emptyDynamics, type Forecaster } from "./forecaster.ts";
import { emptyJam, type Jam } from "./jam.ts";
import type { Rehearsal } from "./rehearsal.ts";
import { emptyReliefTally, type ReliefTally } from "./relief.ts";
import { initialSurprise, type Surprise } from "./surprise.ts";

/** What the regimes and the price were made for. When these have changed much, they are rehearsed again. */
export interface Premises {
  readonly startup: number;
  /** The objective, in service times. */
  readonly patience: number;
  /** The share of requests that the objective lets be late. */
  readonly allowed: number;
}

/** The habits of a target's load. They are large and change slowly, so they are saved apart and seldom. */
export interface Habits {
  readonly diary: Diary;
  readonly dynamics: Dynamics;
  /** Null while a rehearsal is owed. */
  rehearsed: Premises | null;
}

/** What a restart forgets. */
export interface Working {
  readonly tally: Tally;
  forecaster: Forecaster | null;
  rehearsal: Rehearsal | null;
  curves: Drawing | null;
  /** Seconds since `curves` were drawn. */
  curvesAge: number;
  readonly surprise: Surprise;
  readonly relief: ReliefTally;
  readonly jam: Jam;
  /** The requests of the last minutes, older ones fading, and those that were seen to be late. */
  readonly lately: { requests: number; late: number };
  readonly pace: Pace;
  /** The count that was requested at the last step. */
  replicas: number | null;
}

export interface PredictiveKnowledge {
  readonly plant: Plant;
  readonly budget: Budget;
  readonly habits: Habits;
  readonly working: Working;
}

export function emptyHabits(): Habits {
  return { diary: emptyDiary(), dynamics: emptyDynamics(), rehearsed: null };
}

export function initialWorking(): Working {
  return {
    tally: emptyTally(),
    forecaster: null,
    rehearsal: null,
    curves: null,
    curvesAge: 0,
    surprise: initialSurprise(),
    relief: emptyReliefTally(),
    jam: emptyJam(),
    lately: { requests: 0, late: 0 },
    pace: usualPace(),
    replicas: null,
  };
}

/** Fills the gaps in the diary. If that brings more than was known, it is worth a rehearsal. */
export function addPastLoad(habits: Habits, history: Trace): void {
  const before = knownMinutes(habits.diary);
  fillFrom(habits.diary, history);
  if (knownMinutes(habits.diary) > 2 * before) habits.rehearsed = null;
}
