// What operators are shown of a target's model. These keys are released: see docs/operations.md.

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
  };
}
