// A service time that is inferred too short keeps itself so: the backlog adds replicas, the model takes them away again,
// and no window is calm enough to learn from. A lasting jam tells the truth itself, since in it replicas are never idle.

import { inferServiceTime } from "../../model/fit.ts";
import type { Plant } from "../../model/plant.ts";
import type { Situation } from "../situation.ts";

/** Sums over the time for which the mean latency has broken the objective at a load that the model can serve. */
export interface Jam {
  seconds: number;
  serverSeconds: number;
  arrived: number;
  completed: number;
  latencySeconds: number;
}

/** What a burst leaves behind is gone sooner than this many seconds, or windows. */
const LEAST_SECONDS = 60;
const LEAST_WINDOWS = 3;
const LEAST_REQUESTS = 20;
/** Completions this far above arrivals are an old backlog that drains, on a few of the replicas. */
const DRAINING = 1.05;
/** A smaller error is left to the reviews, which are more exact. */
const CLEAR_ERROR = 1.25;

export function emptyJam(): Jam {
  return { seconds: 0, serverSeconds: 0, arrived: 0, completed: 0, latencySeconds: 0 };
}

export function learnFromJam(
  jam: Jam,
  plant: Plant,
  { target, traffic, elapsed, window }: Situation,
  ready: number,
): void {
  const { rate, meanLatency } = traffic;
  if (plant.serviceTime === null || meanLatency === null) return;
  if (plant.serviceEvidence > 0 || meanLatency < target.slo.latency) {
    Object.assign(jam, emptyJam());
    return;
  }
  const servers = ready * target.concurrency * plant.relief;
  if (rate * plant.serviceTime >= servers) return;
  const completed = (traffic.throughput ?? rate) * elapsed;
  jam.seconds += elapsed;
  jam.serverSeconds += servers * elapsed;
  jam.arrived += rate * elapsed;
  jam.completed += completed;
  jam.latencySeconds += completed * meanLatency;
  if (jam.seconds < Math.max(LEAST_SECONDS, LEAST_WINDOWS * window) || jam.completed < LEAST_REQUESTS) return;

  const serviceTime = inferServiceTime(jam.completed / jam.serverSeconds, 1, jam.latencySeconds / jam.completed);
  if (jam.completed < DRAINING * jam.arrived && serviceTime > CLEAR_ERROR * plant.serviceTime) {
    // The guesses start afresh, so that the next reviews can put this rough value right at once.
    Object.assign(plant, { serviceTime, guesses: [], guessed: 0 });
  }
  Object.assign(jam, emptyJam());
}
