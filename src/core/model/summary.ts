// What operators are shown of a target's model. These keys are released: see docs/reference.md.
import { formatNumber } from "../../util/format.ts";
import { capacityOf, type Replica, type ServiceModel } from "./service-model.ts";
import { coldLateShareOf } from "./transients.ts";

export interface ModelSummary extends Replica {
  /** The requests a second that a replica is planned with. While no limit has shown, it may well do more. */
  readonly capacity: number;
  /** The requests behind all this, older ones fading. */
  readonly serviceEvidence: number;
  /** The share of requests that have lately failed quickly, as they would on any count. */
  readonly failing: number;
  /** The late share of a replica that has just started, beyond that of a warm one. */
  readonly coldLateShare: number;
  readonly startup: number | null;
  /** The replica in words. */
  readonly description: string;
}

/** What a replica can do, and how sure that is. */
export function describeReplica(replica: Replica): string {
  const { concurrency, serviceTime, overhead, refuses, capacityRange } = replica;
  const capacity = capacityOf(replica);
  const low = formatNumber(Math.min(capacity, capacityRange.low));
  if (capacityRange.high === null) return `a replica takes at least ${low}/s; no limit seen yet`;
  const high = formatNumber(Math.max(capacity, capacityRange.high));
  const rate = `about ${formatNumber(capacity)}/s${low === high ? "" : ` (${low} to ${high})`}`;
  // An event loop has one slot, but holds many requests that await something.
  const slots = overhead > serviceTime ? "" : `${concurrency} at ${concurrency === 1 ? "a time" : "once"}, `;
  return `a replica takes ${slots}${rate}, and ${refuses ? "refuses" : "queues"} the rest`;
}

/** Null until a request has been timed. */
export function summariseModel(model: ServiceModel): ModelSummary | null {
  const { replica, evidence, failing, startup } = model;
  if (!replica) return null;
  return {
    ...replica,
    capacity: capacityOf(replica),
    serviceEvidence: evidence.reduce((sum, { requests }) => sum + requests, 0),
    failing,
    coldLateShare: Math.min(1, coldLateShareOf(model)),
    startup,
    description: describeReplica(replica),
  };
}
