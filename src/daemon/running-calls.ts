// A replica that is taken away takes its calls with it.

import type { Reading } from "../adapters/monitors/monitor.ts";
import type { ReplicaStatus } from "../adapters/platforms/platform.ts";
import type { TargetConfig } from "../config/targets.ts";
import type { TargetObservation } from "../core/observation.ts";
import { hasPolicy } from "../core/settings.ts";
import { formatDuration } from "../util/format.ts";
import type { Context } from "./context.ts";

/** Swarm's, in seconds, for a platform that tells none. */
const DEFAULT_GRACE = 10;
/** Seconds for which the warning stands, since a long call shows only in the window in which it ends. */
const WARNING_LIFETIME = 3600;

export class RunningCalls {
  readonly #context: Pick<Context, "targets" | "faults">;
  readonly #now: () => number;
  readonly #outlasted = new Map<string, { readonly grace: number; readonly until: number }>();

  constructor(context: Pick<Context, "targets" | "faults">, now: () => number) {
    this.#context = context;
    this.#now = now;
  }

  /** Joins a target's traffic and replicas, and warns if its calls outlast the stop grace period. */
  observe(target: TargetConfig, reading: Reading | null, status: ReplicaStatus): TargetObservation {
    const { slowCalls, ...traffic }: Partial<Reading> = reading ?? {};
    const { stopGrace = DEFAULT_GRACE, routing, concurrency, objective, ...replicas } = status;
    // Custom queries have no buckets, and there the mean must do.
    this.#warn(target.name, Math.max(slowCalls ?? 0, traffic.serviceTime ?? traffic.meanLatency ?? 0), stopGrace);
    // The gateway counts a call that wakes a function only once a replica is ready for it.
    const isWaking = hasPolicy(target) && target.scaleToZero && status.replicas > 0 && status.ready === 0;
    return { ...traffic, ...replicas, ...(isWaking && traffic.inFlight === 0 && { inFlight: null }) };
  }

  #warn(name: string, duration: number, grace: number): void {
    const { targets, faults } = this.#context;
    const now = this.#now();
    if (duration > 0 && duration >= grace) this.#outlasted.set(name, { grace, until: now + WARNING_LIFETIME });
    for (const [other, { until }] of this.#outlasted) {
      if (now > until || !targets.has(other)) this.#outlasted.delete(other);
    }
    const warning = `within the last hour, over 1 % of the calls of ${name} outlasted its stop grace period of ${formatDuration(grace)}, and a scale-down can kill such calls; waiting counts too, so the cause may be too few replicas. If the work itself takes that long, shorten it or raise the service's stop_grace_period`;
    faults.set(`calls of ${name}`, ...(this.#outlasted.get(name)?.grace === grace ? [warning] : []));
  }
}
