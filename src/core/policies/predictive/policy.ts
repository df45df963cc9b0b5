// The predictive policy: forecast the load, and buy each replica whose saved late requests are worth it at a price
// that the error budget steers.

import * as z from "zod";
import type { Situation } from "../../analyse.ts";
import { dailyBudget, spend } from "../../budget.ts";
import { setsOf } from "../../calibration.ts";
import { warmingUp } from "../../guards.ts";
import { unloadedLatencyOf } from "../../model/service-model.ts";
import type { TargetObservation } from "../../observation.ts";
import { fuzzy } from "../fuzzy/policy.ts";
import type { Plan, Policy, PolicyInput, PolicyTypes } from "../policy.ts";
import { choose, type MoveRate, paceOf, type ReplicaState, Risk, riskOf, trackMoves, usualMoveRate } from "./choice.ts";
import { type Batches, backlogFloor, batchFloor, noBatches, warmUpFloor } from "./floors.ts";
import { FORECAST_STATE, type ForecastState } from "./forecast-state.ts";
import { type Forecaster, forecastOf, observeLoad, quantileOf, startForecaster } from "./forecaster.ts";
import { horizonOf, type PlanningInputs, planningInputs } from "./inputs.ts";
import { emptyTally, type MinuteTally, recordRate } from "./load-history.ts";
import { obstacleOf } from "./obstacle.ts";
import { chargePrice, initialPricing, type Pricing, priceOf, reserveOf, steerPrice } from "./price.ts";
import { type PredictiveProposal, predictiveDetails, predictiveReason } from "./proposal.ts";
import { excusing, failedShareOf, IDLE_MARGIN, spendingOf } from "./spending.ts";
import { followTrend, type RecentRates } from "./trend.ts";
import { continueWarmStart, progressOf, type WarmStart } from "./warm-start.ts";

interface PredictiveRecent {
  /** Late requests that no count could have saved, beyond their part of the error budget. */
  unavoidable: number;
  /** Whether the late share comes from a histogram with no bound at the objective. */
  isEstimated: boolean;
  readonly tally: MinuteTally;
  forecaster: Forecaster | null;
  warmStart: WarmStart | null;
  readonly moveRate: MoveRate;
  readonly batches: Batches;
  /** The count that was requested at the last step, and the load that was read then. */
  replicas: number | null;
  lastRate: number;
  readonly rates: RecentRates;
  /** The requests since the objective was last missed. */
  heldFor: number;
}

interface PredictiveTypes extends PolicyTypes {
  readonly learned: Pricing;
  readonly recent: PredictiveRecent;
  readonly large: ForecastState;
  readonly proposal: PredictiveProposal;
}

/** One long reading moves a forecast far, and a low one may be a counter that was reset. So a fall must be seen twice. */
function confirmed(
  recent: PredictiveRecent,
  observed: TargetObservation,
  { elapsed, window }: Situation,
): TargetObservation {
  const before = recent.lastRate;
  recent.lastRate = observed.rate ?? 0;
  const isDoubtful = (observed.span || elapsed) >= window / 2 && recent.lastRate < before / 2;
  return isDoubtful ? { ...observed, rate: before } : observed;
}

/** The backlog is the work that waits beyond half of what the objective has room for. */
function replicaStateOf(
  observed: TargetObservation,
  { replicas, traffic }: Situation,
  { service, range }: PlanningInputs,
  rate: number,
  moveRate: MoveRate,
): ReplicaState {
  const requested = Math.max(1, replicas ?? observed.ready ?? range.min);
  const ready = Math.max(1, Math.min(requested, observed.ready ?? requested));
  const inFlight = traffic.inFlight ?? (traffic.throughput ?? traffic.rate) * (traffic.meanLatency ?? 0);
  const { replica } = service.curves;
  const served = rate * unloadedLatencyOf(replica);
  // The number that are being served varies by chance.
  const chance = 3 * Math.sqrt(served);
  const waiting = replica.refuses ? 0 : (inFlight - served - chance) / service.capacity;
  const backlog = Math.max(0, waiting - (ready * service.slack) / 2);
  return { replicas: requested, ready, backlog, ...paceOf(moveRate) };
}

/** In error budgets. Replicas that would bring the lateness under this hardly speed up the repayment of a debt. */
const TOLERATED = 0.15;

/** The late work that a debt does not pay to remove, at `load` replicas' worth of work and a mean of `rate` requests. */
function toleratedAt(load: number, rate: number, { service, avoidable }: PlanningInputs): number {
  return IDLE_MARGIN * service.idleShare * load + (TOLERATED * avoidable * rate) / service.capacity;
}

