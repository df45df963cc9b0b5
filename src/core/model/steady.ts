import type { LiveState, Outlook } from "./live-state.ts";
import { lookUp, type Operating, type Table } from "./table.ts";
import { bandAt } from "./variability.ts";

export function operatingOf(state: LiveState, replicas: number): Operating {
  const { routing, concurrency, bands, rate, serviceTime } = state;
  const utilisation = (rate * serviceTime) / (replicas * concurrency);
  return { routing, concurrency, replicas, utilisation, variability: bandAt(bands, utilisation).variability };
}

/** Moments across the window at which a backlog is looked at. */
const MOMENTS = 8;

/**
 * The next window on `replicas` serving replicas, from the table. A backlog beyond what chance explains is added as
 * a fluid that drains at the spare capacity, or grows when there is none.
 */
export function steadyOutlook(table: Table, state: LiveState, replicas: number): Outlook {
  const { serviceTime, overhead, objective, rate, window, backlog, concurrency } = state;
  const steady = lookUp(table, operatingOf(state, replicas));
  const latency = serviceTime * (1 + steady.waiting);
  const capacity = (replicas * concurrency) / serviceTime;
  const excess = Math.max(0, (backlog ?? 0) - 2 * rate * latency - replicas * concurrency);
  const moments = excess > 0 || rate > capacity ? MOMENTS : 1;
  let delay = 0;
  let late = 0;
  for (let moment = 0; moment < moments; moment++) {
    const wait =
      moments === 1 ? 0 : Math.max(0, excess + ((rate - capacity) * window * (moment + 0.5)) / moments) / capacity;
    delay += wait / moments;
    late += steady.shareOver((objective - overhead - wait) / serviceTime) / moments;
  }
  return { meanLatency: overhead + latency + delay, lateShare: late };
}

/** The same over `horizon` for a count that may have yet to start: first on the ready replicas, then on all. */
export function stagedOutlook(table: Table, state: LiveState, replicas: number, horizon: number): Outlook {
  const { ready, starting, startup, rate, concurrency, serviceTime, backlog } = state;
  if (replicas <= ready) return steadyOutlook(table, { ...state, window: horizon }, replicas);
  const wait = starting[replicas - ready - 1] ?? startup;
  const served = Math.min(rate, (ready * concurrency) / serviceTime);
  const left = Math.max(0, (backlog ?? 0) + (rate - (ready * concurrency) / serviceTime) * wait);
  const before = steadyOutlook(table, { ...state, window: wait }, ready);
  const after = steadyOutlook(table, { ...state, window: horizon - wait, backlog: left }, replicas);
  // Each stage counts by the requests that it completes.
  const weight = rate > 0 ? (served * wait) / (rate * horizon) : wait / horizon;
  return {
    meanLatency: after.meanLatency + weight * (before.meanLatency - after.meanLatency),
    lateShare: after.lateShare + weight * (before.lateShare - after.lateShare),
  };
}
