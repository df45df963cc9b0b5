// Which replica explains the evidence? A bank of candidates, which differ in concurrency, service time, variability and
// in whether they queue or refuse, is weighed by how likely each makes the latencies and the refusals that were seen.
import { lognormalTail, normalTail } from "../../util/normal.ts";
import type { Routing } from "../target.ts";
import { MAX_POINTS, type Point } from "./evidence.ts";
import { congestionOf, lossOf, type Queueing, USUAL_VARIABILITY } from "./queueing.ts";
import { capacityOf, MIN_SERVICE_TIME, type Replica, unloadedLatencyOf } from "./service-model.ts";

/** What is known besides the evidence. */
export interface Hints {
  readonly routing: Routing;
  /** As the operator or the platform states it, or 1. */
  readonly concurrency: number;
  readonly isStated: boolean;
  readonly objective: number;
  /** The last choice, which is kept unless the evidence prefers another. */
  readonly replica: Replica | null;
  /** What held before the function changed. A release seldom changes how it serves, only how fast. */
  readonly former?: Replica | undefined;
}

// The prior: how common each kind of function is taken to be.

const CONCURRENCIES = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 50, 100, 250, 1000];
const ONE_AT_A_TIME = 0.4;
const STATED = 8;
const VARIABILITIES = [
  { variability: 0.25, chance: 0.04 },
  { variability: 1, chance: 0.05 },
  { variability: 1.02, chance: 0.09 },
  { variability: 1.1, chance: 0.1 },
  { variability: 1.25, chance: 0.2 },
  { variability: 1.5, chance: 0.16 },
  { variability: USUAL_VARIABILITY, chance: 0.22 },
  { variability: 3, chance: 0.07 },
  { variability: 5, chance: 0.04 },
  { variability: 10, chance: 0.03 },
];
/** The chance that a request holds its slot for all of its latency, give or take `TOLERANCE`. */
const NO_OVERHEAD = 0.65;
const TOLERANCE = 0.03;
/** Otherwise the latency is up to so many service times: an event loop's far more than a pool's. */
const MAX_STRETCH = { one: 300, several: 2 } as const;
const AS_BEFORE = 2;
const AS_FORMERLY = 5;
/** Operators choose objectives that can be met, so a high latency is more often waiting than service. */
const TOO_SLOW = 0.03;
/** A few calls that are late at every load are more often slow ones than failures that nobody reports. */
const UNEXPLAINED = 0.2;

// The errors to expect of a point.

/** As logarithms: of any latency, of the closed forms' waiting, and of the load that a replica really had. */
const LATENCY_ERROR = 0.025;
const WAITING_ERROR = 0.25;
const LOAD_ERROR = 0.03;
/** The same for the load of a single window, which may have seen only the start of a queue. */
const WINDOW_ERROR = 0.08;
/** Arrivals and completions that differ were no steady state, which adds up to this to the load's error. */
const MAX_IMBALANCE = 0.15;
/** A single replica shows one node only, which may be this much faster or slower than the others. */
const NODE_ERROR = 0.3;
/** Replicas whose backlog grew for only part of a window can do this many times what they did in it. */
const PART_SATURATED = 1.2;
/** The odds that the shortest of points shows a backlog from before, rather than its own load. */
const SPOILED = 0.5;
/** Of the root of a refused share. */
const REFUSAL_ERROR = 0.03;

/** Capacities are tried in these logarithmic steps: fine ones while the evidence could show any waiting. */
const STEP = { fine: 0.035, coarse: 0.3 } as const;
/** A candidate that is this far behind in log-likelihood counts for nothing. */
const HOPELESS = 14;

