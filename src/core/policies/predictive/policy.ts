// The predictive policy: forecast the load, and buy each replica whose saved late requests are worth it at a price
// that the error budget steers.

import { idleShareOf } from "../../model/late-curves.ts";
import type { TargetObservation } from "../../observation.ts";
import { setsOf } from "../fuzzy/sets.ts";
import type { Situation, Turn } from "../situation.ts";
import { account } from "./account.ts";
import { dailyBudget, priceOf, reserveOf } from "./budget.ts";
import { choose, keepPace, riskOf, type Standing, tenureOf } from "./choice.ts";
import { note } from "./diary.ts";
import { forecastOf, quantileOf } from "./forecast.ts";
import { see, startForecaster } from "./forecaster.ts";
import { learnFromJam } from "./jam.ts";
import type { PredictiveKnowledge, Working } from "./knowledge.ts";
import { rehearse } from "./premises.ts";
import type { Obstacle, PredictiveProposal } from "./proposal.ts";
import { progressOf } from "./rehearsal.ts";
import { Risk } from "./risk.ts";
import { horizonOf, type Stage, stageOf } from "./stage.ts";

/** The backlog is the work that waits beyond half of what the objective has room for. */
function standingOf(
  seen: TargetObservation,
  { replicas, traffic }: Situation,
  { service, range }: Stage,
  rate: number,
  serviceTime: number,
): Omit<Standing, "tenure"> {
  const requested = Math.max(1, replicas ?? seen.ready ?? range.min);
  const ready = Math.max(1, Math.min(requested, seen.ready ?? requested));
  const inFlight = traffic.inFlight ?? (traffic.throughput ?? traffic.rate) * (traffic.meanLatency ?? 0);
  const waiting = (inFlight - rate * serviceTime) / service.capacity;
  return { replicas: requested, ready, backlog: Math.max(0, waiting - (ready * service.slack) / 2) };
}

function obstacleOf(
  { service, range, allowed }: Stage,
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
  known: PredictiveKnowledge,
  seen: TargetObservation,
  situation: Situation,
  turn: Turn,
): { proposal: PredictiveProposal; lateOn: (replicas: number) => number } | null {
  const { target, elapsed, placement, traffic } = situation;
  const { plant, budget, habits, working } = known;
  const measured = seen.rate ?? traffic.rate;
  if (!situation.impairment)
    learnFromJam(working.jam, plant, situation, seen.ready ?? situation.replicas ?? target.replicas.min);
  const horizon = horizonOf(plant, seen.span || elapsed, turn.interval);
  note(habits.diary, working.tally, turn.time, elapsed, measured);
  // After an outage the averages are of another time.
  if (!working.forecaster || situation.isFirstSight)
    working.forecaster = startForecaster(habits.dynamics, habits.diary);
  see(working.forecaster, { rate: measured, elapsed, time: turn.time }, horizon, placement);
  if (plant.serviceTime === null) return null;

  const stage = stageOf(situation, plant, working, turn.workshop.table, horizon);
  const { service, range, allowed } = stage;
  account(known, seen, situation, stage);
  rehearse(known, stage, target.slo, turn);

  const forecast = forecastOf(working.forecaster);
  const risk = new Risk(service, forecast);
  keepPace(working.pace, elapsed, situation.replicas !== working.replicas);
  working.replicas = situation.replicas;
  const standing = {
    tenure: tenureOf(working.pace),
    ...standingOf(seen, situation, stage, forecast.now, plant.serviceTime),
  };
  const price = priceOf(budget, allowed);
  const replicas = choose(risk, standing, price, range);

  const load = forecast.rates.reduce((sum, rate, i) => sum + rate * (forecast.chances[i] ?? 0), 0) / service.capacity;
  const shareOn = (count: number): number => (load > 0 ? Math.min(1, risk.ahead(count) / load) : 0);
  const other = replicas === standing.replicas ? replicas - 1 : standing.replicas;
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
    rehearsed: working.rehearsal && progressOf(working.rehearsal),
    obstacle: obstacleOf(stage, working, 1 - target.slo.attainment, replicas, shareOn(replicas)),
  };
  return { proposal, lateOn: (count) => service.capacity * riskOf(risk, standing, Math.max(1, count)) };
}
