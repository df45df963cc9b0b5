// What is learned about how a target serves its requests: the parameters of its model.

import type { TargetObservation } from "../observation.ts";
import { BANDS, type Band, USUAL_VARIABILITY } from "./variability.ts";

export interface ServiceModel {
  /** Mean seconds of processing. Null until a request has been seen. */
  serviceTime: number | null;
  /** The requests behind `serviceTime`, older ones fading. Zero if it is only inferred from the latency. */
  serviceEvidence: number;
  /** The mean of the last few hundred requests, which shows a drift sooner. */
  recentServiceTime: number;
  /** Where it is not measured: the service time under each of `GUESSED_VARIABILITIES`, and how badly that has fitted. */
  guesses: { readonly serviceTime: number; readonly error: number }[];
  /** The steady windows behind the guesses, up to a limit. */
  guessed: number;
  /** A replica has been found to take this many times the load that the rest of the model gives it. */
  relief: number;
  /** Seconds of every request's latency that are neither service nor queueing, such as the network's. */
  overhead: number;
  /** The variability at each band of utilisation. */
  readonly bands: Band[];
  /** The variability over the last hours at any utilisation, and the steady windows behind it. */
  variability: number;
  fitted: number;
  /** Seconds from asking for a replica until it serves. Null until that has been seen. */
  startup: number | null;
  /** The concurrency that all this was learned under, where that can change. */
  concurrency?: number | undefined;
}

/** Seconds. Anything quicker is a rounding error, and would stop the model's clock. */
export const MIN_SERVICE_TIME = 1e-6;
/** The service time is the mean of about this many requests, or of a window's if that is more. */
const SERVICE_MEMORY = 10_000;
/** When the mean of this many is off by so many standard errors, the service time has moved and the rest are dropped. */
const RECENT_MEMORY = 200;
const DRIFT = 4;

export function initialModel(): ServiceModel {
  const bands = BANDS.map(() => ({ variability: USUAL_VARIABILITY, fits: 0 }));
  return {
    serviceTime: null,
    serviceEvidence: 0,
    recentServiceTime: 0,
    guesses: [],
    guessed: 0,
    relief: 1,
    overhead: 0,
    bands,
    variability: USUAL_VARIABILITY,
    fitted: 0,
    startup: null,
  };
}

/**
 * Drops what holds only under the concurrency that it was learned with. A replica that was taken to serve one request
 * at a time and found to do eight times the work would otherwise count for 64 once it is known to serve eight.
 */
export function forgetCapacity(model: ServiceModel): void {
  if (model.serviceEvidence > 0) model.relief = 1;
  else Object.assign(model, initialModel(), { startup: model.startup });
}

export function learnServiceTime(
  model: ServiceModel,
  observed: TargetObservation,
  elapsed: number,
  window: number,
): void {
  const throughput = observed.throughput ?? observed.rate ?? 0;
  const requests = throughput * elapsed;
  if (!observed.serviceTime || requests <= 0) return;
  const kept = Math.min(model.serviceEvidence, Math.max(SERVICE_MEMORY, throughput * window));
  model.serviceEvidence = kept + requests;
  model.serviceTime = (kept * (model.serviceTime ?? 0) + requests * observed.serviceTime) / model.serviceEvidence;
  const recent = Math.min(kept, RECENT_MEMORY);
  model.recentServiceTime += ((observed.serviceTime - model.recentServiceTime) * requests) / (recent + requests);
  const standardError = model.serviceTime * Math.sqrt(Math.max(0.1, model.variability - 1) / (2 * recent + requests));
  if (Math.abs(model.recentServiceTime - model.serviceTime) > DRIFT * standardError) {
    model.serviceTime = model.recentServiceTime;
    model.serviceEvidence = recent + requests;
  }
}
