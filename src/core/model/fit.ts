// Fits the rest of the model to the latency that was measured while nothing changed.
import type { LiveState } from "./live-state.ts";
import type { Plant } from "./plant.ts";
import { operatingOf } from "./steady.ts";
import { lookUp, MOST_UTILISATION, type Table } from "./table.ts";
import { bandAt, variabilityFor, waitingFactor } from "./variability.ts";

/** Each review moves a parameter at least this share of the way, so that it follows a drift. */
const LEAST_GAIN = 0.1;
/** Waiting below this share of the service time says little about variability, and what is left over is overhead. */
const TELLING_WAIT = 0.15;
/** One review can be far off by chance or through a passing jam, so it counts for no more than this factor. */
const MOST_SURPRISE = 3;
/** Reviews. */
const VARIABILITY_MEMORY = 300;

/** With a measured service time, what remains of the latency is overhead and queueing. */
export function fitQueueing(plant: Plant, table: Table, state: LiveState, latency: number): void {
  const { serviceTime, routing, ready } = state;
  const operating = operatingOf(state, ready);
  if (operating.utilisation > MOST_UTILISATION) return;
  const band = bandAt(plant.bands, operating.utilisation);
  const gain = Math.max(LEAST_GAIN, 1 / (band.fits + 1.5));
  band.fits = Math.min(1 / LEAST_GAIN, band.fits + 1);
  const expected = lookUp(table, operating).waiting * serviceTime;
  const beyondService = Math.max(0, latency - serviceTime);
  plant.overhead = Math.min(plant.overhead, beyondService);
  const waited = beyondService - plant.overhead;
  if (expected < TELLING_WAIT * serviceTime) {
    plant.overhead += gain * Math.min(serviceTime, Math.max(-plant.overhead, waited - expected));
  }
  // A model that expects no waiting where there is much must be able to learn that too.
  const surprise = (waited + 0.02 * serviceTime) / (expected + 0.02 * serviceTime);
  const say = Math.min(1, Math.max(expected, operating.utilisation > 0.6 ? waited : 0) / (TELLING_WAIT * serviceTime));
  const factor =
    waitingFactor(band.variability, routing, ready) * (1 + say * gain * (Math.min(MOST_SURPRISE, surprise) - 1));
  band.variability = variabilityFor(factor, routing, ready);
  // Until a band has been visited, another's value is the best guess.
  for (const other of plant.bands) if (other.fits === 0) other.variability = band.variability;
  plant.fitted = Math.min(VARIABILITY_MEMORY, plant.fitted + say);
  plant.variability += (say / (plant.fitted + 1)) * (band.variability - plant.variability);
}

/**
 * The service time S that explains a latency of S × (1 + k × aS ÷ (1 − aS)), where a is the rate for each server: the
 * root that leaves the replicas stable, in the form that is safe at a = 0.
 */
export function inferServiceTime(perServer: number, k: number, latency: number): number {
  const load = perServer * latency;
  return (2 * latency) / (1 + load + Math.sqrt((1 - load) ** 2 + 4 * k * load));
}
