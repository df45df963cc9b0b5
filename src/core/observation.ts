import type { Reservation } from "./target.ts";

/** What was measured of a target's requests. Null means unknown, never zero. Times are seconds, rates per second. */
export interface Traffic {
  /** Arrivals. */
  readonly rate: number | null;
  /** Completions, failed ones included. */
  readonly throughput: number | null;
  readonly meanLatency: number | null;
  /** The share of completions that failed or took longer than the objective. */
  readonly lateShare: number | null;
  /** Mean processing time, without waiting. */
  readonly serviceTime: number | null;
  /** Requests that have arrived and not completed. */
  readonly inFlight: number | null;
}

/** For each finite bound, ascending, the share of the successes that took no longer. */
export type LatencyHistogram = readonly (readonly [bound: number, share: number])[];

/** How the completions of `Traffic` ended. */
export interface Outcomes {
  /** The share that was turned away for want of capacity: 429 and 503. */
  readonly refusedShare: number | null;
  /** The share that failed otherwise. */
  readonly failedShare: number | null;
  /** The mean latency of those that succeeded. */
  readonly servedLatency: number | null;
  /** Given where `lateShare` is only an interpolation of it. */
  readonly histogram: LatencyHistogram | null;
}

/** A queue that keeps its messages until they are worked off, however long that takes. */
export interface QueueState {
  /** The messages that no replica has taken yet. They are part of `inFlight`. */
  readonly backlog: number | null;
  /** The mean wait of those that were taken. */
  readonly queueWait: number | null;
}

/**
 * Why a new count would do harm now. Any write to a Swarm service replaces the spec that a rollout would roll back to,
 * and resumes one that is paused. faas-swarm's first also restarts the replicas, each stopped before the next starts.
 */
export type Hazard = "spoils-rollback" | "resumes-rollout" | "restarts-replicas";

export interface TargetObservation extends Partial<Traffic>, Partial<Outcomes>, Partial<QueueState> {
  /** The seconds that the traffic values cover. By default, the time since the previous observation. */
  readonly span?: number | null;
  /** Replicas requested. */
  readonly replicas?: number | null;
  /** Replicas serving. */
  readonly ready?: number | null;
  /** The most replicas that the platform grants, where it is known to have a limit. */
  readonly limit?: number | null;
  /** Whether a new version is being rolled out. */
  readonly rollout?: boolean | null;
  readonly hazard?: Hazard | null;
  /** Whether the platform says that it has no room for a requested replica. */
  readonly unplaced?: boolean | null;
  /** What the platform sets aside for each replica. */
  readonly reservation?: Reservation | null;
  /** The operator's word: leave the count alone, or keep it at this. */
  readonly paused?: boolean | null;
  readonly pinned?: number | null;
  /** Whether the operator may have given such a word, which is lost. */
  readonly overrideLost?: boolean | null;
}

/** A node that replicas can run on. */
export interface NodeObservation {
  readonly name: string;
  /** 1 if it is sound, 0 if it is lost, and between if it is hot or under-powered. */
  readonly speed: number;
  /** The bytes and cores that it has for the targets' replicas. */
  readonly memory?: number | null;
  readonly cpu?: number | null;
  /** The targets whose placement constraints rule it out. */
  readonly excludes?: readonly string[];
}

export interface Observation {
  /** Wall time, in seconds since 1970. */
  readonly time: number;
  /** Seconds since the previous observation by a monotonic clock. By default, the difference in `time`. */
  readonly elapsed?: number | null;
  readonly targets: ReadonlyMap<string, TargetObservation>;
  /** All nodes, the lost ones too. */
  readonly nodes?: readonly NodeObservation[] | null;
}

/** Shares that should add up to 1 leave no more than this. */
const ROUNDING = 1e-9;

/** The share of completions that succeeded, as far as is known. */
export function servedShareOf({ refusedShare, failedShare }: Partial<Outcomes>): number {
  const share = 1 - (refusedShare ?? 0) - (failedShare ?? 0);
  return share > ROUNDING ? share : 0;
}
