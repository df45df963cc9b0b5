// Notices when adding replicas does not mend the latency: a slow dependency, a full network, stuck connections.
import type { Review } from "./review.ts";

/** A run of violations under about the same load. */
export interface Trial {
  /** How it began. */
  readonly first: Review;
  /** The reviews still to wait before more replicas are tried again; above zero once they were found not to help. */
  readonly wait: number;
}

/** Ten minutes with the default window. */
const REVIEWS_BEFORE_RETRY = 30;
const SAME_LOAD = 1.25;
const CLEAR_GAIN = 1.1;

/**
 * True if twice the replicas, enough to be idle half the time at the first service time, brought no gain.
 * Without a service time, plain overload with timeouts looks just the same, so nothing is concluded.
 */
function broughtNoGain(first: Review, now: Review): boolean {
  if (first.serviceTime === null || now.replicas < 2 * Math.max(first.replicas, now.rate * first.serviceTime))
    return false;
  const faster = now.meanLatency * CLEAR_GAIN < first.meanLatency;
  const busier = (now.throughput ?? 0) > (first.throughput ?? Infinity) * CLEAR_GAIN;
  return !faster && !busier;
}

export function continueTrial(trial: Trial | null, rate: number, now: Review | null, objective: number): Trial | null {
  // What was found under one load says nothing of another, and a burst must not wait behind it.
  if (trial && (rate > trial.first.rate * SAME_LOAD || rate < trial.first.rate / SAME_LOAD)) return null;
  if (!now) return trial;
  if (now.meanLatency < objective) return null;
  if (!trial || trial.wait === 1) return { first: now, wait: 0 };
  if (trial.wait > 1) return { ...trial, wait: trial.wait - 1 };
  return broughtNoGain(trial.first, now) ? { ...trial, wait: REVIEWS_BEFORE_RETRY } : trial;
}

/** The count beyond which replicas have been found not to help, or null. */
export function usefulReplicas(trial: Trial | null): number | null {
  return trial && trial.wait > 0 ? trial.first.replicas : null;
}
