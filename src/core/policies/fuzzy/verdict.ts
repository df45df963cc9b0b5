// What a window says of the count. The paper asks only whether the mean latency is under the objective.

import type { Situation } from "../../analyse.ts";
import { servedShareOf } from "../../observation.ts";
import type { Objective } from "../../target.ts";
import type { KnownTraffic, SteadyWindow } from "../../window.ts";

/** The last three are violations. While the backlog drains, the latency tells of the time before these replicas. */
export type Verdict = "holds" | "unclear" | "slow" | "refusing" | "draining";

export interface VerdictMemory {
  isDraining: boolean;
  /** The count of the last steady window. */
  judgedOn: number | null;
  /** The requests refused beyond what the objective allows, since refusals were last a violation. */
  excessRefusals: number;
}

/** Completions this far above the arrivals take a second off the latency every 20 s. A slower drain needs help. */
const DRAINING = 1.05;
/** One refusal among 50 requests is twice what 99 % allows, but may be chance. */
const MIN_EXCESS_REFUSALS = 3;
/** Replicas that fail more than this share are spared so much work that their speed is no comfort. */
const MAX_FAILED_SHARE = 0.1;

/** Quick failures lower the mean of all requests, and timeouts are missing from that of the successes. */
export function latencyOf({ meanLatency, servedLatency }: KnownTraffic): number {
  return Math.max(meanLatency ?? 0, servedLatency ?? 0);
}

export function isBroken(traffic: KnownTraffic, { latency, attainment }: Objective): boolean {
  return latencyOf(traffic) >= latency || (traffic.refusedShare ?? 0) > 1 - attainment;
}

function isRefusing(memory: VerdictMemory, steady: SteadyWindow, { target, window }: Situation): boolean {
  const refused = steady.refusedShare ?? 0;
  // Replicas that serve nothing are broken, not busy.
  if (servedShareOf(steady) === 0) return false;
  const requests = (steady.throughput ?? steady.rate) * window;
  const excess = Math.max(0, memory.excessRefusals + (refused - (1 - target.slo.attainment)) * requests);
  memory.excessRefusals = excess < MIN_EXCESS_REFUSALS ? excess : 0;
  return excess >= MIN_EXCESS_REFUSALS;
}

/** Updates `memory`, so it must see each steady window once. */
export function judge(memory: VerdictMemory, steady: SteadyWindow, situation: Situation): Verdict {
  const { slo } = situation.target;
  const isSlow = latencyOf(steady) >= slo.latency;
  // A drain that has begun goes on while the backlog shrinks at all, or each noisy window would shift the sets.
  // The first window on more replicas gets the same benefit, since its figures lag and are partly those of fewer.
  const mayDrain = memory.isDraining || steady.replicas > (memory.judgedOn ?? Infinity);
  memory.isDraining = isSlow && (steady.throughput ?? 0) > steady.rate * (mayDrain ? 1 : DRAINING);
  memory.judgedOn = steady.replicas;
  if (isRefusing(memory, steady, situation)) return "refusing";
  if (isSlow) return memory.isDraining ? "draining" : "slow";
  return isBroken(steady, slo) || (steady.failedShare ?? 0) > MAX_FAILED_SHARE ? "unclear" : "holds";
}
