// Holds what was measured against the model, and corrects the model where they differ.
//
// Where far more is late than the model explains, no price helps, since the model sees no gain to buy. So more replicas
// are tried. If they help, as with batches that arrive at once, they stay as a floor. If not, the lateness is excused.

import type { Situation } from "../../analyse.ts";
import { type Spending, spend } from "../../budget.ts";
import { inferServiceTime } from "../../model/fit.ts";
import { idleShareOf, rowOf, shareIn } from "../../model/late-curves.ts";
import type { ServiceModel } from "../../model/service-model.ts";
import type { TargetObservation } from "../../observation.ts";
import type { Learned } from "../../state.ts";
import type { ScaledTarget } from "../../target.ts";
import type { SteadyWindow } from "../../window.ts";
import type { PlanningInputs } from "./inputs.ts";

export interface Surprise {
  /** The latencies of the latest steady windows, as long as the model does not explain their lateness. */
  streak: number[];
  /** The steady window against which more replicas are being tried. */
  trying: Evidence | null;
  /** The count that mended such lateness before, or that is being tried. */
  floor: number;
  /** The last floor that was seen to help, to return to. */
  helped: number;
  /** The late share for which there first was a floor. */
  cause: number;
  /** The late share that more replicas did not lower, such as that of a function's own errors. */
  excused: number;
  /** Seconds since the floor or the excuse was last confirmed. */
  age: number;
}

export interface Evidence {
  readonly steady: SteadyWindow;
  readonly lateShare: number;
  readonly requests: number;
  /** The late share that the model gives for the steady window's load and replicas, and for service alone. */
  readonly modelled: number;
  readonly idleShare: number;
  readonly utilisation: number;
  /** Whether the error budget is overspent. Lateness that it can bear is left alone. */
  readonly isInDebt: boolean;
  readonly allowed: number;
  readonly target: ScaledTarget;
  readonly ceiling: number;
}

const STREAK = 3;
/** Busier than this, the model sees enough of a gain in more replicas for the price to buy them. */
const MAX_UTILISATION = 0.65;
/** So many times the model's share, and so many requests, are no bad luck. */
const FAR = 10;
const MIN_LATE = 2;
/** Lateness is worth a trial from this many times the share that is allowed or excused. */
const MARGIN = 2;
const CLEAR_GAIN = 0.8;
/** In latencies: how long the requests that were queued before a trial go on to finish late. */
const SETTLING = 3;
/** Seconds after which a floor is lowered to the share `LOWERED`, and an excuse is tried again. */
const RETRY = 3600;
const LOWERED = 0.8;
/** Seconds after that in which one bad steady window brings the floor back. */
const PROBATION = 600;
const EXCUSE_GAIN = 0.2;

function initialSurprise(): Surprise {
  return { streak: [], trying: null, floor: 0, helped: 0, cause: 0, excused: 0, age: 0 };
}

function passTime(surprise: Surprise, elapsed: number): void {
  surprise.age += elapsed;
  if (surprise.age < RETRY) return;
  const { floor } = surprise;
  Object.assign(surprise, { floor: Math.floor(LOWERED * floor), helped: floor, excused: 0, age: 0, trying: null });
}

/** Queueing is taken out, or it would be excused too, and grow. */
function beyondQueueing({ lateShare, modelled, idleShare }: Evidence): number {
  return Math.max(0, lateShare - (modelled - idleShare));
}

function tryMore(surprise: Surprise, evidence: Evidence): void {
  const { replicas } = evidence.steady;
  if (surprise.floor === 0) surprise.cause = evidence.lateShare;
  const floor = Math.min(evidence.ceiling, replicas < surprise.helped ? surprise.helped : 2 * replicas);
  Object.assign(surprise, { floor, trying: floor > replicas ? evidence : null, age: 0 });
}

function hasGained(before: Evidence, { lateShare, steady, target }: Evidence): boolean {
  if (lateShare < CLEAR_GAIN * before.lateShare) return true;
  // While nearly all are late, only the latency shows progress. Otherwise it falls with any replica, needed or not.
  return steady.meanLatency >= target.slo.latency && steady.meanLatency < CLEAR_GAIN * before.steady.meanLatency;
}

