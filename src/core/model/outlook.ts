// The latency and the late share that a replica count will bring: from the table, or from a run of the net.

import { compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { countAbove } from "../../qpn/histogram.ts";
import { REQUEST } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";
import type { Routing } from "../target.ts";
import { backlogPlaces, type Cluster, clusterNet } from "./cluster-net.ts";
import { lookUp, type OperatingPoint, type Table } from "./table.ts";
import { type Band, bandAt, shapesOf } from "./variability.ts";

/** A target as its model sees it at one moment. */
export interface LiveState {
  readonly routing: Routing;
  readonly concurrency: number;
  /** The latency above which a request is late. */
  readonly objective: number;
  readonly serviceTime: number;
  readonly overhead: number;
  readonly bands: readonly Band[];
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

export function operatingPointOf(state: LiveState, replicas: number): OperatingPoint {
  const { routing, concurrency, bands, rate, serviceTime } = state;
  const utilisation = (rate * serviceTime) / (replicas * concurrency);
  return { routing, concurrency, replicas, utilisation, variability: bandAt(bands, utilisation).variability };
}

/** Moments across the window at which a backlog is looked at. */
const MOMENTS = 8;

/**
 * The next window on `replicas` serving replicas, from the table. A backlog beyond what chance explains is added as
 * a fluid that drains at the spare capacity, or grows when there is none.
 */
export function steadyOutlook(table: Table, state: LiveState, replicas: number): Outlook {
  const { serviceTime, overhead, objective, rate, window, backlog, concurrency } = state;
  const steady = lookUp(table, operatingPointOf(state, replicas));
  const latency = serviceTime * (1 + steady.waiting);
  const capacity = (replicas * concurrency) / serviceTime;
  const excess = Math.max(0, (backlog ?? 0) - 2 * rate * latency - replicas * concurrency);
  const moments = excess > 0 || rate > capacity ? MOMENTS : 1;
  let delay = 0;
  let late = 0;
  for (let moment = 0; moment < moments; moment++) {
    const wait =
      moments === 1 ? 0 : Math.max(0, excess + ((rate - capacity) * window * (moment + 0.5)) / moments) / capacity;
    delay += wait / moments;
    late += steady.shareOver((objective - overhead - wait) / serviceTime) / moments;
  }
  return { meanLatency: overhead + latency + delay, lateShare: late };
}

/** The same over `horizon` for a count that may have yet to start: first on the ready replicas, then on all. */
export function stagedOutlook(table: Table, state: LiveState, replicas: number, horizon: number): Outlook {
  const { ready, starting, startup, rate, concurrency, serviceTime, backlog } = state;
  if (replicas <= ready) return steadyOutlook(table, { ...state, window: horizon }, replicas);
  const wait = starting[replicas - ready - 1] ?? startup;
  const served = Math.min(rate, (ready * concurrency) / serviceTime);
  const left = Math.max(0, (backlog ?? 0) + (rate - (ready * concurrency) / serviceTime) * wait);
  const before = steadyOutlook(table, { ...state, window: wait }, ready);
  const after = steadyOutlook(table, { ...state, window: horizon - wait, backlog: left }, replicas);
  // Each stage counts by the requests that it completes.
  const weight = rate > 0 ? (served * wait) / (rate * horizon) : wait / horizon;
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
  const { startup, window, rate, ready, starting, serviceTime, backlog } = state;
  const wanted = windowsFor(state);
  const affordable = Math.max(REQUESTS / (rate * wanted * window), REPLICAS.min / Math.min(replicas, ready));
  const share = Math.min(1, affordable, REPLICAS.max / Math.max(replicas, ready + starting.length));
  const seconds = MAX_REQUESTS / (rate * share);
  const windows = Math.min(wanted, Math.floor(seconds / window));
  const horizon = windows > 0 ? windows * window : seconds;
  const isTooShort = horizon < MIN_SERVICE_TIMES * serviceTime || (replicas > ready && horizon <= startup);
  return isTooShort || (backlog ?? 0) * share > MAX_REQUESTS ? null : { horizon, share, seed };
}

function clusterOf(state: LiveState, replicas: number, share: number): Cluster {
  const { routing, concurrency, serviceTime, startup, rate } = state;
  const { arrivals, service } = shapesOf(operatingPointOf(state, replicas).variability);
  const [ready, wanted] = [Math.max(1, Math.round(state.ready * share)), Math.max(1, Math.round(replicas * share))];
  const serving = Math.min(ready, wanted);
  return {
    routing,
    concurrency,
    arrivals,
    // Rounding the replicas must not change how busy they end up.
    rate: (rate * wanted) / replicas,
    service: { ...service, mean: serviceTime },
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
  const { overhead, objective } = state;
  if (state.rate === 0) return null;
  const cluster = clusterOf(state, replicas, share);
  const net = compile(clusterNet(cluster));
  const places = backlogPlaces(cluster);
  const backlog = Math.round((state.backlog ?? state.rate * state.serviceTime) * share);
  // The backlog came at the present rate, unless the load has since fallen so far that this would make it ancient.
  const spacing = Math.min(1 / cluster.rate, horizon / backlog);
  const repeats = Math.min(MAX_REPEATS, Math.max(1, Math.round(REQUESTS / (cluster.rate * horizon + backlog))));
  let [requests, seconds, late] = [0, 0, 0];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const simulation = new Simulation(net, new RandomStream(seed, repeat));
    for (let i = 0; i < backlog; i++)
      simulation.add(places[i % places.length] ?? "", 1, REQUEST, (backlog - i - 0.5) * spacing);
    simulation.advance(horizon);
    const { stays, staySeconds } = simulation.totals();
    requests += stays;
    seconds += staySeconds;
    late += objective > overhead ? countAbove(simulation.histogram(), objective - overhead) : stays;
  }
  return requests >= MIN_REQUESTS ? { meanLatency: overhead + seconds / requests, lateShare: late / requests } : null;
}
