// Learns what a replica can do. Each reading that tells something (transients.ts) becomes evidence, to which a replica
// is fitted (candidates.ts) and its late share held (correction.ts), until the function changes (change.ts).
import { quickFailuresOf } from "../outcomes.ts";
import type { ScaledTarget } from "../target.ts";
import { emptyWindow, observe, type TrafficWindow } from "../window.ts";
import { assumedReplica, fitReplica, type Hints } from "./candidates.ts";
import {
  type ChangeTest,
  cleared,
  hasChanged,
  initialChangeTest,
  mayPass,
  startAfresh,
  undoPassedChange,
} from "./change.ts";
import { fitCorrection } from "./correction.ts";
import { type CurveCache, Curves, curveCacheFor } from "./curves.ts";
import { beginEpisode, type Episode, hasPassedUnaided, isOver, prolong } from "./episode.ts";
import { addEvidence, faded, isEmpty, type Measured, MIN_REQUESTS, merge, type Point, pointOf } from "./evidence.ts";
import {
  capacityOf,
  completeMigration,
  NO_CORRECTION,
  type Replica,
  type ServiceModel,
  unloadedLatencyOf,
  WINDOW,
  windowOf,
} from "./service-model.ts";
import type { Table } from "./table.ts";
import {
  coversOutage,
  follow,
  isCountMixed,
  isDraining,
  isLoadMixed,
  isWarmingUp,
  MOST,
  noTransients,
  type Transients,
} from "./transients.ts";

/** The estimator's last moments, which a restart forgets. */
export interface Tracking {
  readonly transients: Transients;
  readonly changeTest: ChangeTest;
  /** For a function whose window is longer than the step's figures cover. */
  longWindow: TrafficWindow | null;
  curves: CurveCache | null;
  /** Whether the model rests on single readings, for want of evidence, and the busiest of them that was in time. */
  isGuess: boolean;
  busiest: Point | null;
  /** The readings with requests that have come while it was a guess, and the one at which it is made again. */
  guesses: { readings: number; next: number };
  /** Windows since the last reading that was clean. */
  mixedFor: number;
  /** Readings that do not make up enough requests yet. */
  pending: Point | null;
  /** The last minutes at the present count. */
  spell: Point | null;
  /** The lateness that is going on. */
  episode: Episode | null;
  /** Since the last fit: the seconds, and how much the evidence has changed. Infinity asks for one at once. */
  unfittedFor: number;
  news: number;
}

export function initialTracking(): Tracking {
  return {
    transients: noTransients(),
    changeTest: initialChangeTest(),
    longWindow: null,
    curves: null,
    isGuess: false,
    busiest: null,
    guesses: { readings: 0, next: 0 },
    mixedFor: 0,
    pending: null,
    spell: null,
    episode: null,
    unfittedFor: 0,
    news: Infinity,
  };
}

/** One step of one target. */
export interface Reading extends Measured {
  readonly target: ScaledTarget;
  /** Null where it is unknown, or what is measured says nothing of the function. */
  readonly ready: number | null;
}

/** The target's curves as it stands. `speed` is that of its nodes. */
export function curvesOf(
  model: ServiceModel,
  tracking: Tracking,
  target: ScaledTarget,
  table: Table,
  speed = 1,
): Curves | null {
  if (!model.replica) return null;
  const replica = speed === 1 ? model.replica : { ...model.replica, serviceTime: model.replica.serviceTime / speed };
  tracking.curves = curveCacheFor(tracking.curves, replica, target.routing, target.slo.latency);
  return new Curves(table, tracking.curves, replica, model.correction);
}

/** Nearer to saturation, a queue's lateness depends on how long that has lasted, which only the present spell shows. */
const STEADY_UTILISATION = 0.88;

function hintsOf({ routing, concurrency, stated, slo }: ScaledTarget): Omit<Hints, "replica"> {
  return { routing, concurrency, isStated: concurrency > 1 || (stated?.concurrency ?? false), objective: slo.latency };
}

