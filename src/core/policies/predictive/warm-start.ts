// The warm start: replays the last week, a little in each step, so that the regimes and the price are right before
// they are needed.

import { draw, type RandomState, randomState } from "../../../util/random.ts";
import type { StepContext } from "../../analyse.ts";
import type { Budget } from "../../budget.ts";
import { windowsIn } from "../../model/evidence.ts";
import type { ServiceModel } from "../../model/service-model.ts";
import type { Objective, ReplicaRange } from "../../target.ts";
import { choose, MAX_WAIT, type MoveRate, paceOf, Risk, trackMoves, usualMoveRate } from "./choice.ts";
import type { ForecastState } from "./forecast-state.ts";
import { type Dynamics, type Forecaster, forecastOf, forget, observeLoad, startForecaster } from "./forecaster.ts";
import type { PlanningInputs } from "./inputs.ts";
import { DAY_MINUTES, HISTORY_MINUTES, type LoadHistory, rateIn } from "./load-history.ts";
import { BASES, overspentAfter, type Pricing } from "./price.ts";

/** What would just have held the objective, in the terms of the budget. */
export interface WarmStartResult {
  readonly base: number;
  readonly swing: number;
  readonly rate: number;
  readonly seconds: number;
}

const REPLAYED_MINUTES = 7 * DAY_MINUTES;
const MIN_MINUTES = 60;
/** The first part only teaches the regimes: what is late before they are known says nothing about the price. */
const UNSCORED = 1 / 7;
const PRICES = 7;
/** The utilisations that replicas may be found to bear, highest first. */
const UTILISATIONS = [0.7, 0.65, 0.6, 0.55, 0.5, 0.4, 0.3, 0.2];
/** From this mean on, a Poisson count is as good as normal. */
const NORMAL_COUNT = 30;

