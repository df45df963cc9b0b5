// Fits the rest of the model to the latency that was measured while nothing changed.

import { type LiveState, operatingPointOf } from "./outlook.ts";
import type { ServiceModel } from "./service-model.ts";
import { lookUp, MAX_UTILISATION, type Table } from "./table.ts";
import { bandAt, GUESSED_VARIABILITIES, USUAL_VARIABILITY, variabilityFor, waitingFactor } from "./variability.ts";

/** Each steady window moves a parameter at least this share of the way, so that it follows a drift. */
const MIN_GAIN = 0.1;
/** Waiting below this share of the service time says little about variability, and what is left over is overhead. */
const INFORMATIVE_WAIT = 0.15;
/** One steady window can be far off by chance or through a passing jam, so it counts for no more than this factor. */
const MAX_ERROR_FACTOR = 3;
/** Steady windows. */
const VARIABILITY_MEMORY = 300;

/** With a measured service time, what remains of the latency is overhead and queueing. */
export function fitQueueing(model: ServiceModel, table: Table, state: LiveState, latency: number): void {
  const { serviceTime, routing, ready } = state;
  const operating = operatingPointOf(state, ready);
  if (operating.utilisation > MAX_UTILISATION) return;
  const band = bandAt(model.bands, operating.utilisation);
  const gain = Math.max(MIN_GAIN, 1 / (band.fits + 1.5));
  band.fits = Math.min(1 / MIN_GAIN, band.fits + 1);
  const expected = lookUp(table, operating).waiting * serviceTime;
  const beyondService = Math.max(0, latency - serviceTime);
  model.overhead = Math.min(model.overhead, beyondService);
  const waited = beyondService - model.overhead;
  if (expected < INFORMATIVE_WAIT * serviceTime) {
    model.overhead += gain * Math.min(serviceTime, Math.max(-model.overhead, waited - expected));
  }
  // A model that expects no waiting where there is much must be able to learn that too.
  const surprise = (waited + 0.02 * serviceTime) / (expected + 0.02 * serviceTime);
  const weight = Math.min(
    1,
    Math.max(expected, operating.utilisation > 0.6 ? waited : 0) / (INFORMATIVE_WAIT * serviceTime),
  );
  const factor =
    waitingFactor(band.variability, routing, ready) * (1 + weight * gain * (Math.min(MAX_ERROR_FACTOR, surprise) - 1));
  band.variability = variabilityFor(factor, routing, ready);
  // Until a band has been visited, another's value is the best guess.
  for (const other of model.bands) if (other.fits === 0) other.variability = band.variability;
  model.fitted = Math.min(VARIABILITY_MEMORY, model.fitted + weight);
  model.variability += (weight / (model.fitted + 1)) * (band.variability - model.variability);
}

/**
 * The service time S that explains a latency of S × (1 + k × aS ÷ (1 − aS)), where a is the rate for each server: the
 * root that leaves the replicas stable, in the form that is safe at a = 0.
 */
export function inferServiceTime(perServer: number, k: number, latency: number): number {
  const load = perServer * latency;
  return (2 * latency) / (1 + load + Math.sqrt((1 - load) ** 2 + 4 * k * load));
}

// Latency alone cannot tell slow, even service from quick, uneven service. But only the right variability gives one
// service time that explains the latency at every load, so several are tried side by side.

/** Each steady window moves a guess at least this share of the way, so that it follows a drift. */
const MIN_GUESS_GAIN = 0.06;
/** One steady window can be far off by chance or through a passing jam, so it counts for no more than this logarithm. */
const MAX_LOG_ERROR = 0.3;
/** Steady windows over which the guesses are compared, and how many it takes before one is preferred. */
const GUESS_MEMORY = 1000;
const MIN_WINDOWS = 90;
/** A steady window of fewer requests counts for that much less. */
const FULL_REQUESTS = 50;
/** The first steady windows count in full, since the guess that they start from may be far out. */
const FREE_WINDOWS = 5;

const clip = (value: number): number => Math.max(-MAX_LOG_ERROR, Math.min(MAX_LOG_ERROR, value));

/** Learns service time and variability from the latency of one steady window. */
export function guessService(model: ServiceModel, table: Table, state: LiveState, latency: number): void {
  const { routing, ready, rate, concurrency, window } = state;
  const operating = operatingPointOf(state, ready);
  const utilisation = Math.min(0.9, Math.max(0.05, operating.utilisation));
  // Waiting is k × ρ ÷ (1 − ρ) service times, with k from the table and in proportion to the waiting factor.
  const k = (lookUp(table, { ...operating, utilisation }).waiting * (1 - utilisation)) / utilisation;
  const perServer = rate / (ready * concurrency);
  const weight = Math.min(1, (rate * window) / FULL_REQUESTS);
  model.guessed = Math.min(GUESS_MEMORY, model.guessed + weight);
  const gain = weight * Math.max(MIN_GUESS_GAIN, 1 / Math.max(weight, model.guessed, 1e-9));
  model.guesses = GUESSED_VARIABILITIES.map((variability, index) => {
    const factor =
      (k * waitingFactor(variability, routing, ready)) / waitingFactor(operating.variability, routing, ready);
    const inferred = inferServiceTime(perServer, factor, latency);
    const { serviceTime, error } = model.guesses[index] ?? { serviceTime: inferred, error: 0 };
    const busy = Math.min(0.95, perServer * serviceTime);
    const missed = clip(Math.log(latency / (serviceTime * (1 + (factor * busy) / (1 - busy)))));
    const surprise = Math.log(inferred / serviceTime);
    return {
      serviceTime:
        serviceTime * Math.exp(Math.min(1, gain) * (model.guessed < FREE_WINDOWS ? surprise : clip(surprise))),
      error: error * (1 - weight / GUESS_MEMORY) + weight * missed ** 2,
    };
  });
  const errors = model.guesses.map(({ error }) => error);
  const best =
    model.guessed < MIN_WINDOWS
      ? GUESSED_VARIABILITIES.indexOf(USUAL_VARIABILITY)
      : errors.indexOf(Math.min(...errors));
  model.serviceTime = model.guesses[best]?.serviceTime ?? model.serviceTime;
  model.serviceEvidence = 0;
  model.variability = GUESSED_VARIABILITIES[best] ?? model.variability;
  for (const band of model.bands) band.variability = model.variability;
}
