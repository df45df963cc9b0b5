// An operator's question to a target's model: what would this load do on so many replicas, once it has settled?
import type { Objective, ScaledTarget } from "../target.ts";
import { Curves, curveCacheFor } from "./curves.ts";
import { type LiveState, steadyLatency, utilisationOf } from "./outlook.ts";
import type { Replica, ServiceModel } from "./service-model.ts";
import { sharpen, type Table } from "./table.ts";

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

type Question = Pick<LiveState, "curves" | "evidence" | "rate" | "failing">;

/** At this utilisation hardly a request waits, so more replicas can mend nothing. */
const IDLE = 0.002;
/** Of the net, for each of the 50 or so cells behind a first answer. More would keep it waiting for a minute on a Pi. */
const RUNS = 4;

function estimate(question: Question, { attainment }: Objective, replicas: number): Estimate {
  const { curves, failing } = question;
  const utilisation = utilisationOf(question, replicas);
  if (utilisation >= 1 && !curves.replica.refuses)
    return { replicas, utilisation, meanLatency: null, lateShare: 1, holds: false };
  const lateShare = failing + (1 - failing) * curves.settledShare(utilisation, replicas);
  const meanLatency = steadyLatency(question, replicas, curves.replica.refuses ? 0 : 1);
  return { replicas, utilisation, meanLatency, lateShare, holds: lateShare <= 1 - attainment };
}

/** Yields after each estimate. The search doubles, so that the net is not run for counts far beyond the answer. */
function* search(question: Question, slo: Objective, replicas: number): Generator<void, Answer> {
  const most = Math.max(replicas, Math.ceil(utilisationOf(question, 1) / IDLE));
  let [low, high] = [1, 1];
  while (!estimate(question, slo, high).holds && high < most) {
    yield;
    [low, high] = [high + 1, Math.min(most, 2 * high)];
  }
  const asked = estimate(question, slo, replicas);
  if (!estimate(question, slo, high).holds) return { ...asked, fewest: null };
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (estimate(question, slo, middle).holds) high = middle;
    else low = middle + 1;
  }
  return { ...asked, fewest: high };
}

/**
 * The answer rests on cells that have had all their runs, so it does not depend on what was asked before. Yields
 * between runs of the net, which take some milliseconds each, so that its caller can let others work.
 */
export function* whatIf(
  table: Table,
  { replica, correction, evidence, failing }: ServiceModel & { readonly replica: Replica },
  { routing, slo }: Pick<ScaledTarget, "routing" | "slo">,
  { rate, replicas }: { readonly rate: number; readonly replicas: number },
): Generator<void, Answer> {
  for (;;) {
    const cache = curveCacheFor(null, replica, routing, slo.latency);
    const curves = new Curves(table, cache, replica, correction);
    const answer = yield* search({ curves, evidence, failing, rate }, slo, replicas);
    if (!sharpen(table, cache.used, RUNS)) return answer;
    do yield;
    while (sharpen(table, cache.used, RUNS));
  }
}
