// What a replica count will bring, simulated from the live marking.
import { compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { countAbove } from "../../qpn/histogram.ts";
import { REQUEST } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";
import { backlogPlaces, type Cluster, clusterNet } from "./cluster-net.ts";
import type { LiveState, Outlook } from "./live-state.ts";
import { operatingOf } from "./steady.ts";
import { shapesOf } from "./variability.ts";

/** The work for one outlook, about 2 ms. A quiet horizon is repeated to make it up, and a busy one is cut down to it. */
const REQUESTS = 3500;
const MOST_REPEATS = 12;
/** A busy cluster is simulated as a share of itself, within these counts. */
const REPLICAS = { least: 8, most: 48 } as const;
/** Where that is not enough, the horizon is shortened. */
const MOST_REQUESTS = 8000;

/** The mean of fewer is mostly chance. */
const LEAST_REQUESTS = 100;
/** In a run of fewer service times, only the quick requests complete. */
const LEAST_SERVICE_TIMES = 8;

/** How the outlooks around one change are simulated. They share it, so they differ by the replicas and little by chance. */
export interface Experiment {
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
export function experimentFor(state: LiveState, replicas: number, seed: number): Experiment | null {
  const { startup, window, rate, ready, starting, serviceTime, backlog } = state;
  const wanted = windowsFor(state);
  const affordable = Math.max(REQUESTS / (rate * wanted * window), REPLICAS.least / Math.min(replicas, ready));
  const share = Math.min(1, affordable, REPLICAS.most / Math.max(replicas, ready + starting.length));
  const seconds = MOST_REQUESTS / (rate * share);
  const windows = Math.min(wanted, Math.floor(seconds / window));
  const horizon = windows > 0 ? windows * window : seconds;
  const isTooShort = horizon < LEAST_SERVICE_TIMES * serviceTime || (replicas > ready && horizon <= startup);
  return isTooShort || (backlog ?? 0) * share > MOST_REQUESTS ? null : { horizon, share, seed };
}

function clusterOf(state: LiveState, replicas: number, share: number): Cluster {
  const { routing, concurrency, serviceTime, startup, rate } = state;
  const { arrivals, service } = shapesOf(operatingOf(state, replicas).variability);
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
export function simulateOutlook(
  state: LiveState,
  replicas: number,
  { horizon, share, seed }: Experiment,
): Outlook | null {
  const { overhead, objective } = state;
  if (state.rate === 0) return null;
  const cluster = clusterOf(state, replicas, share);
  const net = compile(clusterNet(cluster));
  const places = backlogPlaces(cluster);
  const backlog = Math.round((state.backlog ?? state.rate * state.serviceTime) * share);
  // The backlog came at the present rate, unless the load has since fallen so far that this would make it ancient.
  const spacing = Math.min(1 / cluster.rate, horizon / backlog);
  const repeats = Math.min(MOST_REPEATS, Math.max(1, Math.round(REQUESTS / (cluster.rate * horizon + backlog))));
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
  return requests >= LEAST_REQUESTS ? { meanLatency: overhead + seconds / requests, lateShare: late / requests } : null;
}
