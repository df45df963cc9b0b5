// The latency and the late share that a replica count will bring: from the curves, or from a run of the net.

import { compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { countAbove } from "../../qpn/histogram.ts";
import { REQUEST } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";
import { backlogPlaces, type Cluster, clusterNet, refusalsIn } from "./cluster-net.ts";
import type { Curves } from "./curves.ts";
import { type Point, pointAt } from "./evidence.ts";
import { shapesOf } from "./queueing.ts";
import { unloadedLatencyOf } from "./service-model.ts";

/** A target as its model sees it at one moment. */
export interface LiveState {
  readonly curves: Curves;
  readonly evidence: readonly Point[];
  /** The latency above which a request is late. */
  readonly objective: number;
  /** The share of requests that fail at any count. */
  readonly failing: number;
  readonly startup: number;
  readonly rate: number;
  /** The seconds over which figures are measured. A prediction covers a whole number of these. */
  readonly window: number;
  /** Requests in flight, if known. */
  readonly backlog: number | null;
  readonly ready: number;
  /** For each replica that is on its way, the seconds until it serves, ascending. */
  readonly starting: readonly number[];
  /** The most replicas that there is room for, as far as is known. */
  readonly room: number;
}

/** Of the requests that complete in the time that a prediction covers. */
export interface Outlook {
  readonly meanLatency: number;
  readonly lateShare: number;
}

export interface Prediction extends Outlook {
  /** The seconds from now that it covers. */
  readonly horizon: number;
  /** For a change: the outlook without it. */
  readonly unchanged?: Outlook;
}

export function utilisationOf({ rate, curves }: Pick<LiveState, "rate" | "curves">, replicas: number): number {
  return rate / curves.capacity / replicas;
}

/** Beyond this, a window is too short for the queue to reach its steady length. */
const MAX_UTILISATION = 0.97;
/** Windows after which what was measured at a load counts as much as the model. */
const MODEL_WINDOWS = 2;

/** The model's latency, moved towards what was measured at about this load per replica. */
export function steadyLatency(
  { curves, evidence, rate }: Pick<LiveState, "curves" | "evidence" | "rate">,
  replicas: number,
  most = MAX_UTILISATION,
): number {
  const latencyAt = (load: number, count: number): number =>
    curves.meanLatency(Math.min(most, load / curves.capacity), count);
  const load = rate / replicas;
  const latency = latencyAt(load, replicas);
  const steady = evidence.filter((point) => point.load <= MAX_UTILISATION * curves.capacity);
  const weighed = (ratio: number, { windows }: Point): number =>
    1 + ((ratio - 1) * windows) / (windows + MODEL_WINDOWS);
  const point = pointAt(steady, load, replicas);
  if (point) return latency * weighed(point.latency / latencyAt(point.load, point.replicas), point);
  // At a new load, the waiting is scaled as at the point that has shown the most of it.
  const unloaded = unloadedLatencyOf(curves.replica);
  const waitAt = (one: Point): number => latencyAt(one.load, one.replicas) - unloaded;
  const [telling] = steady.filter((one) => waitAt(one) > unloaded / 4).sort((a, b) => b.windows - a.windows);
  const ratio = telling ? weighed((telling.latency - unloaded) / waitAt(telling), telling) : 1;
  return unloaded + (latency - unloaded) * Math.min(2, Math.max(1 / 2, ratio));
}

/** Moments across the window at which a backlog is looked at. */
const MOMENTS = 8;

/**
 * The next window on `replicas` serving replicas, from the curves. A backlog beyond what chance explains is added as
 * a fluid that drains at the spare capacity, or grows when there is none.
 */
export function steadyOutlook(state: LiveState, replicas: number): Outlook {
  const { curves, objective, rate, window, backlog } = state;
  const meanLatency = steadyLatency(state, replicas);
  const lateShare = curves.lateShare(utilisationOf(state, replicas), replicas);
  const capacity = replicas * curves.capacity;
  const excess = Math.max(0, (backlog ?? 0) - 2 * rate * meanLatency - replicas * curves.replica.concurrency);
  if (curves.replica.refuses || (excess === 0 && rate <= capacity)) return { meanLatency, lateShare };
  const slack = Math.max(1e-9, objective - unloadedLatencyOf(curves.replica));
  let [delay, late] = [0, 0];
  for (let moment = 0; moment < MOMENTS; moment++) {
    const wait = Math.max(0, excess + ((rate - capacity) * window * (moment + 0.5)) / MOMENTS) / capacity;
    delay += wait / MOMENTS;
    // The tail falls about exponentially, so a wait that takes half the slack leaves the root of the share.
    late += lateShare ** Math.max(0, 1 - wait / slack) / MOMENTS;
  }
  return { meanLatency: meanLatency + delay, lateShare: late };
}

/** The same over `horizon` for a count that may have yet to start: first on the ready replicas, then on all. */
export function stagedOutlook(state: LiveState, replicas: number, horizon: number): Outlook {
  const { curves, ready, starting, startup, rate, backlog } = state;
  if (replicas <= ready) return steadyOutlook({ ...state, window: horizon }, replicas);
  const wait = starting[replicas - ready - 1] ?? startup;
  const capacity = ready * curves.capacity;
  const left = Math.max(0, (backlog ?? 0) + (rate - capacity) * wait);
  const before = steadyOutlook({ ...state, window: wait }, ready);
  const after = steadyOutlook({ ...state, window: horizon - wait, backlog: left }, replicas);
  // Each stage counts by the requests that it completes.
  const weight = Math.min(1, wait / horizon) * (curves.replica.refuses ? 1 : Math.min(1, capacity / rate));
  return {
    meanLatency: after.meanLatency + weight * (before.meanLatency - after.meanLatency),
    lateShare: after.lateShare + weight * (before.lateShare - after.lateShare),
  };
}

// What a replica count will bring, simulated from the live marking.

/** The work for one outlook, about 2 ms. A quiet horizon is repeated to make it up, and a busy one is cut down to it. */
const REQUESTS = 3500;
const MAX_REPEATS = 12;
/** A busy cluster is simulated as a share of itself, within these counts. */
const REPLICAS = { min: 8, max: 48 } as const;
/** Where that is not enough, the horizon is shortened. */
const MAX_REQUESTS = 8000;

/** The mean of fewer is mostly chance. */
const MIN_REQUESTS = 100;
/** In a run of fewer service times, only the quick requests complete. */
const MIN_SERVICE_TIMES = 8;

/** A late share within this factor of the steady one differs from it by chance. */
const STEADY = 1.5;

/** How the outlooks around one change are simulated. They share it, so they differ by the replicas and little by chance. */
export interface RunPlan {
  /** Seconds: the start-up and a window more, in whole windows. */
  readonly horizon: number;
  /** The share of the replicas, the load and the backlog that is simulated. */
  readonly share: number;
  readonly seed: number;
}

/** The start-up and one more. */
export function windowsFor({ startup, window }: LiveState): number {
  return Math.ceil(startup / window) + 1;
}

/** Null if no run that can be afforded would show the change. */
export function runPlanFor(state: LiveState, replicas: number, seed: number): RunPlan | null {
  const { startup, window, rate, ready, starting, backlog } = state;
  const { replica } = state.curves;
  const wanted = windowsFor(state);
  const affordable = Math.max(REQUESTS / (rate * wanted * window), REPLICAS.min / Math.min(replicas, ready));
  const share = Math.min(1, affordable, REPLICAS.max / Math.max(replicas, ready + starting.length));
  const seconds = MAX_REQUESTS / (rate * share);
  const windows = Math.min(wanted, Math.floor(seconds / window));
  const horizon = windows > 0 ? windows * window : seconds;
  const isTooShort = horizon < MIN_SERVICE_TIMES * replica.serviceTime || (replicas > ready && horizon <= startup);
  return isTooShort || (backlog ?? 0) * share > MAX_REQUESTS ? null : { horizon, share, seed };
}

function clusterOf(state: LiveState, replicas: number, share: number): Cluster {
  const { curves, startup, rate } = state;
  const { routing, concurrency, refuses, variability } = curves.queueing;
  const { arrivals, service } = shapesOf(variability);
  const [ready, wanted] = [Math.max(1, Math.round(state.ready * share)), Math.max(1, Math.round(replicas * share))];
  const serving = Math.min(ready, wanted);
  return {
    routing,
    concurrency,
    refuses,
    arrivals,
    // Rounding the replicas must not change how busy they end up.
    rate: (rate * wanted) / replicas,
    service: { ...service, mean: curves.replica.serviceTime },
    serving,
    // A decrease withdraws the newest requests first.
    starting: Array.from(
      { length: wanted - serving },
      (_, index) => state.starting[Math.floor(index / share)] ?? startup,
    ),
    draining: ready - serving,
  };
}

/** Null if too few requests complete within the horizon. */
export function simulateOutlook(state: LiveState, replicas: number, { horizon, share, seed }: RunPlan): Outlook | null {
  const { curves, objective, rate } = state;
  const { serviceTime, overhead, refuses } = curves.replica;
  if (rate === 0) return null;
  const cluster = clusterOf(state, replicas, share);
  const net = compile(clusterNet(cluster));
  const places = backlogPlaces(cluster);
  const inService = Math.min(rate * serviceTime, state.ready * cluster.concurrency);
  const backlog = Math.round(
    (refuses ? inService : Math.max(0, (state.backlog ?? inService) - rate * overhead)) * share,
  );
  // The backlog came at the present rate, unless the load has since fallen so far that this would make it ancient.
  const spacing = Math.min(1 / cluster.rate, horizon / backlog);
  const repeats = Math.min(MAX_REPEATS, Math.max(1, Math.round(REQUESTS / (cluster.rate * horizon + backlog))));
  let [requests, served, seconds, late] = [0, 0, 0, 0];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const simulation = new Simulation(net, new RandomStream(seed, repeat));
    for (let i = 0; i < backlog; i++)
      simulation.add(places[i % places.length] ?? "", 1, REQUEST, (backlog - i - 0.5) * spacing);
    simulation.advance(horizon);
    const { stays, staySeconds } = simulation.totals();
    const refused = refuses ? refusalsIn(simulation.histogram()) : 0;
    requests += stays;
    served += stays - refused;
    seconds += staySeconds;
    late += objective > overhead ? refused + countAbove(simulation.histogram(), objective - overhead) : stays;
  }
  if (served < MIN_REQUESTS) return null;
  // The run shows what the backlog and the start-up add. For the steady state, what was measured outranks it.
  const utilisation = utilisationOf(state, replicas);
  const [modelled, measured] = [curves.modelledShare(utilisation, replicas), curves.lateShare(utilisation, replicas)];
  const lateShare = late / requests;
  const isSteady = lateShare < STEADY * modelled;
  return {
    meanLatency: overhead + seconds / served,
    lateShare: Math.min(1, measured + (isSteady ? 0 : lateShare - modelled)),
  };
}