/** Null until a request has shown what a replica can do. */
function plan(input: PolicyInput<PredictiveTypes>): Plan<PredictiveProposal> | string | null {
  const { target, state, learned: pricing, recent, situation, context } = input;
  if (!situation || !input.observed) return "unknown-load";
  const { elapsed, placement, traffic, curves } = situation;
  const { model, budget } = state.learned;
  const forecasting = input.large();
  const observed = confirmed(recent, input.observed, situation);
  const measured = observed.rate ?? traffic.rate;
  const horizon = horizonOf(model, curves, observed.span || elapsed, context.interval);
  recordRate(forecasting.history, recent.tally, context.time, elapsed, measured);
  // After an outage the averages are of another time.
  if (!recent.forecaster || situation.isFirstReading)
    recent.forecaster = startForecaster(forecasting.dynamics, forecasting.history);
  observeLoad(recent.forecaster, { rate: measured, elapsed, time: context.time }, horizon, placement);
  if (situation.isFirstReading) recent.rates.length = 0;
  const rateBefore = followTrend(recent.rates, situation);
  if (!curves) return null;

  const inputs = planningInputs(situation, model, curves, horizon);
  const { service, range, allowed } = inputs;
  const spent = spendingOf(observed, situation, inputs);
  // The step has charged the budget with whatever was measured.
  if (typeof observed.lateShare !== "number" && spent.requests > 0) spend(budget, allowed, spent);
  // A monitor that counts late requests exactly gives the successes' latency without a histogram.
  if (observed.histogram || observed.servedLatency)
    recent.isEstimated = observed.histogram?.every(([bound]) => bound !== target.slo.latency) ?? false;
  const failed = failedShareOf(observed, situation);
  const spending = excusing(recent, spent, failed, inputs);
  // Lateness on a count that was not ours to choose says nothing about the price, though it must be made up for.
  const isHampered = situation.isDisturbed || situation.isOverruled || (observed.ready ?? 0) >= situation.ceiling;
  chargePrice(pricing, budget, allowed, spending);
  if (!isHampered) steerPrice(pricing, budget, allowed, spending, !forecasting.warmedFor);
  continueWarmStart({ forecasting, pricing, budget, model, recent }, inputs, target.slo, context);

  const forecast = forecastOf(recent.forecaster);
  const risk = new Risk(service, forecast);
  trackMoves(recent.moveRate, elapsed, situation.replicas !== recent.replicas);
  recent.replicas = situation.replicas;
  const current = replicaStateOf(observed, situation, inputs, forecast.now, recent.moveRate);
  // Credit is spent only if it is surely there. Failures are no debt that replicas could repay, but they use it up.
  const balance = Math.min(pricing.balance, recent.isEstimated ? 0 : Math.max(0, budget.balance));
  const price = priceOf(pricing, budget, allowed, balance);
  const load = forecast.rates.reduce((sum, rate, i) => sum + rate * (forecast.chances[i] ?? 0), 0) / service.capacity;
  const usual = priceOf(pricing, budget, allowed, Math.max(0, balance));
  const debt = { surcharge: price - usual, tolerated: toleratedAt(load, budget.rate, inputs) };
  const replicas = choose(risk, current, usual, range, debt);

  const withoutFailures = { ...spent, late: spent.late - failed * spent.requests };
  const arrivals = (input.observed.rate ?? 0) * (observed.span || elapsed);
  const shareOn = (count: number): number => Math.min(1, model.failing + (load > 0 ? risk.ahead(count) / load : 0));
  const isMissed = (traffic.lateShare ?? spent.late / spent.requests) > allowed;
  recent.heldFor = isMissed ? 0 : recent.heldFor + spent.requests;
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
    rateBefore,
    rush: forecast.rush,
    isQueuing: current.backlog > 0,
    isAtMost: replicas >= range.max,
    isAtLeast: replicas <= range.min,
    allowed,
    lateShare: shareOn(replicas),
    alternative: other >= range.min ? { replicas: other, lateShare: shareOn(other) } : null,
    price: price / service.capacity,
    budget: { left: budget.balance, reserve: reserveOf(pricing, budget, allowed), daily: dailyBudget(budget, allowed) },
    rehearsed: recent.warmStart && progressOf(recent.warmStart),
    obstacle: obstacleOf(inputs, model, { rate: traffic.rate, ready: current.ready, heldFor: recent.heldFor }),
  };
  return {
    proposal,
    guards: [
      warmingUp(state.recent, situation),
      backlogFloor(observed.backlog ?? 0, forecast.now, current, inputs),
      warmUpFloor(state.recent, situation, inputs, price),
      batchFloor(recent.batches, withoutFailures, arrivals, current.ready, inputs),
    ],
    lateOn: (count) => service.capacity * riskOf(risk, current, Math.max(1, count)),
    expectsLoad: forecast.rush !== null,
  };
}

export const predictive: Policy<PredictiveTypes> = {
  name: "predictive",
  summary: "ours, by forecast",
  learned: {
    key: "pricing",
    schema: z.object({ balance: z.number(), overspent: z.number().min(0), swing: z.number().min(0), base: z.number() }),
    initial: initialPricing,
    significantPart: ({ base }) => base,
  },
  initialRecent: () => ({
    unavoidable: 0,
    isEstimated: false,
    tally: emptyTally(),
    forecaster: null,
    warmStart: null,
    moveRate: usualMoveRate(),
    batches: noBatches(),
    replicas: null,
    lastRate: 0,
    rates: [],
    heldFor: Infinity,
  }),
  large: FORECAST_STATE,
  // Until a latency has shown what a replica can do there is no model, but the sets need none.
  fallback: fuzzy,
  plan,
  reason: predictiveReason,
  details: predictiveDetails,
  guardWording: {
    backlog: (replicas) => `${replicas} are needed to work off the queue in time`,
    "slow-warm-up": (replicas) => `keeping ${replicas}, as new replicas make requests late while they warm up`,
    "unexplained-lateness": (replicas) => `keeping ${replicas}, as calls come in batches and were late on fewer`,
  },
};