export function refit(model: ServiceModel, tracking: Tracking, target: ScaledTarget, table: Table): void {
  const { slo } = target;
  if (tracking.busiest) addEvidence(model.evidence, tracking.busiest);
  tracking.busiest = null;
  model.evidence = faded(model.evidence, tracking.unfittedFor);
  const hints = { ...hintsOf(target), replica: model.replica, former: model.former?.replica };
  model.replica = fitReplica(model.evidence, hints, tracking.transients.ready ?? 1) ?? model.replica;
  undoPassedChange(model, tracking.changeTest);
  tracking.unfittedFor = tracking.news = 0;
  const curves = curvesOf(model, tracking, target, table);
  if (!curves) return;
  const isSteady = ({ load }: Point): boolean => curves.replica.refuses || load < STEADY_UTILISATION * curves.capacity;
  const steady = model.evidence.filter((point) => point.lateWindows * point.requests > 0 && isSteady(point));
  const { spell } = tracking;
  if (spell && !isSteady(spell) && spell.lateWindows >= SPELL.least && spell.late <= 1 - slo.attainment)
    steady.push(spell);
  const comparisons = steady.map((point) => {
    const utilisation = point.load / curves.capacity;
    return { point, utilisation, modelled: curves.modelledShare(utilisation, Math.round(point.replicas)) };
  });
  model.correction = fitCorrection(comparisons, 1 - slo.attainment);
}

/** Drops what a change of the target's settings has made untrue. */
export function followSettings(
  model: ServiceModel,
  tracking: Tracking,
  { routing, concurrency, slo }: ScaledTarget,
): void {
  completeMigration(model, concurrency);
  const { basis } = model;
  const isSameQueue = basis?.routing === routing && basis.concurrency === concurrency;
  if (isSameQueue && basis.objective === slo.latency) return;
  model.basis = { routing, concurrency, objective: slo.latency };
  if (!basis) return;
  Object.assign(model, { correction: NO_CORRECTION, former: null });
  if (isSameQueue) for (const point of model.evidence) point.lateWindows = 0;
  else model.evidence = [];
  Object.assign(tracking, { pending: null, spell: null, episode: null, busiest: null, isGuess: true, news: Infinity });
  tracking.guesses = { readings: 0, next: 0 };
  tracking.changeTest.suspects = [];
}

/** Windows: what a spell remembers, and how many it takes to overrule older evidence. */
const SPELL = { memory: 10, least: 6 } as const;
/** Its late share must be this many times the model's, or the model's this many times its. */
const CONTRADICTION = 2;
const KEPT_WHEN_CONTRADICTED = 0.5;
/** Loads within this factor are expected to be about as late. */
const NEAR = 1.25;

/** A count that has held for minutes is not predicted to fail, nor the reverse: older lateness fades until they agree. */
function heedSpell(model: ServiceModel, tracking: Tracking, point: Point, curves: Curves, allowed: number): void {
  if (tracking.spell) merge(tracking.spell, point, SPELL.memory);
  const spell = tracking.spell ?? { ...point };
  tracking.spell = spell;
  if (spell.lateWindows < SPELL.least || spell.requests * allowed < 1) return;
  const expected = curves.lateShare(spell.load / curves.capacity, Math.round(spell.replicas));
  const [low, high] = [Math.min(expected, spell.late), Math.max(expected, spell.late)];
  if (high <= allowed || high < CONTRADICTION * low) return;
  // That a lighter load was in time, or a heavier one late, contradicts nothing.
  const middle = Math.sqrt(high * (low + allowed));
  const isContradicted = ({ late, load }: Point): boolean =>
    expected > spell.late ? late > middle && load < NEAR * spell.load : late < middle && NEAR * load > spell.load;
  for (const one of model.evidence.filter(isContradicted)) one.lateWindows *= KEPT_WHEN_CONTRADICTED ** point.windows;
  tracking.news += point.windows;
}

/** Completions this far under arrivals, most of them late, are a backlog that grows. */
const GROWING = 0.85;
/** Windows after which a load or a count that never settles is taken as it is. */
const MAX_MIXED = 30;
/** The windows that make a point at least, and that will do at a trickle. */
const POINT_WINDOWS = { min: 0.2, max: 15 } as const;

/** Where failures are not told apart, an overload's timeouts would pass for work done. */
function mayBeTimeouts(point: Point, replica: Replica, { traffic }: Reading): boolean {
  const isStuck = point.late > 0.3 && point.latency > 3 * unloadedLatencyOf(replica);
  return traffic.failedShare === null && isStuck && point.throughput > 1.1 * capacityOf(replica);
}

/** Adds up readings of much the same count, and returns their sum once it has enough requests. */
function completed(tracking: Tracking, point: Point, { span, window }: Measured): Point | null {
  if (tracking.pending && Math.abs(Math.log2(tracking.pending.replicas / point.replicas)) > 1) tracking.pending = null;
  if (tracking.pending) merge(tracking.pending, point);
  const sum = tracking.pending ?? point;
  const seconds = sum.windows * window;
  const isEnough =
    sum.requests * Math.max(1, span / seconds) >= MIN_REQUESTS ||
    seconds >= Math.max(POINT_WINDOWS.max * window, MIN_REQUESTS * sum.latency);
  tracking.pending = isEnough && sum.windows >= POINT_WINDOWS.min ? null : sum;
  return tracking.pending || isEmpty(sum) ? null : sum;
}