/** The requests a second that each of so many replicas serves well. */
function bearableRate(
  { service: { curves, capacity, idleShare }, avoidable }: PlanningInputs,
  replicas: number,
): number {
  const bearable = UTILISATIONS.find((one) => curves.lateShare(one, replicas) <= idleShare + avoidable / 2);
  return (bearable ?? Math.min(...UTILISATIONS)) * capacity;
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
function minutesOf(history: LoadHistory): number[] {
  const minutes: number[] = [];
  for (let age = 0; age < HISTORY_MINUTES && minutes.length < REPLAYED_MINUTES; age++) {
    if (rateIn(history, (history.newest ?? 0) - age) !== null) minutes.push((history.newest ?? 0) - age);
  }
  return minutes.reverse();
}

/**
 * The real choice at one fixed price, on a cluster whose backlog is a fluid and whose queueing comes from the net's
 * curves. Simulating each request would take a Pi an hour for each price.
 */
export interface PriceTrial {
  readonly price: number;
  /** Requests that more replicas could have saved, so far. */
  late: number;
  /** The deepest overspending of each day. */
  readonly swings: number[];
  readonly moveRate: MoveRate;
  overspent: number;
  ready: number;
  /** The moments at which the replicas that are starting will serve, ascending. */
  readonly starting: number[];
  /** A backlog stays on the replicas that it reached: so many, each with so many seconds of work. */
  behind: number;
  wait: number;
}

function trialAt(price: number): PriceTrial {
  return {
    price,
    late: 0,
    swings: [],
    moveRate: usualMoveRate(),
    overspent: 0,
    ready: 1,
    starting: [],
    behind: 1,
    wait: 0,
  };
}

function scaleTrial(trial: PriceTrial, risk: Risk, range: ReplicaRange, now: number): void {
  const { starting } = trial;
  const backlog = trial.behind * Math.max(0, trial.wait - risk.service.slack / 2);
  const { dwell, perMove } = paceOf(trial.moveRate);
  const current = { replicas: trial.ready + starting.length, ready: trial.ready, backlog, dwell, perMove };
  const wanted = choose(risk, current, trial.price, range);
  trackMoves(trial.moveRate, 0, wanted !== current.replicas);
  trial.ready = Math.min(trial.ready, wanted);
  starting.length = Math.min(starting.length, wanted - trial.ready);
  while (trial.ready + starting.length < wanted) starting.push(now + risk.service.startup);
}

/** Serves `rate` for `elapsed` seconds from `now`, which counts from the start of the warm start. */
function serveTrial(
  trial: PriceTrial,
  { service, avoidable }: PlanningInputs,
  rate: number,
  now: number,
  elapsed: number,
): void {
  const { curves, capacity, idleShare, slack } = service;
  for (; (trial.starting[0] ?? Infinity) <= now; trial.starting.shift()) trial.ready++;
  trackMoves(trial.moveRate, elapsed, false);
  const utilisation = rate / capacity / trial.ready;
  if (trial.wait === 0 || trial.behind > trial.ready) trial.behind = trial.ready;
  if (!curves.replica.refuses) trial.wait = Math.min(MAX_WAIT, Math.max(0, trial.wait + (utilisation - 1) * elapsed));
  const steady = curves.lateShare(utilisation, trial.ready);
  const queued = (Math.min(1, trial.wait / slack) * trial.behind) / trial.ready;
  const late = rate * elapsed * Math.max(0, steady + (1 - steady) * queued - idleShare);
  trial.late += late;
  trial.overspent = overspentAfter(trial.overspent, late - avoidable * rate * elapsed, elapsed);
  const day = Math.floor(now / 86400);
  trial.swings[day] = Math.max(trial.swings[day] ?? 0, trial.overspent);
}

export interface WarmStart {
  readonly minutes: readonly number[];
  readonly tick: number;
  readonly forecaster: Forecaster;
  readonly random: RandomState;
  readonly trials: readonly PriceTrial[];
  ticks: number;
  requests: number;
  scored: number;
}

/** Null if there is too little to replay. */
function beginWarmStart(dynamics: Dynamics, history: LoadHistory, interval: number, allowed: number): WarmStart | null {
  const minutes = minutesOf(history);
  if (minutes.length < MIN_MINUTES) return null;
  return {
    minutes,
    tick: Math.max(2, interval),
    forecaster: startForecaster(dynamics, history),
    random: randomState(1),
    trials: Array.from({ length: PRICES }, (_, i) =>
      trialAt(Math.exp(BASES.min + ((BASES.max - BASES.min) * i) / (PRICES - 1)) / allowed),
    ),
    ticks: 0,
    requests: 0,
    scored: 0,
  };
}

/** From 0 to 1. */
export function progressOf({ ticks, tick, minutes }: WarmStart): number {
  return Math.min(1, (ticks * tick) / (60 * minutes.length));
}

/** Replays up to `ticks` more, and returns the result after the last. */
function replay(warmStart: WarmStart, inputs: PlanningInputs, ticks: number): WarmStartResult | null {
  // Load that the whole range cannot serve well is late at any price, so it is cut off.
  const maxRate = inputs.range.max * bearableRate(inputs, inputs.range.max);
  for (let left = ticks; left > 0 && progressOf(warmStart) < 1; left--) replayTick(warmStart, inputs, maxRate);
  return progressOf(warmStart) < 1 ? null : resultOf(warmStart, inputs);
}

function replayTick(warmStart: WarmStart, inputs: PlanningInputs, maxRate: number): void {
  const { service, horizon, placement, range } = inputs;
  const { tick, forecaster, random } = warmStart;
  const now = warmStart.ticks++ * tick;
  const minute = warmStart.minutes[Math.floor(now / 60)] ?? 0;
  const rate = Math.min(rateIn(forecaster.history, minute) ?? 0, maxRate);
  observeLoad(
    forecaster,
    { rate: countAround(rate * tick, random) / tick, elapsed: tick, time: 60 * minute },
    horizon,
    placement,
  );
  if (progressOf(warmStart) < UNSCORED) return;
  // Choosing is most of the work, and twice as often would hardly change what is chosen.
  const risk =
    warmStart.scored === 0 || tick >= 4 || warmStart.ticks % 2 === 0 ? new Risk(service, forecastOf(forecaster)) : null;
  for (const trial of warmStart.trials) {
    if (risk) scaleTrial(trial, risk, range, warmStart.scored);
    serveTrial(trial, inputs, rate, warmStart.scored, tick);
  }
  warmStart.requests += rate * tick;
  warmStart.scored += tick;
}

/** Between the dearest price that broke the objective and the cheapest that held it. */
function resultOf(warmStart: WarmStart, { allowed, avoidable }: PlanningInputs): WarmStartResult {
  const all = warmStart.trials;
  const budget = avoidable * warmStart.requests;
  const index = all.findIndex(({ late }) => late <= budget);
  const held = all.at(index) as PriceTrial;
  const broke = index > 0 ? (all[index - 1] ?? held) : held;
  const part = broke === held ? 0 : Math.log(broke.late / budget) / Math.log(broke.late / Math.max(held.late, 1e-9));
  const mix = (value: (trial: PriceTrial) => number): number => value(broke) + part * (value(held) - value(broke));
  return {
    base: mix(({ price }) => Math.log(price * allowed)),
    swing: mix(({ swings }) => swings.reduce((sum, swing) => sum + swing, 0) / Math.max(1, swings.length)),
    rate: warmStart.requests / Math.max(1, warmStart.scored),
    seconds: warmStart.scored,
  };
}

// When a warm start is due, and what becomes of its result.

/** A change by this factor in the inputs is worth a new warm start, which keeps a little of what was learned. */
const INPUT_CHANGE = 2;
/** A model that rests on fewer windows still wavers, so then it takes a larger factor. */
const YOUNG = { windows: 15, change: 3.6 } as const;
const KEPT_ON_WARM_START = 0.1;

/** Seconds added to a start-up time, so that a change from 1 s to 3 s does not count as a large one. */
const STARTUP_MARGIN = 5;
/** The count by which a change in what replicas can bear is judged. */
const FEW_REPLICAS = 8;

/** Ticks of history for each second that passes: about 0.4 % of a core. */
const TICKS_PER_SECOND = 200;

/** What a warm start sets, and the model. `recent.warmStart` is the one that is under way. */
interface Warmed {
  readonly forecasting: ForecastState;
  readonly pricing: Pricing;
  readonly budget: Budget;
  readonly model: ServiceModel;
  readonly recent: { warmStart: WarmStart | null };
}

export function continueWarmStart(
  { forecasting, pricing, budget, model, recent }: Warmed,
  inputs: PlanningInputs,
  { latency }: Objective,
  context: StepContext,
): void {
  const patience = (latency * bearableRate(inputs, FEW_REPLICAS)) / Math.max(...UTILISATIONS);
  const now = { startup: inputs.service.startup + STARTUP_MARGIN, patience, allowed: inputs.allowed };
  const { warmedFor, dynamics, history } = forecasting;
  const keys = ["startup", "patience", "allowed"] as const;
  const change = windowsIn(model.evidence) < YOUNG.windows ? YOUNG.change : INPUT_CHANGE;
  if (warmedFor && keys.some((key) => Math.abs(Math.log(warmedFor[key] / now[key])) > Math.log(change)))
    forecasting.warmedFor = null;
  if (forecasting.warmedFor || !context.hasSpareTime) return;
  if (!recent.warmStart) {
    recent.warmStart = beginWarmStart(dynamics, history, context.interval, inputs.allowed);
    if (recent.warmStart) forget(dynamics, KEPT_ON_WARM_START);
  }
  if (recent.warmStart) {
    const result = replay(recent.warmStart, inputs, Math.ceil(TICKS_PER_SECOND * Math.min(5, context.interval)));
    context.hasSpareTime = false;
    if (!result) return;
    Object.assign(pricing, { base: result.base, swing: result.swing });
    Object.assign(budget, { rate: result.rate, seconds: result.seconds });
  }
  recent.warmStart = null;
  forecasting.warmedFor = now;
}