function judgeTrial(surprise: Surprise, before: Evidence, evidence: Evidence, isUnexplained: boolean): void {
  if (evidence.steady.replicas < Math.min(surprise.floor, evidence.ceiling)) return;
  if (surprise.age < SETTLING * Math.max(before.steady.meanLatency, evidence.target.slo.latency)) return;
  surprise.trying = null;
  if (!isUnexplained || hasGained(before, evidence)) {
    surprise.helped = surprise.floor;
    if (isUnexplained) tryMore(surprise, evidence);
    return;
  }
  // If all the trials together have not halved the lateness, those that seemed to help were luck.
  const floor = evidence.lateShare > surprise.cause / 2 ? 0 : Math.min(surprise.helped, before.steady.replicas);
  Object.assign(surprise, { floor, helped: floor, excused: beyondQueueing(evidence), age: 0 });
}

/** Whether requests still wait on the floor far longer than a steady load would make them. */
function confirmsFloor({ floor }: Surprise, { steady, utilisation }: Evidence): boolean {
  const { replicas, meanLatency, serviceTime } = steady;
  return replicas === floor && serviceTime !== null && meanLatency * (1 - utilisation) > MARGIN * serviceTime;
}

/** Holds one steady window against the model. */
function weigh(surprise: Surprise, evidence: Evidence): void {
  const { steady, lateShare, requests, modelled, idleShare, utilisation, target } = evidence;
  const budget = 1 - target.slo.attainment;
  // Without a measured service time, waiting in a batch looks like slow service. Only a trial tells them apart.
  const isDoubtful = steady.serviceTime === null && idleShare > budget && surprise.excused === 0;
  const allowed = isDoubtful ? budget : evidence.allowed;
  const explained = Math.max(isDoubtful ? 0 : FAR * modelled, MARGIN * surprise.excused, allowed);
  const isOdd = utilisation < MAX_UTILISATION && lateShare > explained && lateShare * requests >= MIN_LATE;
  const isUnexplained = isOdd && lateShare > MARGIN * allowed;
  surprise.streak = isUnexplained ? [...surprise.streak, steady.meanLatency].slice(-STREAK) : [];
  const isLasting = surprise.streak.length === STREAK && steady.meanLatency > CLEAR_GAIN * Math.max(...surprise.streak);
  const isRelapse = isOdd && steady.replicas < surprise.helped && surprise.age < PROBATION;
  // On busy replicas, lateness that the model misses may be queueing all the same.
  if (surprise.excused > 0 && (utilisation < MAX_UTILISATION || lateShare < surprise.excused))
    surprise.excused += EXCUSE_GAIN * (beyondQueueing(evidence) - surprise.excused);
  if (surprise.trying) judgeTrial(surprise, surprise.trying, evidence, isUnexplained);
  else if (isRelapse || (isLasting && (evidence.isInDebt || isDoubtful))) tryMore(surprise, evidence);
  else if (confirmsFloor(surprise, evidence)) surprise.age = 0;
}

// A function may serve many requests at once without saying so. Where it does far better than the model allows, a
// replica is believed to take more, a step at a time, until lateness shows.

/** Since the model's relief was last looked at. */
export interface ReliefTally {
  /** Late requests, as measured and as the model has them. */
  late: number;
  modelled: number;
  /** The late share that the model gave the steady window before. */
  before: number;
  /** Requests in a row that did not wait although the replicas should have been busy. */
  unqueued: number;
}

/** Late requests, measured or modelled, that it takes to move the relief by a step. */
const LATE_EVIDENCE = 100;
const UNQUEUED_EVIDENCE = 1000;
const RELIEF_STEP = 1.1;
const MAX_RELIEF = 1000;
/** At this utilisation, servers that number fewer than `POOL` on a queue keep even an even service waiting. */
const BUSY = 0.75;
const POOL = 4;
/** In service times. */
const NO_WAIT = 0.01;