/** A load this far beyond all that were in time has not been tried. */
const UNTRIED = 1.1;

/**
 * Whether replicas with no known limit are on trial at a higher load than they have borne. If that fails, more are
 * added before a reading has covered the one count, so its mixed readings must do, or it would be tried again and again.
 */
function isUntried({ replica, evidence }: ServiceModel, point: Point, allowed: number): boolean {
  const borne = replica?.capacityRange.high ? [] : evidence.filter(({ late }) => late <= allowed);
  return borne.length > 0 && borne.every(({ load }) => UNTRIED * load < point.load);
}

/** Takes back what was learned in an episode, if this reading shows that it has passed by itself. */
function undoEpisode(model: ServiceModel, tracking: Tracking, inTime: Point, target: ScaledTarget): boolean {
  const { episode } = tracking;
  if (!episode || inTime.requests * inTime.lateWindows === 0 || !isOver(episode, inTime)) return false;
  tracking.episode = null;
  if (!hasPassedUnaided(episode, inTime, target)) return false;
  Object.assign(model, episode.before, { former: null });
  Object.assign(tracking.changeTest, initialChangeTest(), { sincePassed: 0 });
  tracking.pending = tracking.spell = null;
  return true;
}

function takeIn(model: ServiceModel, tracking: Tracking, latest: Point, curves: Curves, reading: Reading): void {
  const { target, traffic } = reading;
  const { transients, changeTest } = tracking;
  const { replica, capacity } = curves;
  const allowed = 1 - target.slo.attainment;
  // A guess that rests on a backlog's latency expects that backlog.
  const mostExpected = tracking.isGuess ? (traffic.serviceTime ?? target.slo.latency / 2) : Infinity;
  // At a trickle, the moments in which no request ends are part of the load too.
  const isInherited = latest.requests > 0 && isDraining(transients, latest, curves, reading, mostExpected);
  if (isWarmingUp(model, transients, latest, curves, allowed) || mayBeTimeouts(latest, replica, reading)) return;
  if (latest.late > allowed) {
    if (mayPass(changeTest)) tracking.episode ??= beginEpisode(model);
    if (tracking.episode && !isInherited) prolong(tracking.episode, latest);
  } else if (undoEpisode(model, tracking, latest, target)) return;
  const hasLoadMoved = isLoadMixed(transients, reading);
  const isTrial = transients.backlog !== null && isUntried(model, latest, allowed);
  const isMixed = isInherited || hasLoadMoved || (isCountMixed(transients, reading) && !isTrial);
  if (hasLoadMoved && tracking.mixedFor < MAX_MIXED) tracking.pending = null;
  tracking.mixedFor = isMixed ? tracking.mixedFor + latest.windows : 0;
  const isClean = !isMixed || tracking.mixedFor > MAX_MIXED;
  // A slower release makes the count change at once, so a backlog that grows under the same load is always looked at.
  const isGrowing =
    !hasLoadMoved && (traffic.throughput ?? traffic.rate) < GROWING * traffic.rate && latest.late > MOST;
  // So are refusals, or a guess would forget them as soon as it had added replicas.
  const isRefusing = tracking.isGuess && latest.refused > 0;
  const point = isClean || isGrowing || isRefusing ? completed(tracking, latest, reading) : null;
  if (!point) return;

  const wasOverloaded = (transients.backlog?.load ?? 0) > capacity;
  const hasRoom = point.load < STEADY_UTILISATION * capacity;
  const backlog = { wasOverloaded, isUnexplained: hasRoom && point.late > MOST && (isGrowing || !wasOverloaded) };
  if (point.throughput > 0 && hasChanged(changeTest, { ...model, replica }, point, target, backlog)) {
    startAfresh(model, changeTest, replica, point, target);
    Object.assign(tracking, { spell: null, busiest: null, news: Infinity });
  } else if (!isClean && model.evidence.length > 0) return;
  const points = cleared(changeTest, point);
  if (points.length > 0 && !isTrial) heedSpell(model, tracking, point, curves, allowed);
  for (const one of points) {
    // A light load tells little that is new.
    const isBusy = model.evidence.every(({ load }) => load < 2 * one.load);
    tracking.news += (one.windows / addEvidence(model.evidence, one).windows) * (isBusy ? 1 : 0.1);
  }
}

/** A fit takes milliseconds, so guesses grow further apart by this factor. */
const GUESS_BACKOFF = 1.3;

