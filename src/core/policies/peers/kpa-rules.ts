// The arithmetic of Knative's Pod Autoscaler: a calm mode on a long mean, and a panic mode that only goes up.
import { roundDown, roundUp } from "./peer.ts";

/** Seconds. */
export const STABLE_WINDOW = 60;
export const PANIC_WINDOW = 6;
/** Panic begins when the short mean calls for this many times the ready replicas. */
const PANIC_THRESHOLD = 2;

export interface Panic {
  /** When the threshold was last reached. */
  readonly at: number;
  /** The highest count since the panic began. */
  readonly high: number;
}

export interface KpaRules {
  /** For each replica. */
  readonly target: number;
  /** The factors by which one decision may exceed the ready replicas, and fall short of them. */
  readonly upRate: number;
  readonly downRate: number;
}

export interface KpaReading {
  readonly now: number;
  /** The metric's total, as a mean over each window. */
  readonly stable: number;
  readonly burst: number;
  readonly ready: number;
}

/** A new process has no history, so it keeps the replicas that it finds for one stable window. */
export function initialPanic(now: number, ready: number): Panic | null {
  return ready > 1 ? { at: now, high: ready } : null;
}

export function scaleKpa(
  before: Panic | null,
  { now, stable, burst, ready }: KpaReading,
  { target, upRate, downRate }: KpaRules,
): { replicas: number; panic: Panic | null } {
  const base = Math.max(1, ready);
  const countFor = (load: number): number =>
    Math.min(roundUp(base * upRate), Math.max(roundDown(base / downRate), roundUp(load / target)));
  const at = roundUp(burst / target) >= PANIC_THRESHOLD * base ? now : before?.at;
  if (at === undefined || now > at + STABLE_WINDOW) return { replicas: countFor(stable), panic: null };
  const high = Math.max(before?.high ?? 0, countFor(stable), countFor(burst));
  return { replicas: high, panic: { at, high } };
}