function chanceOf(concurrency: number, hints: Hints): number {
  const index = CONCURRENCIES.indexOf(concurrency);
  const width = Math.log((CONCURRENCIES[index + 1] ?? 4 * concurrency) / (CONCURRENCIES[index - 1] ?? concurrency)) / 2;
  const usual = concurrency === 1 ? ONE_AT_A_TIME : ((1 - ONE_AT_A_TIME) * width) / Math.log(CONCURRENCIES.at(-1) ?? 1);
  if (hints.isStated && concurrency === hints.concurrency) return STATED;
  if (hints.former?.capacityRange.high && concurrency === hints.former.concurrency) return AS_FORMERLY * usual;
  return concurrency === hints.replica?.concurrency ? AS_BEFORE * usual : usual;
}

const density = (distance: number, variance: number): number =>
  Math.exp(-(distance ** 2) / (2 * variance)) / Math.sqrt(2 * Math.PI * variance);

/**
 * The latency to expect with as many requests in flight as the point had. Near saturation the latency at a given load
 * is nearly anything, but at a given number in flight it is the time to work them off; under light load it is the
 * unloaded latency. Between the two it is the root of (R − unloaded) × (R − workOff) = congestion × workOff.
 */
function expectedLatency(unloaded: number, workOff: number, congestion: number): number {
  return (unloaded + workOff + Math.sqrt((unloaded - workOff) ** 2 + 4 * congestion * workOff)) / 2;
}

/** The logarithm of how much slower a point is than a replica would make it. */
export function residualOf(point: Point, replica: Replica, routing: Routing): number {
  const busy = replica.refuses ? 0 : point.throughput / capacityOf(replica);
  const congestion = congestionOf({ routing, ...replica }, point.replicas, Math.min(1, busy)) * replica.serviceTime;
  return Math.log(point.latency / expectedLatency(unloadedLatencyOf(replica), busy * point.latency, congestion));
}

interface Candidate {
  readonly queueing: Queueing;
  readonly capacity: number;
  readonly unloaded: number;
  /** The logarithm of its weight. */
  readonly score: number;
}

/** What is weighed of a point, with the errors to expect of it, as logarithms. */
interface Weighed extends Omit<Point, "serviceTime" | "lateWindows"> {
  readonly latencyError: number;
  readonly loadError: number;
  /** Whether a backlog was growing, which it does not on replicas that have room. */
  readonly isSaturated: boolean;
  /** How likely an old backlog makes any higher latency, on the scale of `misfitOf`. */
  readonly spoiled: number;
}

function weighed(point: Point, isExceptional: boolean): Weighed {
  const { load, throughput, refused, windows, requests, late, replicas, latency } = point;
  const shortfall = 1 - throughput / (load * (1 - refused) || 1);
  const imbalance = Math.min(MAX_IMBALANCE, Math.abs(shortfall) / 2);
  const byNode = isExceptional ? NODE_ERROR : 0;
  const isSaturated = late > 0.1 && shortfall > LOAD_ERROR + 2 * Math.sqrt(Math.min(1, windows) / requests);
  // Field by field, so that all have one shape: a spread keeps its source's, and `weigh` would be compiled for each.
  return {
    load,
    throughput,
    refused,
    windows,
    requests,
    late,
    replicas,
    latency,
    latencyError: LATENCY_ERROR + byNode,
    loadError: Math.hypot(LOAD_ERROR + byNode, imbalance, WINDOW_ERROR / Math.sqrt(windows)),
    isSaturated,
    spoiled: isSaturated ? 0 : SPOILED / (1 + windows) ** 2,
  };
}

/** What the points have in common. */
interface Summary {
  readonly points: readonly Weighed[];
  readonly objective: number;
  readonly quickest: number;
  /** From this latency on, requests have plainly waited. */
  readonly queuedLatency: number;
  /** The most successes a second that a replica has had. */
  readonly busiest: number;
  /** A capacity under this could not have done what was seen, even by luck. */
  readonly leastCapacity: number;
  /** The least that was measured, since a router's figure includes any waiting inside the replica. */
  readonly serviceTime: number | null;
  /** Whether it was measured one request at a time with the waiting outside, so that it is service alone. */
  readonly isPureService: boolean;
  /** The most requests that can be late with no waiting at all. */
  readonly idleShare: number;
  /** The share that was late with next to no waiting, or 0 if that may be chance or is an overload's. */
  readonly calmLate: number;
  readonly hasRefused: boolean;
  /** Whether many were refused while none had long to wait, which no queue does. */
  readonly refusesAtOnce: boolean;
}

