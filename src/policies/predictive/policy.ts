// The predictive policy: forecast the load, and buy each replica whose saved late requests are worth it at a price
// that the error budget steers.
import type { Turn } from "../../control/analyse.ts";
import type { TargetKnowledge } from "../../control/knowledge.ts";
import type { TargetObservation } from "../../control/observation.ts";
import type { Situation } from "../../control/situation.ts";
import { setsOf } from "../../fuzzy/sets.ts";
import { shareIn } from "../../prediction/late-curves.ts";
import { isUnplaced } from "../../prediction/plant.ts";
import { type Budget, dailyBudget, priceOf, reserveOf, spend } from "./budget.ts";
import { choose, type Standing } from "./choice.ts";
import { note } from "./diary.ts";
import { Forecaster, forget, quantileOf } from "./forecast.ts";
import { emptyHabits, type Habits, type Premises, type Working } from "./knowledge.ts";
import type { Obstacle, PredictiveProposal } from "./proposal.ts";
import { Rehearsal, type Stage } from "./rehearsal.ts";
import { Risk } from "./risk.ts";
import { differ, horizonOf, stageOf } from "./stage.ts";
import { passTime, weigh } from "./surprise.ts";

/** A change by this factor in the premises is worth a new rehearsal, which keeps a little of what was learned. */
const NEW_PREMISES = 2;
const KEPT_ON_REHEARSAL = 0.1;

function rehearse(habits: Habits, working: Working, budget: Budget, stage: Stage, now: Premises, turn: Turn): void {
  const { rehearsed } = habits;
  const keys = ["startup", "patience", "allowed"] as const;
  if (rehearsed && keys.some((key) => differ(rehearsed[key] + 1e-9, now[key] + 1e-9, NEW_PREMISES)))
    habits.rehearsed = null;
  if (habits.rehearsed || turn.rehearsalTicks === 0) return;
  if (!working.rehearsal) {
    working.rehearsal = Rehearsal.of(habits.dynamics, habits.diary, turn.interval, stage.allowed);
    if (working.rehearsal) forget(habits.dynamics, KEPT_ON_REHEARSAL);
  }
  if (working.rehearsal) {
    const finding = working.rehearsal.play(stage, turn.rehearsalTicks);
    turn.rehearsalTicks = 0;
    if (!finding) return;
    Object.assign(budget, finding);
  }
  working.rehearsal = null;
  habits.rehearsed = now;
}

/** Holds what was measured against the budget and the model. */
function account(known: TargetKnowledge, seen: TargetObservation, situation: Situation, stage: Stage): void {
  const { learned, recent } = known;
  const { elapsed, window, review, target, ceiling } = situation;
  const { service, allowed } = stage;
  const requests = (seen.throughput ?? seen.rate ?? 0) * elapsed;
  // Without a late share, the mean is all there is to go by: it gives the share of an exponential latency.
  const share = seen.lateShare ?? (seen.meanLatency ? Math.exp(-target.slo.latency / seen.meanLatency) : allowed);
  const isHampered = seen.rollout || isUnplaced(learned.plant, recent.missingFor) || (seen.ready ?? 0) >= ceiling;
  spend(learned.budget, allowed, { requests, late: share * requests, elapsed, isTelling: !isHampered });

  const { surprise } = recent.predictive;
  passTime(surprise, elapsed, share * requests);
  if (!review || review.replicas < 1) return;
  const utilisation = review.rate / service.capacity / review.replicas;
  const modelled = shareIn(service.curves.rowOf(review.replicas), utilisation);
  const reviewed = (review.throughput ?? review.rate) * window;
  weigh(surprise, learned.plant, {
    review,
    requests: reviewed,
    modelled,
    utilisation,
    isInDebt: learned.budget.balance < 0,
    allowed,
    ceiling,
  });
}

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
  budget: number,
  excused: number,
  replicas: number,
  lateShare: number,
): Obstacle | null {
  if (service.curves.idleShare > budget) return "service-too-slow";
  if (excused > budget) return "replicas-do-not-help";
  return replicas >= range.max && lateShare > allowed ? "maximum-too-low" : null;
}

/** Null until a request has shown what a replica can do. */
export function proposePredictive(
  known: TargetKnowledge,
  seen: TargetObservation,
  situation: Situation,
  turn: Turn,
): PredictiveProposal | null {
  const { target, elapsed, placement, traffic } = situation;
  const { plant, budget } = known.learned;
  const working = known.recent.predictive;
  known.habits ??= emptyHabits();
  const { habits } = known;
  const measured = seen.rate ?? traffic.rate;
  const horizon = horizonOf(plant, Math.max(0, (seen.span || elapsed) + turn.interval - 4) / 2);
  note(habits.diary, working.tally, turn.time, elapsed, measured);
  // After an outage the averages are of another time.
  if (!working.forecaster || known.recent.window.knownFor <= elapsed)
    working.forecaster = new Forecaster(habits.dynamics, habits.diary);
  working.forecaster.see(measured, elapsed, turn.time, horizon, placement);
  if (plant.serviceTime === null) return null;

  const stage = stageOf(situation, plant, working, turn.workshop.table, horizon);
  const { service, range, allowed } = stage;
  const premises = {
    startup: service.startup + 5,
    patience: service.curves.queueing.patience,
    allowed: 1 - target.slo.attainment,
  };
  account(known, seen, situation, stage);
  rehearse(habits, working, budget, stage, premises, turn);

  const forecast = working.forecaster.forecast();
  const risk = new Risk(service, forecast);
  working.pace.pass(elapsed, situation.replicas !== working.replicas);
  working.replicas = situation.replicas;
  const standing = {
    tenure: working.pace.tenure,
    ...standingOf(seen, situation, stage, forecast.now, plant.serviceTime),
  };
  const price = priceOf(budget, allowed);
  const replicas = choose(risk, standing, price, range);

  const load = forecast.rates.reduce((sum, rate, i) => sum + rate * (forecast.chances[i] ?? 0), 0) / service.capacity;
  const shareOn = (count: number): number => (load > 0 ? Math.min(1, risk.ahead(count) / load) : 0);
  const other = replicas === standing.replicas ? replicas - 1 : standing.replicas;
  return {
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
    rehearsed: working.rehearsal?.progress ?? null,
    obstacle: obstacleOf(stage, premises.allowed, working.surprise.excused, replicas, shareOn(replicas)),
  };
}