function emptyReliefTally(): ReliefTally {
  return { late: 0, modelled: 0, before: 0, unqueued: 0 };
}

/** The model's lateness cannot show this: it takes the lack of waiting for clockwork traffic, and then expects none. */
function isUnqueued({ steady, utilisation, target, isInDebt }: Evidence, { overhead }: ServiceModel): boolean {
  const { meanLatency, serviceTime, replicas } = steady;
  const isPooled = target.routing === "shared-queue" || target.routing === "least-busy";
  if (serviceTime === null || isInDebt || utilisation < BUSY) return false;
  // A pool hardly waits until it is full, so only work beyond what it could do is proof.
  const isInformative =
    target.concurrency * (isPooled ? replicas : 1) < POOL || steady.rate * serviceTime > replicas * target.concurrency;
  return isInformative && meanLatency - overhead < (1 + NO_WAIT) * serviceTime;
}

function adjustRelief(tally: ReliefTally, model: ServiceModel, evidence: Evidence): void {
  // A queue takes time to build, so one busy window among calm ones is less late than its steady state.
  tally.modelled += Math.min(tally.before, evidence.modelled) * evidence.requests;
  tally.before = evidence.modelled;
  tally.unqueued = isUnqueued(evidence, model) ? tally.unqueued + evidence.requests : 0;
  const isRoomy = tally.unqueued >= UNQUEUED_EVIDENCE;
  if (!isRoomy && Math.max(tally.late, tally.modelled) < LATE_EVIDENCE) return;
  if (isRoomy || tally.late * FAR < tally.modelled) model.relief = Math.min(MAX_RELIEF, model.relief * RELIEF_STEP);
  else if (tally.late > tally.modelled / 2) model.relief = Math.max(1, model.relief / RELIEF_STEP ** 2);
  tally.late = tally.modelled = tally.unqueued = 0;
}

// A service time that is inferred too short keeps itself so: the backlog adds replicas, the model takes them away again,
// and no window is calm enough to learn from. A lasting jam tells the truth itself, since in it replicas are never idle.

/** Sums over the time for which the mean latency has broken the objective at a load that the model can serve. */
export interface Jam {
  seconds: number;
  serverSeconds: number;
  arrived: number;
  completed: number;
  latencySeconds: number;
}

/** What a burst leaves behind is gone sooner than this many seconds, or windows. */
const MIN_JAM_SECONDS = 60;
const MIN_JAM_WINDOWS = 3;
const MIN_JAM_REQUESTS = 20;
/** Completions this far above arrivals are an old backlog that drains, on a few of the replicas. */
const JAM_DRAINING = 1.05;
/** A smaller error is left to the steady windows, which are more exact. */
const CLEAR_ERROR = 1.25;

function emptyJam(): Jam {
  return { seconds: 0, serverSeconds: 0, arrived: 0, completed: 0, latencySeconds: 0 };
}

export function learnFromJam(
  jam: Jam,
  model: ServiceModel,
  { target, traffic, elapsed, window }: Situation,
  ready: number,
): void {
  const { rate, meanLatency } = traffic;
  if (model.serviceTime === null || meanLatency === null) return;
  if (model.serviceEvidence > 0 || meanLatency < target.slo.latency) {
    Object.assign(jam, emptyJam());
    return;
  }
  const servers = ready * target.concurrency * model.relief;
  if (rate * model.serviceTime >= servers) return;
  const completed = (traffic.throughput ?? rate) * elapsed;
  jam.seconds += elapsed;
  jam.serverSeconds += servers * elapsed;
  jam.arrived += rate * elapsed;
  jam.completed += completed;
  jam.latencySeconds += completed * meanLatency;
  if (jam.seconds < Math.max(MIN_JAM_SECONDS, MIN_JAM_WINDOWS * window) || jam.completed < MIN_JAM_REQUESTS) return;

  const serviceTime = inferServiceTime(jam.completed / jam.serverSeconds, 1, jam.latencySeconds / jam.completed);
  if (jam.completed < JAM_DRAINING * jam.arrived && serviceTime > CLEAR_ERROR * model.serviceTime) {
    // The guesses start afresh, so that the next steady windows can put this rough value right at once.
    Object.assign(model, { serviceTime, guesses: [], guessed: 0 });
  }
  Object.assign(jam, emptyJam());
}

