// Notices when adding replicas does not mend the latency: a slow dependency, a full network, stuck connections.
import type { SteadyWindow } from "./window.ts";

/** A run of violations under about the same load. */
export interface ScaleUpTrial {
  /** How it began. */
  readonly first: SteadyWindow;
  /** Once more replicas were found not to help: the steady window that showed it, and how many have followed. */
  readonly verdict: { readonly steady: SteadyWindow; readonly age: number } | null;
}

/** Ten minutes with the default window. */
const WINDOWS_BEFORE_RETRY = 30;
const SAME_LOAD = 1.25;
const CLEAR_GAIN = 1.1;

function completesMore(a: SteadyWindow, b: SteadyWindow): boolean {
  return (a.throughput ?? 0) > (b.throughput ?? Infinity) * CLEAR_GAIN;
}

/**
 * True if twice the replicas, enough to be idle half the time at the first service time, brought no gain.
 * Without a service time, plain overload with timeouts looks just the same, so nothing is concluded.
 */
function broughtNoGain(first: SteadyWindow, now: SteadyWindow): boolean {
  if (first.serviceTime === null || now.replicas < 2 * Math.max(first.replicas, now.rate * first.serviceTime))
    return false;
  const faster = now.meanLatency * CLEAR_GAIN < first.meanLatency;
  return !faster && !completesMore(now, first);
}

export function continueTrial(
  trial: ScaleUpTrial | null,
  rate: number,
  now: SteadyWindow | null,
  objective: number,
): ScaleUpTrial | null {
  // What was found under one load says nothing of another, and a burst must not wait behind it.
  if (trial && (rate > trial.first.rate * SAME_LOAD || rate < trial.first.rate / SAME_LOAD)) return null;
  if (!now) return trial;
  if (now.meanLatency < objective) return null;
  const fresh = { first: now, verdict: null };
  if (!trial) return fresh;
  const { first, verdict } = trial;
  if (!verdict) return broughtNoGain(first, now) ? { first, verdict: { steady: now, age: 0 } } : trial;
  // If fewer replicas complete less, they were needed after all: the work itself has become slower.
  if (verdict.age >= WINDOWS_BEFORE_RETRY || completesMore(verdict.steady, now)) return fresh;
  return { first, verdict: { ...verdict, age: verdict.age + 1 } };
}

/** The count beyond which replicas have been found not to help, or null. */
export function usefulReplicas(trial: ScaleUpTrial | null): number | null {
  return trial?.verdict ? trial.first.replicas : null;
}
