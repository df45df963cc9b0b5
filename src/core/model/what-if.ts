// An operator's question to a target's model: what would this load do on so many replicas, once it has settled?
import type { Objective } from "../target.ts";
import { type LiveState, steadyLatency, utilisationOf } from "./outlook.ts";

export interface Estimate {
  readonly replicas: number;
  readonly utilisation: number;
  /** Null in an overload, where the queue grows without end. */
  readonly meanLatency: number | null;
  readonly lateShare: number;
  readonly holds: boolean;
}

export interface Answer extends Estimate {
  /** The fewest replicas that hold the objective. Null if no count does. */
  readonly fewest: number | null;
}

export type Question = Pick<LiveState, "curves" | "evidence" | "rate" | "failing">;

/** At this utilisation hardly a request waits, so more replicas can mend nothing. */
const IDLE = 0.002;

function estimate(question: Question, { attainment }: Objective, replicas: number): Estimate {
  const { curves, failing } = question;
  const utilisation = utilisationOf(question, replicas);
  if (utilisation >= 1 && !curves.replica.refuses)
    return { replicas, utilisation, meanLatency: null, lateShare: 1, holds: false };
  const lateShare = failing + (1 - failing) * curves.settledShare(utilisation, replicas);
  const meanLatency = steadyLatency(question, replicas, curves.replica.refuses ? 0 : 1);
  return { replicas, utilisation, meanLatency, lateShare, holds: lateShare <= 1 - attainment };
}

export function whatIf(question: Question, slo: Objective, replicas: number): Answer {
  const asked = estimate(question, slo, replicas);
  const busy = asked.utilisation * replicas;
  let [low, high] = asked.holds ? [1, replicas] : [replicas + 1, Math.max(replicas + 1, Math.ceil(busy / IDLE))];
  if (!estimate(question, slo, high).holds) return { ...asked, fewest: null };
  while (low < high) {
    const middle = Math.floor(Math.sqrt(low * high));
    if (estimate(question, slo, middle).holds) high = middle;
    else low = middle + 1;
  }
  return { ...asked, fewest: high };
}
