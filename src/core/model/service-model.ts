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
  /** The reviews behind the guesses, up to a limit. */
  guessed: number;
  /** A replica has been found to take this many times the load that the rest of the model gives it. */
  relief: number;
  /** Seconds of every request's latency that are neither service nor queueing, such as the network's. */
  overhead: number;
  /** The variability at each band of utilisation. */
  readonly bands: Band[];
  /** The variability over the last hours at any utilisation, and the reviews behind it. */
  variability: number;
  fitted: number;
  /** Seconds from asking for a replica until it serves. Null until that has been seen. */
  startup: number | null;
  /** The concurrency that all this was learned under, where that can change. */
  concurrency?: number | undefined;
}

/** An increase whose replicas are not all serving yet. */
export interface Increase {
  /** The count before. */
  readonly from: number;
  /** The count that was asked for, or what is left of it. */
  replicas: number;
  /** Seconds since then. */
  age: number;
}

/** Seconds. Anything quicker is a rounding error, and would stop the model's clock. */
export const MIN_SERVICE_TIME = 1e-6;
const ASSUMED_STARTUP = 10;
/** The service time is the mean of about this many requests, or of a window's if that is more. */
const SERVICE_MEMORY = 10_000;
/** When the mean of this many is off by so many standard errors, the service time has moved and the rest are dropped. */
const RECENT_MEMORY = 200;
const DRIFT = 4;
const STARTUP_WEIGHT = 0.3;
/** A start that took far longer than usual may have waited for room, so it counts as no more than this many times. */
const MAX_SLOWING = 2;
/** Seconds. A Pi may take minutes to pull an image, but what comes later than this was waiting for room. */
const MAX_STARTUP = 600;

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

export function startupOf(model: ServiceModel): number {
  return model.startup ?? ASSUMED_STARTUP;
}

/** Replicas that have been missing this much longer than usual are not starting: there is no room for them. */
export function isUnplaced(model: ServiceModel, missingFor: number): boolean {
  return missingFor > Math.max(120, 4 * startupOf(model));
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

/** Times the increases, oldest first, until their replicas serve. Returns those that are still under way. */
export function learnStartup(
  model: ServiceModel,
  increases: readonly Increase[],
  { replicas, ready, unplaced }: TargetObservation,
  elapsed: number,
): Increase[] {
  return increases.filter((increase) => {
    increase.age += elapsed;
    // The newest replicas are withdrawn first.
    if ((replicas ?? 0) > increase.from) increase.replicas = Math.min(increase.replicas, replicas ?? 0);
    // One that was not carried out, was withdrawn or found no room says nothing about starting.
    const hadNoRoom = unplaced || (increase.age > MAX_STARTUP && isUnplaced(model, increase.age));
    if ((replicas ?? 0) < increase.replicas || hadNoRoom || typeof ready !== "number") return false;
    if (ready < increase.replicas) return true;
    // It became ready at some moment of the last interval. At the first look, that cannot show a longer start-up.
    const seconds = Math.min(increase.age - elapsed / 2, increase.age > elapsed ? Infinity : startupOf(model));
    const usual = model.startup ?? seconds;
    model.startup = usual + STARTUP_WEIGHT * (Math.min(seconds, MAX_SLOWING * Math.max(usual, elapsed)) - usual);
    return false;
  });
}
