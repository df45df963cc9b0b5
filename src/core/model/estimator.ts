// Learns what a replica can do. Each reading that tells something becomes evidence, to which a replica is fitted
// (candidates.ts) and its late share held (correction.ts). When the evidence stops being true, it starts afresh.
import { quickFailuresOf } from "../outcomes.ts";
import type { ScaledTarget } from "../target.ts";
import type { KnownTraffic } from "../window.ts";
import { assumedReplica, fitReplica, residualOf } from "./candidates.ts";
import { fitCorrection } from "./correction.ts";
import { type CurveCache, Curves, curveCacheFor } from "./curves.ts";
import { addEvidence, faded, merge, type Point, pointAt } from "./evidence.ts";
import { NO_CORRECTION, type Replica, type ServiceModel, unloadedLatencyOf } from "./service-model.ts";
import { refine, type Table } from "./table.ts";

/** The estimator's last moments, which a restart forgets. */
export interface Tracking {
  curves: CurveCache | null;
  /** The replicas that serve, and the same as the lagging means of `traffic` have seen them. */
  ready: number | null;
  laggedReady: number;
  /** The load, lagging likewise, and the seconds for which it has been followed. */
  laggedRate: number;
  followedFor: number;
  /** Whether the model rests on one reading, for want of evidence. */
  isGuess: boolean;
  /** The replicas that are still new, fading. */
  cold: number;
  /** The count that they were added to, if it was in time and would still do. Lateness since is then their doing. */
  calmCount: number | null;
  /** The highest load per replica since the latency was last as expected, and the seconds left to work off what queued. */
  backlog: { readonly load: number; left: number } | null;
  /** Readings that do not make up enough requests yet. */
  pending: Point | null;
  /** The last minutes at the present count. */
  spell: Point | null;
  /** The usual size of a reading's residual, and the sums that tell of a function that has become slower or faster. */
  scatter: number;
  slower: number;
  faster: number;
  /** Since the last fit: the seconds, and how much the evidence has changed. */
  unfittedFor: number;
  news: number;
}

export function initialTracking(): Tracking {
  const sums = { scatter: FIRST_SCATTER, slower: 0, faster: 0, unfittedFor: 0, news: Infinity };
  return { curves: null, ready: null, laggedReady: 0, laggedRate: 0, followedFor: 0, isGuess: false, cold: 0, calmCount: null, backlog: null, pending: null, spell: null, ...sums };
}

/** One step of one target. */
export interface Reading {
  readonly target: ScaledTarget;
  readonly traffic: KnownTraffic;
  /** Null where it is unknown, or what is measured says nothing of the function. */
  readonly ready: number | null;
  readonly elapsed: number;
  /** The seconds that `traffic` covers. */
  readonly span: number;
}

/** Seconds that a window of evidence has, whatever the `window` setting. */
const WINDOW = 20;
/** Fewer requests say more of chance than of the load. At a trickle, this many seconds will do. */
const MIN_REQUESTS = 30;
const MAX_PENDING = 300;
/** Seconds by which a monitor's figures may be behind. */
const LAG = 5;
/** A count that is this far from the lagged one has changed too lately for the figures to be of it. */
const SAME_COUNT = 0.1;
/** The same for the load, beyond what chance explains. */
const SAME_LOAD = 0.15;
const FAILURE_MEMORY = 60;

