// Callers retry what fails, and retries look like popularity. More replicas would then fail more, and be asked for more.

import type { Recent } from "./knowledge.ts";
import type { TargetObservation } from "./observation.ts";
import type { Objective } from "./settings.ts";

/** Half the requests cannot be late while the mean is under half the objective, unless they failed quickly. */
const FAILING = 0.5;
/** Replicas that refuse work for want of room succeed more when there are more, so demand may still double on that. */
const GROWTH = 2;
/** Seconds over which the load before the failures is remembered. */
const MEMORY = 60;
/** Fewer failures than this may be chance. */
const LEAST_FAILURES = 5;

/** The rate to reckon with while most requests fail quickly: that from before, or twice what succeeds. Else null. */
export function rateWithoutRetries(
  recent: Recent,
  seen: TargetObservation,
  slo: Objective,
  elapsed: number,
): number | null {
  const { rate, lateShare, meanLatency } = seen;
  if (typeof rate !== "number") return null;
  const throughput = seen.throughput ?? rate;
  const isFailing = (lateShare ?? 0) > FAILING && (meanLatency ?? Infinity) < FAILING * slo.latency;
  if (!isFailing || (lateShare ?? 0) * throughput * (seen.span || elapsed) < LEAST_FAILURES) {
    recent.calmRate +=
      (rate - recent.calmRate) * Math.min(1, elapsed / Math.min(MEMORY, recent.window.knownFor + elapsed));
    return null;
  }
  const demand = Math.max(recent.calmRate, GROWTH * throughput * (1 - (lateShare ?? 0)));
  return recent.calmRate > 0 && demand < rate ? demand : null;
}