/** Fewer requests than this set no bound on a service time, unless there are no others. */
const FEW_REQUESTS = 10;
/** A point whose latency is within this many times the quickest has next to no waiting in it. */
const CALM = 1.25;
const MANY_REFUSED = { share: 0.03, count: 2 } as const;

/** Replicas that were in time for minutes had room. Others may have been counted too few, by a lag in the figures. */
const leastRoomOf = ({ late, lateWindows }: Point): number => (late < 0.01 && lateWindows > 6 ? 1.08 : 0.8);

function pooled(points: readonly Point[], value: (point: Point) => number): number {
  const requests = points.reduce((sum, point) => sum + point.requests, 0);
  return points.reduce((sum, point) => sum + (value(point) * point.requests) / requests, 0);
}

function summaryOf(points: readonly Point[], { objective, concurrency, replica }: Hints): Summary {
  const most = Math.max(...points.map(({ requests }) => requests));
  const telling = points.filter(({ requests }) => requests >= Math.min(FEW_REQUESTS, most));
  const least = (value: (point: Point) => number): number => Math.min(...telling.map(value));
  const marginOf = ({ requests }: Point): number => 1 + 1 / Math.sqrt(requests + 1);
  const isSingle = ({ replicas }: Point): boolean => replicas < 1.5;
  const isMostlySeveral = points.filter((point) => !isSingle(point)).length >= MAX_POINTS / 4;
  const isExceptional = (point: Point): boolean => isMostlySeveral && isSingle(point);
  const quickest = least((point) => point.latency * marginOf(point) * (isExceptional(point) ? 1 + NODE_ERROR : 1));
  const queuedLatency = Math.min(2 * quickest, objective / 2);
  const shortest = least((point) => (point.serviceTime ?? Infinity) * marginOf(point));
  const timed = telling.filter(
    (point) => point.serviceTime !== null && point.serviceTime / marginOf(point) <= shortest,
  );
  const calm = telling.filter(({ latency, lateWindows }) => latency < CALM * quickest && lateWindows > 0);
  const slowShare = ({ late, refused }: Point): number => Math.max(0, late - refused);
  const calmLate = pooled(calm, slowShare);
  const hasManyRefused = ({ refused, requests }: Point): boolean =>
    refused > MANY_REFUSED.share && refused * requests >= MANY_REFUSED.count;
  // The replicas that refusals bring make them rare, which is no sign of a queue. Only a wait is.
  const isKnownToRefuse = replica?.refuses || points.some(hasManyRefused);
  return {
    points: points.map((point) => weighed(point, isExceptional(point))),
    objective,
    quickest,
    queuedLatency,
    busiest: Math.max(...points.map(({ throughput }) => throughput)),
    leastCapacity: Math.max(...points.map((point) => (leastRoomOf(point) * point.throughput) / marginOf(point) ** 2)),
    serviceTime: timed.length > 0 ? pooled(timed, ({ serviceTime }) => serviceTime ?? 0) : null,
    isPureService:
      concurrency === 1 && points.some(({ serviceTime, latency }) => (serviceTime ?? Infinity) * CALM < latency),
    idleShare: least((point) => slowShare(point) + (3 * point.windows) / (point.requests * point.lateWindows)),
    calmLate: calmLate < 0.2 && calmLate * most > 3 ? calmLate : 0,
    refusesAtOnce: isKnownToRefuse && telling.every(({ latency }) => latency < queuedLatency),
    hasRefused: points.some(({ refused }) => refused > 0),
  };
}

/** By Student's t with 4 degrees of freedom, so that one spoiled point cannot overrule the others. */
function misfitOf(squaredErrors: number): number {
  const base = 1 + squaredErrors / 4;
  return base * base * Math.sqrt(base);
}

