// The settings of one target.
import type { Schedule } from "./schedule.ts";

export const ROUTINGS = ["round-robin", "random", "least-busy", "shared-queue"] as const;
export type Routing = (typeof ROUTINGS)[number];

export interface ReplicaRange {
  readonly min: number;
  readonly max: number;
}

export interface Objective {
  /** Seconds. */
  readonly latency: number;
  /** The share of requests that must be in time. */
  readonly attainment: number;
}

/** What one replica takes of a node: bytes and cores. */
export interface Reservation {
  readonly memory?: number | undefined;
  readonly cpu?: number | undefined;
}

export interface AnyTarget {
  readonly name: string;
  readonly replicas: ReplicaRange;
  /** By default, what the platform reports. */
  readonly reservation?: Reservation | undefined;
  readonly schedules?: readonly Schedule[] | undefined;
  /** Something behind the function allows `limit` in all, such as connections, and each replica takes `perReplica`. */
  readonly downstream?: { readonly limit: number; readonly perReplica: number } | undefined;
}

/** A target that is scaled on its own load, as far as all policies see it alike. */
export interface ScaledTarget extends AnyTarget {
  /** What a late request of this target weighs on a full cluster. By default 1. */
  readonly priority?: number | undefined;
  /** Replicas to keep beyond those that the load keeps busy. */
  readonly reserve?: number | undefined;
  /** After so many idle seconds, even the minimum goes. */
  readonly scaleToZero?: { readonly after: number } | undefined;
  readonly routing: Routing;
  /** The requests that one replica serves at once. A 1 is only the default, unless it is `stated`. */
  readonly concurrency: number;
  readonly stated?: { readonly concurrency: boolean } | undefined;
  readonly slo: Objective;
}

/** A target that is scaled with another, whose replica count is the group's global scale G. */
export interface GroupMember extends AnyTarget {
  readonly group: {
    readonly leader: string;
    /** The paper's D: the member gets D × G. */
    readonly defaultScale: number;
    /** The member gets D × (the leader's maximum − G) instead. */
    readonly inverse: boolean;
  };
}

/** A target that gets the room which the others leave. */
export interface BackgroundTarget extends AnyTarget {
  readonly background: true;
}

/** The most replicas that what lies behind a target allows. */
export function downstreamCap({ downstream }: AnyTarget): number {
  return downstream ? Math.floor(downstream.limit / downstream.perReplica) : Infinity;
}
