// Latency alone cannot tell slow, even service from quick, uneven service. But only the right variability gives one
// service time that explains the latency at every load, so several are tried side by side.
import { inferServiceTime } from "./fit.ts";
import type { LiveState } from "./live-state.ts";
import type { Plant } from "./plant.ts";
import { operatingOf } from "./steady.ts";
import { lookUp, type Table } from "./table.ts";
import { GUESSED_VARIABILITIES, USUAL_VARIABILITY, waitingFactor } from "./variability.ts";

/** Each review moves a guess at least this share of the way, so that it follows a drift. */
const LEAST_GAIN = 0.06;
/** One review can be far off by chance or through a passing jam, so it counts for no more than this logarithm. */
const MOST_SURPRISE = 0.3;
/** Reviews over which the guesses are compared, and how many it takes before one is preferred. */
const MEMORY = 1000;
const LEAST_REVIEWS = 90;
/** A review of fewer requests counts for that much less. */
const FULL_REQUESTS = 50;
/** The first reviews count in full, since the guess that they start from may be far out. */
const FREE_REVIEWS = 5;

const clip = (value: number): number => Math.max(-MOST_SURPRISE, Math.min(MOST_SURPRISE, value));

/** Learns service time and variability from the latency of one review. */
export function guessService(plant: Plant, table: Table, state: LiveState, latency: number): void {
  const { routing, ready, rate, concurrency, window } = state;
  const operating = operatingOf(state, ready);
  const utilisation = Math.min(0.9, Math.max(0.05, operating.utilisation));
  // Waiting is k × ρ ÷ (1 − ρ) service times, with k from the table and in proportion to the waiting factor.
  const k = (lookUp(table, { ...operating, utilisation }).waiting * (1 - utilisation)) / utilisation;
  const perServer = rate / (ready * concurrency);
  const weight = Math.min(1, (rate * window) / FULL_REQUESTS);
  plant.guessed = Math.min(MEMORY, plant.guessed + weight);
  const gain = weight * Math.max(LEAST_GAIN, 1 / Math.max(weight, plant.guessed, 1e-9));
  plant.guesses = GUESSED_VARIABILITIES.map((variability, index) => {
    const factor =
      (k * waitingFactor(variability, routing, ready)) / waitingFactor(operating.variability, routing, ready);
    const inferred = inferServiceTime(perServer, factor, latency);
    const { serviceTime, error } = plant.guesses[index] ?? { serviceTime: inferred, error: 0 };
    const busy = Math.min(0.95, perServer * serviceTime);
    const missed = clip(Math.log(latency / (serviceTime * (1 + (factor * busy) / (1 - busy)))));
    const surprise = Math.log(inferred / serviceTime);
    return {
      serviceTime:
        serviceTime * Math.exp(Math.min(1, gain) * (plant.guessed < FREE_REVIEWS ? surprise : clip(surprise))),
      error: error * (1 - weight / MEMORY) + weight * missed ** 2,
    };
  });
  const errors = plant.guesses.map(({ error }) => error);
  const best =
    plant.guessed < LEAST_REVIEWS
      ? GUESSED_VARIABILITIES.indexOf(USUAL_VARIABILITY)
      : errors.indexOf(Math.min(...errors));
  plant.serviceTime = plant.guesses[best]?.serviceTime ?? plant.serviceTime;
  plant.serviceEvidence = 0;
  plant.variability = GUESSED_VARIABILITIES[best] ?? plant.variability;
  for (const band of plant.bands) band.variability = plant.variability;
}
