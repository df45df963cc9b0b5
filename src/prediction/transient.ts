// What a change will bring, simulated from the live marking.
import { compile } from "../qpn/engine/compile.ts";
import { Simulation } from "../qpn/engine/simulation.ts";
import { countAbove } from "../qpn/histogram.ts";
import { REQUEST } from "../qpn/net.ts";
import { RandomStream } from "../support/random.ts";
import { backlogPlaces, type Cluster, clusterNet } from "./cluster-net.ts";
import type { LiveState, Outlook } from "./live-state.ts";
import { shapesOf } from "./variability.ts";

/** The work for one outlook: short horizons are repeated until they add up to this many requests. */
const REQUESTS = 5000;
const MOST_REPEATS = 20;
/** A busier target is predicted over a shorter time than it would like. */
const MOST_REQUESTS = 12_000;
/** A larger cluster is simulated as a share of itself. */
const MOST_REPLICAS = 48;

function shareSimulated(state: LiveState, replicas: number): number {
  return Math.min(1, MOST_REPLICAS / Math.max(replicas, state.ready + state.starting.length));
}

/** The seconds that the prediction of a change to `replicas` covers: the start-up and a window more, in whole windows. */
export function horizonOf(state: LiveState, replicas: number): number {
  const { startup, window, rate } = state;
  const affordable = MOST_REQUESTS / (rate * shareSimulated(state, replicas));
  const windows = Math.min(Math.ceil(startup / window) + 1, Math.floor(affordable / window));
  return windows > 0 ? windows * window : affordable;
}

function clusterOf(state: LiveState, replicas: number, share: number): Cluster {
  const { routing, concurrency, serviceTime, variability, startup, rate } = state;
  const { arrivals, service } = shapesOf(variability);
  const [ready, wanted] = [Math.max(1, Math.round(state.ready * share)), Math.max(1, Math.round(replicas * share))];
  const serving = Math.min(ready, wanted);
  return {
    routing,
    concurrency,
    arrivals,
    // Rounding the replicas must not change how busy they are.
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

/**
 * The outlook for each of `counts` over `horizon`. All get the same random numbers, so that they differ by the
 * replicas and little by chance. Null for one in which no request completes.
 */
export function simulateOutlooks(
  state: LiveState,
  counts: readonly number[],
  horizon: number,
  seed: number,
): (Outlook | null)[] {
  const { overhead, objective } = state;
  const share = shareSimulated(state, Math.max(...counts));
  return counts.map((replicas) => {
    const cluster = clusterOf(state, replicas, share);
    const rate = Number(cluster.rate);
    const net = compile(clusterNet(cluster));
    const places = backlogPlaces(cluster);
    // No more than this could complete in time to be counted, and the rest only waits.
    const backlog = Math.min(MOST_REQUESTS, Math.round((state.backlog ?? state.rate * state.serviceTime) * share));
    const repeats = Math.min(MOST_REPEATS, Math.ceil(REQUESTS / (rate * horizon + backlog)));
    let [requests, seconds, late] = [0, 0, 0];
    for (let repeat = 0; repeat < repeats; repeat++) {
      const simulation = new Simulation(net, new RandomStream(seed, repeat));
      // The backlog arrived at the present rate, oldest first, unless the load has since fallen.
      const spacing = Math.min(1 / rate, horizon / backlog);
      for (let i = 0; i < backlog; i++)
        simulation.add(places[i % places.length] ?? "", 1, REQUEST, (backlog - i - 0.5) * spacing);
      simulation.advance(horizon);
      const { stays, staySeconds } = simulation.totals();
      requests += stays;
      seconds += staySeconds;
      late += objective > overhead ? countAbove(simulation.histogram(), objective - overhead) : stays;
    }
    return requests > 0 ? { meanLatency: overhead + seconds / requests, lateShare: late / requests } : null;
  });
}