/** Until there is evidence, the last reading will do. What fewer replicas did in time still shows what they can do. */
function guess(model: ServiceModel, tracking: Tracking, latest: Point | null, reading: Reading): void {
  // At a trickle, the readings that are being added up hold more requests than the last one covers.
  const covered = ((latest?.requests ?? 0) * reading.span) / reading.elapsed;
  const point = (tracking.pending?.requests ?? 0) > covered ? tracking.pending : latest;
  const { concurrency, slo } = reading.target;
  const { serviceTime } = reading.traffic;
  if (serviceTime && !(point && model.replica)) model.replica = assumedReplica(concurrency, serviceTime);
  if (!point || (model.replica && mayBeTimeouts(point, model.replica, reading))) return;
  const isInTime = point.lateWindows > 0 && point.late <= 1 - slo.attainment;
  // Replicas that have just come may have done some of the work.
  const isSameCount = (reading.ready ?? Infinity) <= Math.round(point.replicas);
  const isTelling = isSameCount && !isEmpty(point) && point.requests >= MIN_REQUESTS;
  if (isInTime && isTelling && point.throughput > (tracking.busiest?.throughput ?? 0)) tracking.busiest = { ...point };
  const { guesses } = tracking;
  if (point.requests <= 0 || (++guesses.readings < guesses.next && model.replica)) return;
  guesses.next = GUESS_BACKOFF * guesses.readings;
  const points = tracking.busiest ? [point, tracking.busiest] : [point];
  const hints = { ...hintsOf(reading.target), replica: null };
  model.replica = fitReplica(points, hints, point.replicas) ?? model.replica;
}

/** The evidence is fitted again once it has changed by so much, but within these seconds. */
const REFIT = { news: 0.6, min: 10, max: 600 } as const;
/** The share that fails is a mean over so many seconds, or over so many failures if they come sooner. */
const FAILURE_MEMORY = { seconds: 60, failures: 20 } as const;
/** After such a rise in that share, the successes in a reading are from before it, when the replicas were busier. */
const FAILING_RISE = 0.15;

/** The reading as means over the function's own window. */
function windowed(step: Omit<Reading, "window">, window: number, tracking: Tracking): Reading {
  const { target, ready, elapsed, span } = step;
  const isSlow = window > Math.max(span, WINDOW.seconds);
  tracking.longWindow = isSlow ? (tracking.longWindow ?? emptyWindow()) : null;
  const traffic = tracking.longWindow && observe(tracking.longWindow, window, elapsed, step.traffic);
  return { target, ready, elapsed, window, span: isSlow ? window : span, traffic: traffic ?? step.traffic };
}

/** Takes one step's reading into the model. */
export function learn(model: ServiceModel, tracking: Tracking, step: Omit<Reading, "window">, table: Table): void {
  followSettings(model, tracking, step.target);
  const reading = windowed(step, windowOf(model.replica), tracking);
  const { target, traffic, ready, elapsed } = reading;
  const { transients } = tracking;
  tracking.unfittedFor += elapsed;
  if (tracking.curves) tracking.curves.age += elapsed;
  const failing = quickFailuresOf(traffic, target.slo.latency);
  const hasBegunFailing = traffic.failedShare !== null && failing > model.failing + FAILING_RISE;
  if (traffic.failedShare !== null) {
    const perSecond = model.failing * (traffic.throughput ?? traffic.rate);
    const memory = Math.min(FAILURE_MEMORY.seconds, FAILURE_MEMORY.failures / perSecond);
    model.failing += (failing - model.failing) * Math.min(1, elapsed / memory);
  }
  if (ready !== transients.ready) tracking.spell = null;
  if (ready) follow(transients, ready, reading);
  else tracking.episode = null;
  const replicas = Math.max(1, transients.laggedReady);
  const isSpoiled = coversOutage(transients, reading) || hasBegunFailing;
  const point = isSpoiled ? null : pointOf(reading, replicas, target.slo.latency);
  tracking.isGuess = model.evidence.length === 0 && (tracking.isGuess || !model.replica);
  if (!model.replica || (tracking.isGuess && ready)) guess(model, tracking, point, reading);
  const curves = curvesOf(model, tracking, target, table);
  if (curves && ready && point) takeIn(model, tracking, point, curves, reading);
  const { news, unfittedFor } = tracking;
  const isDue = news === Infinity || (news > 0 && unfittedFor >= (news > REFIT.news ? REFIT.min : REFIT.max));
  if (isDue && model.evidence.length > 0) refit(model, tracking, target, table);
}
