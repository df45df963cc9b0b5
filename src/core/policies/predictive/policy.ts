// The predictive policy: forecast the load, and buy each replica whose saved late requests are worth it at a price
// that the error budget steers.

import type { Situation, StepContext } from "../../analyse.ts";
import { setsOf } from "../../calibration.ts";
import { idleShareOf } from "../../model/late-curves.ts";
import type { TargetObservation } from "../../observation.ts";
import { choose, expectedDwell, type ReplicaState, Risk, riskOf, trackMoves } from "./choice.ts";
import { account, learnFromJam } from "./corrections.ts";
import { forecastOf, observeLoad, quantileOf, startForecaster } from "./forecaster.ts";
import { horizonOf, type PlanningInputs, planningInputs } from "./inputs.ts";
import { recordRate } from "./load-history.ts";
import { dailyBudget, priceOf, reserveOf } from "./price.ts";
import type { Obstacle, PredictiveProposal } from "./proposal.ts";
import type { PredictiveKnowledge, Working } from "./state.ts";
import { continueWarmStart, progressOf } from "./warm-start.ts";

/** The backlog is the work that waits beyond half of what the objective has room for. */
function replicaStateOf(
  observed: TargetObservation,
  { replicas, traffic }: Situation,
  { service, range }: PlanningInputs,
  rate: number,
  serviceTime: number,
): Omit<ReplicaState, "dwell"> {
  const requested = Math.max(1, replicas ?? observed.ready ?? range.min);
  const ready = Math.max(1, Math.min(requested, observed.ready ?? requested));
  const inFlight = traffic.inFlight ?? (traffic.throughput ?? traffic.rate) * (traffic.meanLatency ?? 0);
  const waiting = (inFlight - rate * serviceTime) / service.capacity;
  return { replicas: requested, ready, backlog: Math.max(0, waiting - (ready * service.slack) / 2) };
}

function obstacleOf(
  { service, range, allowed }: PlanningInputs,
  { surprise, lately }: Working,
  budget: number,
  replicas: number,
  lateShare: number,
): Obstacle | null {
  // The model's word alone is not enough to send an operator looking for a fault.
  const isMissed = lately.late > budget * lately.requests;
  if (isMissed && idleShareOf(service.curves) > budget) return "service-too-slow";
  if (isMissed && surprise.excused > budget) return "replicas-do-not-help";
  return replicas >= range.max && lateShare > allowed ? "maximum-too-low" : null;
}

/** Null until a request has shown what a replica can do. */
export function proposePredictive(
  state: PredictiveKnowledge,
  observed: TargetObservation,
  situation: Situation,
  context: StepContext,
): { proposal: PredictiveProposal; lateOn: (replicas: number) => number } | null {
  const { target, elapsed, placement, traffic } = situation;
  const { model, budget, habits, working } = state;
  const measured = observed.rate ?? traffic.rate;
  if (!situation.impairment)
    learnFromJam(working.jam, model, situation, observed.ready ?? situation.replicas ?? target.replicas.min);
  const horizon = horizonOf(model, observed.span || elapsed, context.interval);
  recordRate(habits.history, working.tally, context.time, elapsed, measured);
  // After an outage the averages are of another time.
  if (!working.forecaster || situation.isFirstReading)
    working.forecaster = startForecaster(habits.dynamics, habits.history);
  observeLoad(working.forecaster, { rate: measured, elapsed, time: context.time }, horizon, placement);
  if (model.serviceTime === null) return null;

  const inputs = planningInputs(situation, model, working, context.modelCache.table, horizon);
  const { service, range, allowed } = inputs;
  account(state, observed, situation, inputs);
  continueWarmStart(state, inputs, target.slo, context);

  const forecast = forecastOf(working.forecaster);
  const risk = new Risk(service, forecast);
  trackMoves(working.moveRate, elapsed, situation.replicas !== working.replicas);
  working.replicas = situation.replicas;
  const current = {
    dwell: expectedDwell(working.moveRate),
    ...replicaStateOf(observed, situation, inputs, forecast.now, model.serviceTime),
  };
  const price = priceOf(budget, allowed);
  const replicas = choose(risk, current, price, range);

  const load = forecast.rates.reduce((sum, rate, i) => sum + rate * (forecast.chances[i] ?? 0), 0) / service.capacity;
  const shareOn = (count: number): number => (load > 0 ? Math.min(1, risk.ahead(count) / load) : 0);
  const other = replicas === current.replicas ? replicas - 1 : current.replicas;
  const proposal: PredictiveProposal = {
    kind: "predictive",
    replicas,
    rate: forecast.now,
    regime: forecast.regime,
    sets: setsOf(placement),
    forecast: {
      lead: service.startup,
      rate: forecast.expected,
      low: quantileOf(forecast, 0.05),
      high: quantileOf(forecast, 0.95),
    },
    rush: forecast.rush,
    lateShare: shareOn(replicas),
    alternative: other >= range.min ? { replicas: other, lateShare: shareOn(other) } : null,
    price: price / service.capacity,
    budget: { left: budget.balance, reserve: reserveOf(budget, allowed), daily: dailyBudget(budget, allowed) },
    rehearsed: working.warmStart && progressOf(working.warmStart),
    obstacle: obstacleOf(inputs, working, 1 - target.slo.attainment, replicas, shareOn(replicas)),
  };
  return { proposal, lateOn: (count) => service.capacity * riskOf(risk, current, Math.max(1, count)) };
}
