import type { Routing } from "../../core/settings.ts";
import type { Distribution } from "../../qpn/net.ts";

/** How a simulated target serves its requests. A policy is told the routing and the concurrency, and learns the rest. */
export interface Plant {
  readonly routing: Routing;
  readonly concurrency: number;
  /** Mean seconds of processing. */
  readonly serviceTime: number;
  /** The service time's deviation divided by its mean. */
  readonly spread: number;
  /** Seconds from asking for a replica until it serves. */
  readonly startup: number;
  /** Seconds of waiting after which a request fails. Not below the objective's latency, so such a request is late. */
  readonly timeout: number;
}

export function serviceOf({ serviceTime: mean, spread }: Plant): Distribution {
  if (spread === 0) return { type: "deterministic", mean };
  return spread === 1 ? { type: "exponential", mean } : { type: "lognormal", mean, cv: spread };
}

/** The requests a second that one replica completes when it is never idle. */
export function capacityOf({ concurrency, serviceTime }: Pick<Plant, "concurrency" | "serviceTime">): number {
  return concurrency / serviceTime;
}