// Holds what was measured against the error budget and against the model.

export interface Corrections {
  readonly surprise: Surprise;
  readonly relief: ReliefTally;
  readonly jam: Jam;
  /** The requests of the last minutes, older ones fading, and those that were seen to be late. */
  readonly lately: { requests: number; late: number };
}

export function initialCorrections(): Corrections {
  return { surprise: initialSurprise(), relief: emptyReliefTally(), jam: emptyJam(), lately: { requests: 0, late: 0 } };
}

/** Seconds for which requests count in the late share that is held against the model's verdicts. */
const LATE_MEMORY = 600;
/** Completions this far above arrivals are a backlog that drains, whose lateness is that of the overload before it. */
const DRAINING = 1.05;

/** Where only the mean is measured: a latency is taken to be the even part of the service, and an exponential rest. */
function shareFromMean(
  model: ServiceModel,
  { target, traffic }: Situation,
  { service, allowed }: PlanningInputs,
): number {
  if (traffic.meanLatency === null) return allowed;
  const serviceTime = traffic.serviceTime ?? model.serviceTime ?? 0;
  const spread = Math.sqrt(Math.min(1, Math.max(0, model.variability - 1)));
  const even = model.overhead + serviceTime * (1 - spread);
  const shareAt = (mean: number): number =>
    mean > even ? Math.exp(-Math.max(0, target.slo.latency - even) / (mean - even)) : 0;
  const queueing = Math.max(0, shareAt(traffic.meanLatency) - shareAt(model.overhead + serviceTime));
  return Math.min(1, idleShareOf(service.curves) + queueing);
}

function weighSteadyWindow(
  recent: Corrections,
  { model, budget }: Learned,
  situation: Situation,
  { service, allowed }: PlanningInputs,
): void {
  const { steady, window, target, ceiling } = situation;
  if (!steady || steady.replicas < 1 || steady.lateShare === null) return;
  const throughput = steady.throughput ?? steady.rate;
  if (throughput > DRAINING * steady.rate) return;
  const utilisation = steady.rate / service.capacity / steady.replicas;
  const evidence = {
    steady,
    lateShare: steady.lateShare,
    requests: throughput * window,
    modelled: shareIn(rowOf(service.curves, steady.replicas), utilisation),
    idleShare: idleShareOf(service.curves),
    utilisation,
    isInDebt: budget.balance < 0,
    allowed,
    target,
    ceiling,
  };
  adjustRelief(recent.relief, model, evidence);
  weigh(recent.surprise, evidence);
}

/** Charges the error budget, and holds the step's lateness against the model. Returns what was charged. */
export function account(
  recent: Corrections,
  learned: Learned,
  observed: TargetObservation,
  situation: Situation,
  inputs: PlanningInputs,
): Spending {
  const { surprise, relief, lately } = recent;
  const { elapsed } = situation;
  const requests = (observed.throughput ?? observed.rate ?? 0) * elapsed;
  const late = (observed.lateShare ?? shareFromMean(learned.model, situation, inputs)) * requests;
  // What no replica can mend is not chased. The part of it that the model knows of is in `allowed` already.
  const excused = Math.max(0, surprise.excused - idleShareOf(inputs.service.curves)) * requests;
  const spending = { requests, late: late - excused, elapsed };
  spend(learned.budget, inputs.allowed, spending);

  const kept = Math.exp(-elapsed / LATE_MEMORY);
  lately.requests = lately.requests * kept + requests;
  const isMeanLate = (observed.meanLatency ?? 0) >= situation.target.slo.latency;
  lately.late = lately.late * kept + (observed.lateShare ?? Number(isMeanLate)) * requests;
  // Every late request counts against more relief, whether a steady window covers it or not.
  relief.late += late;
  passTime(surprise, elapsed);
  weighSteadyWindow(recent, learned, situation, inputs);
  return spending;
}