const congestions = new Float64Array(MAX_POINTS);

/** `step` is the range of capacities that the candidate stands for. Its unloaded latency is the one that fits best. */
function weigh(summary: Summary, queueing: Queueing, capacity: number, step: number): Candidate {
  const { points } = summary;
  const serviceTime = queueing.concurrency / capacity;
  const spread = Math.max(0.1, queueing.variability - 1);
  let sum = 0;
  let weights = 0;
  for (let index = 0; index < points.length; index++) {
    const point = points[index] as Weighed;
    const busy = Math.min(0.99, point.throughput / capacity);
    congestions[index] = congestionOf(queueing, point.replicas, busy) * serviceTime;
    const wait = ((congestions[index] ?? 0) * busy) / (1 - busy);
    const variance =
      point.latency ** 2 * (point.latencyError ** 2 + spread / point.requests) +
      Math.max(wait, point.latency - summary.quickest) ** 2 *
        (WAITING_ERROR ** 2 + 0.5 / point.windows + (point.loadError / (1 - busy)) ** 2);
    sum += (point.latency - wait) / variance;
    weights += 1 / variance;
  }
  const unloaded = Math.max(serviceTime, sum / weights);
  const doubt = Math.min(1, 1 / (weights * unloaded ** 2));

  let misfit = 1;
  for (let index = 0; index < points.length; index++) {
    const point = points[index] as Weighed;
    const busy = queueing.refuses ? 0 : point.throughput / capacity;
    const workOff = busy * point.latency;
    const expected = expectedLatency(unloaded, workOff, congestions[index] ?? 0);
    const unsaturated = (expected - workOff) / (2 * expected - unloaded - workOff || 1);
    const variance =
      point.latencyError ** 2 +
      spread / point.requests +
      (unsaturated * (1 - unloaded / expected)) ** 2 * (WAITING_ERROR ** 2 + 0.5 / point.windows) +
      ((1 - unsaturated) * point.loadError) ** 2;
    const squared = (point.latency - expected) ** 2 / (point.latency * expected);
    const spoiled = point.latency > expected ? point.spoiled : 0;
    misfit /= 1 / (Math.sqrt(variance) * misfitOf(squared / variance)) + spoiled;
    if (point.isSaturated && capacity > PART_SATURATED * point.throughput)
      misfit *= misfitOf((Math.log(capacity / PART_SATURATED / point.throughput) / point.loadError) ** 2);
    // A queue that is full refuses too, but only after a wait that is plain to see.
    const hasQueued = point.latency > Math.max(2 * unloaded, summary.queuedLatency);
    if (!summary.hasRefused || (!queueing.refuses && hasQueued)) continue;
    const loss = lossOf(queueing, point.replicas, point.load / capacity);
    const error = REFUSAL_ERROR ** 2 + 1 / point.requests + Math.max(loss, point.refused) * (1 - point.refused) * 0.02;
    misfit *= misfitOf((Math.sqrt(loss) - Math.sqrt(point.refused)) ** 2 / error);
  }

  const measured = summary.serviceTime;
  const stretch = Math.log(Math.min(unloaded, measured ?? Infinity) / serviceTime);
  const maxStretch = queueing.concurrency === 1 ? MAX_STRETCH.one : MAX_STRETCH.several;
  const variance = TOLERANCE ** 2 + (measured === null ? doubt : 0);
  let prior =
    NO_OVERHEAD * density(Math.max(0, Math.abs(stretch) - step / 2), variance + step ** 2 / 4) +
    ((1 - NO_OVERHEAD) * normalTail(-stretch / Math.sqrt(variance))) / Math.log(maxStretch);
  if (measured !== null) {
    const distance = Math.log(unloaded / measured);
    prior *=
      density(distance, 0.06 ** 2 + doubt) + (summary.isPureService && distance < 0 ? 0 : 0.3 * density(distance, 1));
  }
  const idleShare = lognormalTail(
    (summary.objective - unloaded) / serviceTime + 1,
    Math.sqrt(Math.log(1 + Math.max(1e-4, queueing.variability - 1))),
  );
  if (idleShare > summary.idleShare) prior *= (summary.idleShare / idleShare) ** 2;
  if (idleShare < summary.calmLate / 2) prior *= UNEXPLAINED;
  if (idleShare > 0.1) prior *= TOO_SLOW;
  return { queueing, capacity, unloaded, score: Math.log((prior * step * Math.sqrt(doubt)) / misfit) };
}