/** The traffic as a point. Null if no request has been timed. */
export function pointOf({ target, traffic, elapsed }: Omit<Reading, "ready" | "span">, replicas: number): Point | null {
  const { rate, meanLatency, servedLatency, lateShare, serviceTime } = traffic;
  const failing = quickFailuresOf(traffic, target.slo.latency);
  // A release that fails most calls may also answer the rest oddly.
  if (meanLatency === null || failing > 0.5 || rate <= 0) return null;
  const refused = traffic.refusedShare ?? 0;
  const throughput = traffic.throughput ?? rate;
  const served = Math.max(0, 1 - refused - (traffic.failedShare ?? 0));
  const windows = elapsed / WINDOW;
  return {
    windows,
    requests: throughput * (1 - failing) * elapsed,
    replicas,
    load: (rate * (1 - failing)) / replicas,
    throughput: (throughput * served) / replicas,
    latency: servedLatency ?? meanLatency,
    serviceTime,
    refused: Math.min(1, refused / (1 - failing)),
    late: Math.max(0, (lateShare ?? 0) - failing) / (1 - failing),
    lateWindows: lateShare === null ? 0 : windows,
  };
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

const STEADY_UTILISATION = 0.88;

export function refit(model: ServiceModel, tracking: Tracking, target: ScaledTarget, table: Table): void {
  const { routing, concurrency, slo } = target;
  model.evidence = faded(model.evidence, tracking.unfittedFor);
  const hints = { routing, concurrency, objective: slo.latency, replica: model.replica };
  model.replica = fitReplica(model.evidence, hints, tracking.ready ?? 1) ?? model.replica;
  tracking.unfittedFor = tracking.news = 0;
  const curves = curvesOf(model, tracking, target, table);
  if (!curves) return;
  const comparisons = model.evidence.flatMap((point) => {
    const utilisation = point.load / curves.capacity;
    // Near saturation, a queue's lateness depends on how long that has lasted.
    if (point.lateWindows * point.requests <= 0 || (utilisation > STEADY_UTILISATION && !curves.replica.refuses))
      return [];
    return [{ point, utilisation, modelled: curves.modelledShare(utilisation, Math.round(point.replicas)) }];
  });
  model.correction = fitCorrection(comparisons, 1 - slo.attainment);
}

/** Drops what a change of the target's settings has made untrue. */
export function followSettings(
  model: ServiceModel,
  tracking: Tracking,
  { routing, concurrency, slo }: ScaledTarget,
): void {
  const { basis } = model;
  const isSameQueue = basis?.routing === routing && basis.concurrency === concurrency;
  if (isSameQueue && basis.objective === slo.latency) return;
  model.basis = { routing, concurrency, objective: slo.latency };
  if (!basis) return;
  Object.assign(model, { correction: NO_CORRECTION, former: null });
  if (isSameQueue) for (const point of model.evidence) point.lateWindows = 0;
  else model.evidence = [];
  Object.assign(tracking, { pending: null, spell: null, news: Infinity });
}

// What a reading owes to earlier moments.

/** So many times the expected latency is a backlog. */
const BACKLOG = 1.5;
/** A load per replica this far under the one that built a backlog is relief. */
const RELIEF = 0.85;
/** Completions this far under arrivals are a backlog that grows. */
const GROWING = 0.85;
/** However busy the replicas stay, a backlog is given no longer than at this utilisation. */
const MAX_DRAINING = 0.8;

/** Whether the latency is that of a backlog from a higher load. It stays on the old replicas, whatever is added. */
function isDraining(tracking: Tracking, point: Point, curves: Curves, { traffic, elapsed, span }: Reading): boolean {
  const utilisation = point.load / curves.capacity;
  const busy = Math.min(MAX_DRAINING, utilisation);
  const latency = Math.max(point.latency, traffic.meanLatency ?? 0);
  const { backlog } = tracking;
  const isRelieved = backlog !== null && point.load < RELIEF * backlog.load;
  if (backlog && isRelieved) backlog.left -= elapsed;
  if (latency < BACKLOG * curves.meanLatency(busy, Math.round(point.replicas))) tracking.backlog = null;
  else if (isRelieved && backlog.left + (2 * latency) / (1 - busy) > 0) return true;
  else
    tracking.backlog = { load: isRelieved ? point.load : Math.max(point.load, backlog?.load ?? 0), left: span + LAG };
  return false;
}

/** Seconds after which a replica counts as a third as new. */
export const COLD_FOR = 100;
/** In seconds with all replicas new: what speaks against a warm-up beforehand, and how much is remembered. */
const WARM_UP_PRIOR = 0.5;
const WARM_UP_MEMORY = 100;
/** Under this share of new replicas the last start is over, and under this late share one may begin in calm. */
const WARM = 0.02;
const CALM = 0.05;
/** So much comes about by chance. */
const WARM_UP_NOISE = 0.03;

/** The late share of a replica that has just started, beyond that of a warm one. */
export function coldLateShareOf({ warmUp }: ServiceModel): number {
  return Math.max(0, warmUp.late / (warmUp.exposure + WARM_UP_PRIOR) - WARM_UP_NOISE);
}

/** Follows the count. Replicas that start into a backlog show nothing of a warm-up. */
function followReady(tracking: Tracking, ready: number, { traffic, elapsed, span }: Reading): void {
  const before = tracking.ready ?? ready;
  const gain = tracking.ready === null ? 1 : Math.min(1, (2 * elapsed) / (span + LAG));
  tracking.laggedReady += (before - tracking.laggedReady) * gain;
  tracking.laggedRate += (traffic.rate - tracking.laggedRate) * gain;
  tracking.followedFor += elapsed;
  const isNewEpisode = ready > before && (tracking.calmCount === null || tracking.cold < WARM * before);
  if (isNewEpisode) tracking.calmCount = tracking.backlog === null && (traffic.lateShare ?? 0) < CALM ? before : null;
  // The newest replicas are the first to go.
  tracking.cold = Math.max(0, tracking.cold * Math.exp(-elapsed / COLD_FOR) + ready - before);
  if (ready !== before) tracking.spell = null;
  tracking.ready = ready;
}

/** Learns how late new replicas are. True if they, and not the load, are expected to make this point late. */
function isWarmingUp(model: ServiceModel, tracking: Tracking, point: Point, curves: Curves, allowed: number): boolean {
  const cold = Math.min(1, tracking.cold / point.replicas);
  const utilisation = point.load / curves.capacity;
  const excess = point.late - curves.lateShare(utilisation, Math.round(point.replicas));
  const added = tracking.calmCount === null ? cold : 1 - tracking.calmCount / (tracking.ready ?? 1);
  // New replicas cannot make more late than they are sent.
  if (excess > Math.max(added, cold) + CALM) return false;
  const { warmUp } = model;
  if (utilisation * point.replicas > (tracking.calmCount ?? 0)) tracking.calmCount = null;
  if (tracking.calmCount !== null && point.lateWindows > 0) {
    const weight = cold * point.windows * WINDOW;
    const kept = Math.min(1, WARM_UP_MEMORY / warmUp.exposure);
    warmUp.late = kept * warmUp.late + weight * excess;
    warmUp.exposure = kept * warmUp.exposure + weight * cold;
  }
  const expected = coldLateShareOf(model) * cold;
  // What has queued on them outlasts their slowness.
  return expected > (tracking.calmCount !== null && excess > allowed ? allowed / 10 : allowed);
}

// A new release or a slow dependency.

/** Of a residual: before any is known, at least, and in a band that has not been visited. */
const FIRST_SCATTER = 0.1;
const MIN_SCATTER = 0.05;
const UNVISITED_SCATTER = 0.1;
const SCATTER_MEMORY = 30;
/** Page's test, in scatters: what each window must exceed, the most that it counts for, and the sum that is a change. */
const CHANGE = { allowance: 2.5, most: 12, threshold: 4 } as const;
/** A load this far beyond all that are known may show the limit, or the unloaded latency, for the first time. */
const BEYOND = 1.1;
/** The former model is taken back if it is this close. */
const AS_FORMERLY = 0.15;

function hasChanged(
  model: ServiceModel,
  tracking: Tracking,
  point: Point,
  replica: Replica,
  { target }: Reading,
): boolean {
  const { routing, slo } = target;
  const known = pointAt(model.evidence, point.load, point.replicas);
  // What the model has always missed at this load is no change.
  const trust = known ? known.windows / (known.windows + 5) : 0;
  const usual = known ? trust * residualOf(known, replica, routing) : 0;
  const residual = residualOf(point, replica, routing) - usual;
  const chance = Math.max(0.1, replica.variability - 1) / Math.max(MIN_REQUESTS, point.requests / point.windows);
  const scatter = Math.sqrt(
    Math.max(MIN_SCATTER, tracking.scatter) ** 2 + chance + (1 - trust) * UNVISITED_SCATTER ** 2,
  );
  const windows = Math.min(1, point.windows);
  tracking.scatter +=
    (Math.min(1.25 * Math.abs(residual), 3 * scatter) - tracking.scatter) * (windows / SCATTER_MEMORY);
  const add = (sum: number, distance: number): number =>
    Math.max(0, sum + (Math.min(CHANGE.most, distance / scatter) - CHANGE.allowance) * windows);
  // A mean that a few late requests have raised is one stuck replica, and no slower function.
  const isFew = point.late > 0 && point.late < 0.3 && point.latency > slo.latency / 2;
  const isKnownLoad = model.evidence.some(({ load }) => load * BEYOND > point.load);
  tracking.slower = add(tracking.slower, isKnownLoad && !isFew ? residual : 0);
  tracking.faster = add(tracking.faster, model.evidence.some(({ load }) => load < point.load * BEYOND) ? -residual : 0);
  return Math.max(tracking.slower, tracking.faster) > CHANGE.threshold;
}

function startAfresh(
  model: ServiceModel,
  tracking: Tracking,
  point: Point,
  replica: Replica,
  { target }: Reading,
): void {
  const { former, evidence } = model;
  const isBack = former !== null && Math.abs(residualOf(point, former.replica, target.routing)) < AS_FORMERLY;
  const seen = (points: readonly Point[]): number => points.reduce((sum, { windows }) => sum + windows, 0);
  // The moments in which a function changes are not worth keeping in place of what held before them.
  if (isBack || !former || seen(evidence) > Math.min(seen(former.evidence), SCATTER_MEMORY))
    model.former = { replica, evidence };
  Object.assign(model, isBack ? former : { evidence: [] });
  Object.assign(tracking, { slower: 0, faster: 0, spell: null, news: Infinity });
}

/** Windows: what a spell remembers, and how many it takes to overrule older evidence. */
const SPELL = { memory: 10, least: 6 } as const;
/** Its late share must be this many times the model's, or the model's this many times its. */
const CONTRADICTION = 2;
const KEPT_WHEN_CONTRADICTED = 0.5;

/** A count that has held for minutes is not predicted to fail, nor the reverse: older lateness fades until they agree. */
function heedSpell(model: ServiceModel, tracking: Tracking, point: Point, curves: Curves, allowed: number): void {
  if (tracking.spell) merge(tracking.spell, point, SPELL.memory);
  const spell = tracking.spell ?? { ...point };
  tracking.spell = spell;
  if (spell.lateWindows < SPELL.least || spell.requests * allowed < 1) return;
  const expected = curves.lateShare(spell.load / curves.capacity, Math.round(spell.replicas));
  const [low, high] = [Math.min(expected, spell.late), Math.max(expected, spell.late)];
  if (high <= allowed || high < CONTRADICTION * low) return;
  for (const one of model.evidence) one.lateWindows *= KEPT_WHEN_CONTRADICTED ** point.windows;
  tracking.news += point.windows;
}

/** The evidence is fitted again once it has changed by this much, or after so many seconds. */
const REFIT = { news: 0.6, seconds: 600, least: 10 } as const;

function takeIn(model: ServiceModel, tracking: Tracking, point: Point, curves: Curves, reading: Reading): void {
  const { target, traffic } = reading;
  const { replica } = curves;
  const allowed = 1 - target.slo.attainment;
  const isGrowing = (traffic.throughput ?? traffic.rate) < GROWING * traffic.rate && point.late > 0.5;
  const chance = 2 * Math.sqrt(tracking.laggedRate / reading.span);
  const isMixed =
    tracking.followedFor < reading.span * 0.75 ||
    Math.abs(point.replicas / (tracking.ready ?? 1) - 1) > SAME_COUNT ||
    Math.abs(traffic.rate - tracking.laggedRate) > SAME_LOAD * tracking.laggedRate + chance;
  const isInherited = isDraining(tracking, point, curves, reading);
  // Where failures are not told apart, an overload's timeouts would pass for work done.
  const mayTimeOut =
    traffic.failedShare === null &&
    point.late > 0.9 &&
    point.throughput > curves.capacity * BEYOND &&
    point.latency > 3 * unloadedLatencyOf(replica);
  if (isWarmingUp(model, tracking, point, curves, allowed)) return;
  if (!isGrowing && (isMixed || isInherited || mayTimeOut)) return;

  if (tracking.pending) merge(tracking.pending, point);
  const whole = tracking.pending ?? point;
  const seconds = whole.windows * WINDOW;
  const isEnough = whole.requests * Math.max(1, reading.span / seconds) >= MIN_REQUESTS || seconds >= MAX_PENDING;
  tracking.pending = isEnough && seconds >= LAG - 1 ? null : whole;
  if (tracking.pending) return;

  if (whole.throughput > 0 && hasChanged(model, tracking, whole, replica, reading))
    startAfresh(model, tracking, whole, replica, reading);
  else if (isMixed && model.evidence.length > 0) return;
  heedSpell(model, tracking, whole, curves, allowed);
  const isBusiest = model.evidence.every(({ load }) => load < 2 * whole.load);
  const { windows } = addEvidence(model.evidence, whole);
  tracking.news += (whole.windows / windows) * (isBusiest ? 1 : 0.1);
}

/** Takes one step's reading into the model. */
export function learn(model: ServiceModel, tracking: Tracking, reading: Reading, table: Table): void {
  const { target, traffic, ready, elapsed } = reading;
  followSettings(model, tracking, target);
  tracking.unfittedFor += elapsed;
  if (tracking.curves) {
    tracking.curves.age += elapsed;
    refine(table, tracking.curves.used, elapsed);
  }
  if (traffic.failedShare !== null)
    model.failing +=
      (quickFailuresOf(traffic, target.slo.latency) - model.failing) * Math.min(1, elapsed / FAILURE_MEMORY);
  if (ready) followReady(tracking, ready, reading);
  const point = pointOf(reading, Math.max(1, tracking.laggedReady));
  tracking.isGuess = model.evidence.length === 0 && (tracking.isGuess || !model.replica);
  if (!model.replica || (tracking.isGuess && ready)) {
    // Until there is evidence, the last reading will do.
    const hints = {
      routing: target.routing,
      concurrency: target.concurrency,
      objective: target.slo.latency,
      replica: null,
    };
    if (point) model.replica = fitReplica([tracking.pending ?? point], hints, point.replicas) ?? model.replica;
    else if (traffic.serviceTime) model.replica = assumedReplica(target.concurrency, traffic.serviceTime);
  }
  const curves = curvesOf(model, tracking, target, table);
  if (!curves) return;
  if (ready && point) takeIn(model, tracking, point, curves, reading);
  const isDue = tracking.news === Infinity || (tracking.news > REFIT.news && tracking.unfittedFor >= REFIT.least);
  if (model.evidence.length > 0 && (isDue || (tracking.news > 0 && tracking.unfittedFor > REFIT.seconds)))
    refit(model, tracking, target, table);
}
