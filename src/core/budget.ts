// The error budget: the late requests that the objective has allowed, less those that happened.
import type { TargetObservation } from "./observation.ts";
import type { Objective } from "./target.ts";

/** Counted in requests. */
export interface Budget {
  /** Negative is a debt. */
  balance: number;
  /** The mean load, and the seconds behind it. */
  rate: number;
  seconds: number;
}

/** The requests of `elapsed` seconds, and how many of them were late. */
export interface Spending {
  readonly requests: number;
  readonly late: number;
  readonly elapsed: number;
}

const DAY = 86400;
const RATE_MEMORY = 7 * DAY;
/** In days of budget. An outage is not paid off for weeks, nor a calm month spent in one bad day. */
export const MAX_DEBT = 2;
const MAX_CREDIT = 2;

export function initialBudget(): Budget {
  return { balance: 0, rate: 0, seconds: 0 };
}

/** The late requests that `allowed`, a share, comes to in a day. */
export function dailyBudget({ rate }: Budget, allowed: number): number {
  return Math.max(1, rate * DAY * allowed);
}

/** What the operator is shown. Null until lateness has been measured. */
export function budgetLeft({ balance, seconds }: Budget): number | null {
  return seconds > 0 ? balance : null;
}

/** A balance after `excess` more requests were late than were allowed. */
export function balanceAfter(balance: number, excess: number, daily: number): number {
  return Math.min(MAX_CREDIT * daily, Math.max(-MAX_DEBT * daily, balance - excess));
}

export function spend(budget: Budget, allowed: number, { requests, late, elapsed }: Spending): void {
  budget.seconds = Math.min(RATE_MEMORY, budget.seconds + elapsed);
  budget.rate += (requests / elapsed - budget.rate) * Math.min(1, elapsed / budget.seconds);
  budget.balance = balanceAfter(budget.balance, late - allowed * requests, dailyBudget(budget, allowed));
}

/** Spends what was measured, if anything was. */
export function spendAsObserved(budget: Budget, slo: Objective, observed: TargetObservation, elapsed: number): void {
  // Idle time counts too, since the balance is bounded by days of the mean load.
  const lateShare = observed.lateShare ?? (observed.rate === 0 && budget.seconds > 0 ? 0 : null);
  if (lateShare === null) return;
  const requests = (observed.throughput ?? observed.rate ?? 0) * elapsed;
  spend(budget, 1 - slo.attainment, { requests, late: lateShare * requests, elapsed });
}
