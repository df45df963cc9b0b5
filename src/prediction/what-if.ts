// An operator's question to a target's model: what would this load do on so many replicas, once it has settled?
import type { Objective } from "../terms/settings.ts";
import type { LiveState } from "./live-state.ts";
import { operatingOf, steadyOutlook } from "./steady.ts";
import type { Table } from "./table.ts";

export interface Trial {
  readonly replicas: number;
  readonly utilisation: number;
  /** Null in an overload, where the queue grows without end. */
  readonly meanLatency: number | null;
  readonly lateShare: number;
  readonly holds: boolean;
}

export interface Answer extends Trial {
  /** The fewest replicas that hold the objective. Null if service alone is too slow for it. */
  readonly fewest: number | null;
}

/** At this utilisation hardly a request waits, so more replicas can mend nothing. */
const IDLE = 0.02;

function trial(table: Table, state: LiveState, { attainment }: Objective, replicas: number): Trial {
  const { utilisation } = operatingOf(state, replicas);
  const outlook = utilisation < 1 ? steadyOutlook(table, state, replicas) : { meanLatency: null, lateShare: 1 };
  return { replicas, utilisation, ...outlook, holds: outlook.lateShare <= 1 - attainment };
}

/**
 * Yields after each look-up, which may run the net for some milliseconds, so that its caller can let others work.
 * It reads the cells that `shared` has, and adds none: no decision may depend on what somebody asked.
 */
export function* whatIf(shared: Table, state: LiveState, slo: Objective, replicas: number): Generator<void, Answer> {
  const table = { ...shared, cells: new Map(shared.cells) };
  const asked = trial(table, state, slo, replicas);
  const busy = asked.utilisation * replicas;
  let low = asked.holds ? Math.floor(busy) + 1 : Math.max(replicas, Math.floor(busy)) + 1;
  let high = asked.holds ? replicas : Math.max(low, Math.ceil(busy / IDLE));
  yield;
  if (!asked.holds && !trial(table, state, slo, high).holds) return { ...asked, fewest: null };
  while (low < high) {
    yield;
    // The answer is usually near the low end, and a geometric middle gets there in fewer runs.
    const middle = Math.floor(Math.sqrt(low * high));
    if (trial(table, state, slo, middle).holds) high = middle;
    else low = middle + 1;
  }
  return { ...asked, fewest: high };
}
