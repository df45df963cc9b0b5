// Replays the last week, a little in each step, so that the regimes and the price are right before they are needed.

import { draw, type RandomState, randomState } from "../../../util/random.ts";
import { idleShareOf, rowOf, shareIn } from "../../model/late-curves.ts";
import { BASES } from "./budget.ts";
import { DAY_MINUTES, DIARY_MINUTES, type Diary, rateIn } from "./diary.ts";
import { forecastOf } from "./forecast.ts";
import { type Dynamics, type Forecaster, see, startForecaster } from "./forecaster.ts";
import { Risk } from "./risk.ts";
import type { Stage } from "./stage.ts";
import { decide, serve, type Understudy, understudyAt } from "./understudy.ts";

/** What would just have held the objective, in the terms of the budget. */
export interface Finding {
  readonly base: number;
  readonly swing: number;
  readonly rate: number;
  readonly seconds: number;
}

const REHEARSED_MINUTES = 7 * DAY_MINUTES;
const LEAST_MINUTES = 60;
/** The first part only teaches the regimes: what is late before they are known says nothing about the price. */
const UNSCORED = 1 / 7;
const PRICES = 7;
/** The utilisations of the whole range at which load may be cut off, highest first. */
const CUTS = [0.7, 0.65, 0.6, 0.55, 0.5, 0.4, 0.3, 0.2];
/** From this mean on, a Poisson count is as good as normal. */
const NORMAL_COUNT = 30;

/** Load that the whole range cannot serve well is late at any price, so it is cut off at this rate. */
function mostRate({ service: { curves, capacity }, range, allowed }: Stage): number {
  const cut = CUTS.find(
    (utilisation) => shareIn(rowOf(curves, range.max), utilisation) <= (idleShareOf(curves) + allowed) / 2,
  );
  return (cut ?? Math.min(...CUTS)) * range.max * capacity;
}

/** A count with this mean, as a Poisson stream would give it. */
function countAround(mean: number, random: RandomState): number {
  if (mean > NORMAL_COUNT) {
    const normal = Math.sqrt(-2 * Math.log(draw(random))) * Math.cos(2 * Math.PI * draw(random));
    return Math.max(0, mean + Math.sqrt(mean) * normal);
  }
  let count = 0;
  const gap = (): number => -Math.log(draw(random));
  for (let time = gap(); time < mean; time += gap()) count++;
  return count;
}

/** The latest minutes that are known, oldest first. */
function minutesOf(diary: Diary): number[] {
  const minutes: number[] = [];
  for (let age = 0; age < DIARY_MINUTES && minutes.length < REHEARSED_MINUTES; age++) {
    if (rateIn(diary, (diary.newest ?? 0) - age) !== null) minutes.push((diary.newest ?? 0) - age);
  }
  return minutes.reverse();
}

export interface Rehearsal {
  readonly minutes: readonly number[];
  readonly tick: number;
  readonly forecaster: Forecaster;
  readonly random: RandomState;
  readonly understudies: readonly Understudy[];
  ticks: number;
  requests: number;
  scored: number;
}

/** Null if there is too little to rehearse on. */
export function startRehearsal(dynamics: Dynamics, diary: Diary, interval: number, allowed: number): Rehearsal | null {
  const minutes = minutesOf(diary);
  if (minutes.length < LEAST_MINUTES) return null;
  return {
    minutes,
    tick: Math.max(2, interval),
    forecaster: startForecaster(dynamics, diary),
    random: randomState(1),
    understudies: Array.from({ length: PRICES }, (_, i) =>
      understudyAt(Math.exp(BASES.least + ((BASES.most - BASES.least) * i) / (PRICES - 1)) / allowed),
    ),
    ticks: 0,
    requests: 0,
    scored: 0,
  };
}

/** From 0 to 1. */
export function progressOf({ ticks, tick, minutes }: Rehearsal): number {
  return Math.min(1, (ticks * tick) / (60 * minutes.length));
}

/** Plays up to `ticks` more, and returns the finding once all are played. */
export function play(rehearsal: Rehearsal, stage: Stage, ticks: number): Finding | null {
  const most = mostRate(stage);
  for (let left = ticks; left > 0 && progressOf(rehearsal) < 1; left--) playOne(rehearsal, stage, most);
  return progressOf(rehearsal) < 1 ? null : findingOf(rehearsal, stage.allowed);
}

function playOne(rehearsal: Rehearsal, stage: Stage, most: number): void {
  const { service, horizon, placement, range } = stage;
  const { tick, forecaster, random } = rehearsal;
  const now = rehearsal.ticks++ * tick;
  const minute = rehearsal.minutes[Math.floor(now / 60)] ?? 0;
  const rate = Math.min(rateIn(forecaster.diary, minute) ?? 0, most);
  see(
    forecaster,
    { rate: countAround(rate * tick, random) / tick, elapsed: tick, time: 60 * minute },
    horizon,
    placement,
  );
  if (progressOf(rehearsal) < UNSCORED) return;
  // Choosing is most of the work, and twice as often would hardly change what is chosen.
  const risk =
    rehearsal.scored === 0 || tick >= 4 || rehearsal.ticks % 2 === 0 ? new Risk(service, forecastOf(forecaster)) : null;
  for (const understudy of rehearsal.understudies) {
    if (risk) decide(understudy, risk, range, rehearsal.scored);
    serve(understudy, stage, rate, rehearsal.scored, tick);
  }
  rehearsal.requests += rate * tick;
  rehearsal.scored += tick;
}

/** Between the dearest price that broke the objective and the cheapest that held it. */
function findingOf(rehearsal: Rehearsal, allowed: number): Finding {
  const all = rehearsal.understudies;
  const budget = allowed * rehearsal.requests;
  const index = all.findIndex(({ late }) => late <= budget);
  const held = all.at(index) as Understudy;
  const broke = index > 0 ? (all[index - 1] ?? held) : held;
  const part = broke === held ? 0 : Math.log(broke.late / budget) / Math.log(broke.late / Math.max(held.late, 1e-9));
  const mix = (value: (understudy: Understudy) => number): number => value(broke) + part * (value(held) - value(broke));
  return {
    base: mix(({ price }) => Math.log(price * allowed)),
    swing: mix(({ swings }) => swings.reduce((sum, swing) => sum + swing, 0) / Math.max(1, swings.length)),
    rate: rehearsal.requests / Math.max(1, rehearsal.scored),
    seconds: rehearsal.scored,
  };
}