function bankOf(summary: Summary, hints: Hints): Candidate[] {
  const { quickest, busiest, leastCapacity, hasRefused } = summary;
  const bank: Candidate[] = [];
  let best = -Infinity;
  const slowest = Math.max(MIN_SERVICE_TIME, Math.min(quickest, summary.serviceTime ?? Infinity));
  const kinds = hasRefused && !summary.refusesAtOnce ? [true, false] : [hasRefused];
  for (const refuses of kinds) {
    for (const concurrency of new Set([...CONCURRENCIES, hints.concurrency])) {
      const maxStretch = concurrency === 1 && !refuses ? MAX_STRETCH.one : refuses ? 1.1 : MAX_STRETCH.several;
      for (const { variability, chance } of VARIABILITIES) {
        const queueing = { routing: hints.routing, concurrency, variability, refuses };
        const had = (one: Replica | null = null): boolean =>
          !!one?.capacityRange.high && one.variability === variability;
        const habit = had(hints.former) ? AS_FORMERLY : had(hints.replica) ? AS_BEFORE : 1;
        const prior = chanceOf(concurrency, hints) * chance * habit;
        // Where all the points were saturated, the unloaded latency may be far below the quickest of them.
        const most = Math.max((concurrency / slowest) * maxStretch, refuses ? 0 : 1.5 * busiest);
        let capacity = Math.max(concurrency / slowest, leastCapacity);
        let last = -Infinity;
        while (capacity <= most) {
          const busy = Math.min(1, busiest / capacity);
          const isIdle =
            !refuses &&
            busy < 0.4 &&
            (congestionOf(queueing, 1, busy) * busy * concurrency) / capacity < 0.01 * slowest;
          const step = isIdle ? STEP.coarse : STEP.fine;
          const candidate = weigh(summary, queueing, capacity, step);
          const score = candidate.score + Math.log(prior);
          best = Math.max(best, score);
          if (score > best - HOPELESS) bank.push({ ...candidate, score });
          else if (score < last && busy < 0.9) break;
          last = score;
          capacity *= Math.exp(step);
        }
      }
    }
  }
  return bank.sort((a, b) => a.capacity - b.capacity);
}

/**
 * While no limit has shown, a replica is trusted with this many times the most that it has done, or with enough to
 * let one replica go. That is how fewer replicas come to be tried, and what bounds the cost if they will not do.
 */
const TRUST = 1.6;
const ROOM_TO_DROP = 1.4;
/** Nor is it then expected to keep requests waiting before it is nearly that busy. */
const UNPROVEN_VARIABILITY = 1.25;
/** A capacity this many times the most that was seen is no limit that has shown. */
const UNSEEN = 4;

/** Of those that the bank has, so that targets share the cells of the net's table. */
export function nearestVariability(wanted: number): number {
  const distance = (other: number): number => Math.abs(Math.log(other / wanted));
  return VARIABILITIES.map(({ variability }) => variability).reduce((a, b) => (distance(b) < distance(a) ? b : a));
}

/** A replica that takes its hints at their word. */
export function assumedReplica(concurrency: number, seconds: number): Replica {
  const serviceTime = Math.max(MIN_SERVICE_TIME, seconds);
  const capacityRange = { low: 1 / serviceTime, high: null };
  return { concurrency, serviceTime, overhead: 0, variability: USUAL_VARIABILITY, refuses: false, capacityRange };
}

