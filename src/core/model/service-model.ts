// What is learned about how a target serves its requests. estimator.ts does the learning.
import type { Routing } from "../target.ts";
import type { Point } from "./evidence.ts";
import type { Queueing } from "./queueing.ts";

/** What one replica can do. */
export interface Replica extends Omit<Queueing, "routing"> {
  /** Mean seconds for which a request holds one of the `concurrency` slots. */
  readonly serviceTime: number;
  /** Mean seconds of the latency that hold no slot, as on the network or in an awaited call. */
  readonly overhead: number;
  /** Four times in five the true capacity lies between these. `high` is null while no limit has shown. */
  readonly capacityRange: { readonly low: number; readonly high: number | null };
}

/** Holds the net's late share to what was measured: scale × the net's + extra × utilisation ^ power. */
export interface Correction {
  readonly scale: number;
  /** With a power of 0, this is lateness that no count removes. */
  readonly extra: number;
  readonly power: number;
}

export const NO_CORRECTION: Correction = { scale: 1, extra: 0, power: 0 };

export interface ServiceModel {
  /** Null until a request has been timed. */
  replica: Replica | null;
  correction: Correction;
  evidence: Point[];
  /** The settings that the evidence was gathered under. */
  basis: { readonly routing: Routing; readonly concurrency: number; readonly objective: number } | null;
  /** What held before the function last changed, since it may change back. */
  former: { readonly replica: Replica; readonly evidence: Point[] } | null;
  /** The share of requests that have lately failed quickly. */
  failing: number;
  /** The sums of a regression of unexplained lateness on the share of replicas that are new. */
  readonly warmUp: { late: number; exposure: number };
  /** Seconds from asking for a replica until it serves. Null until that has been seen. */
  startup: number | null;
}

/** Seconds. Anything quicker is a rounding error, and would stop the model's clock. */
export const MIN_SERVICE_TIME = 1e-6;

export function initialModel(): ServiceModel {
  return {
    replica: null,
    correction: NO_CORRECTION,
    evidence: [],
    basis: null,
    former: null,
    failing: 0,
    warmUp: { late: 0, exposure: 0 },
    startup: null,
  };
}

/** The requests a second that keep a replica busy. */
export function capacityOf({ concurrency, serviceTime }: Replica): number {
  return concurrency / serviceTime;
}

/** The latency of a request that does not wait. */
export function unloadedLatencyOf({ serviceTime, overhead }: Replica): number {
  return serviceTime + overhead;
}

/** The seconds of a window, whatever the `window` setting, and the requests that a replica must have time for in one. */
export const WINDOW = { seconds: 20, requests: 20 } as const;

/** In seconds. A slow function's queues take long to grow and to drain, so all that is learned of it takes longer. */
export function windowOf(replica: Replica | null): number {
  return Math.max(WINDOW.seconds, replica ? WINDOW.requests / capacityOf(replica) : 0);
}

/** A replica from version 1 of knowledge.json has no basis, and counts in units of the concurrency that is stated for it. */
export function completeMigration(model: ServiceModel, concurrency: number): void {
  const { basis, replica } = model;
  if (!basis && replica) model.replica = { ...replica, concurrency: concurrency * replica.concurrency };
}