/**
 * Whether all that was seen may be an overload, whose timeouts pass for slow service. It takes twice the replicas to
 * tell, and where the service is timed, enough to be idle half the time.
 */
function mayBeOverload({ points, objective, serviceTime }: Summary, { concurrency }: Hints): boolean {
  if (points.some(({ late, latency }) => late <= 0.1 && latency < objective)) return false;
  const counts = points.map(({ replicas }) => replicas);
  const wereAllBusy = points.every(({ load }) => load * (serviceTime ?? 0) > concurrency / 2);
  return wereAllBusy || Math.max(...counts) < 1.9 * Math.min(...counts);
}

/** The candidate to plan with. Null if no point has a success. `replicas` is the present count. */
export function fitReplica(evidence: readonly Point[], hints: Hints, replicas: number): Replica | null {
  const points = evidence.filter(({ throughput, latency, requests }) => throughput > 0 && latency > 0 && requests > 0);
  if (points.length === 0) return null;
  const summary = summaryOf(points, hints);
  const bank = bankOf(summary, hints);
  const best = bank.reduce((most, { score }) => Math.max(most, score), -Infinity);
  if (!Number.isFinite(best)) return null;
  const total = bank.reduce((sum, { score }) => sum + Math.exp(score - best), 0);
  const quantile = (share: number): number => {
    let below = 0;
    const reaches = ({ score }: Candidate): boolean => {
      below += Math.exp(score - best);
      return below >= share * total;
    };
    return bank.find(reaches)?.capacity ?? 0;
  };
  const [low, median, high] = [quantile(0.1), quantile(0.5), quantile(0.9)];
  const count = Math.max(2, replicas);
  // A stated concurrency is not put to the trial, where the service time says what it allows.
  const stated = hints.isStated && summary.serviceTime ? hints.concurrency / summary.serviceTime : Infinity;
  const trusted = Math.min(stated, summary.busiest * Math.max(TRUST, (ROOM_TO_DROP * count) / (count - 1)));
  // The likeliest of those near the median. Too little spread is the dearer mistake if measured lateness bounds the other.
  const caution = Number.isFinite(summary.idleShare) ? 1 : 0;
  const merit = ({ score, capacity, queueing }: Candidate): number =>
    score - (Math.log(capacity / median) / 0.1) ** 2 + caution * Math.min(USUAL_VARIABILITY, queueing.variability);
  const { queueing, capacity: likely, unloaded: likelyUnloaded } = bank.reduce((a, b) => (merit(b) > merit(a) ? b : a));
  const unloaded = Math.min(
    likelyUnloaded,
    mayBeOverload(summary, hints) ? Math.max(summary.serviceTime ?? 0, hints.objective / 2) : Infinity,
  );
  const held = Math.min(unloaded, summary.serviceTime ?? Infinity);
  const capacity = Math.min(likely, Math.max(low, trusted, 1 / held));
  const isProven =
    capacity > likely / (1 + 2 * TOLERANCE) && queueing.concurrency / capacity < held * (1 + 2 * TOLERANCE);
  const concurrency = isProven
    ? queueing.concurrency
    : (CONCURRENCIES.findLast((count) => count <= capacity * held) ?? 1);
  // The steps of the bank are no reason to split a latency that is all service.
  const isAllService = concurrency / capacity > held / (1 + 2 * TOLERANCE);
  const serviceTime = Math.max(MIN_SERVICE_TIME, isAllService ? held : concurrency / capacity);
  const hasLimit = high <= UNSEEN * Math.max(low, summary.busiest);
  // Arrivals are taken to be more even than chance only once that has shown on busy replicas.
  const variability = hasLimit ? queueing.variability : Math.max(1, queueing.variability);
  return {
    concurrency,
    serviceTime,
    overhead: Math.max(0, unloaded - serviceTime),
    variability: isProven ? variability : Math.min(UNPROVEN_VARIABILITY, variability),
    refuses: queueing.refuses,
    capacityRange: { low, high: hasLimit ? high : null },
  };
}
