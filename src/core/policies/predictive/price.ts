// The error budget, and the price of lateness that it steers. This is the paper's shift, made to work both ways.

/** Counted in requests. */
export interface Budget {
  /** The late requests that the objective has allowed and that have not happened. Negative is a debt. */
  balance: number;
  /** How far the last hour or so has overspent. */
  overspent: number;
  /** The deepest that `overspent` usually gets in a day, which the balance must be able to bear. */
  swing: number;
  /** The mean load, and the seconds behind it. */
  rate: number;
  seconds: number;
  /** The logarithm of price × allowed share, while the balance equals the reserve. */
  base: number;
}

const DAY = 86400;
const RATE_MEMORY = 7 * DAY;
const SWING_MEMORY = 2 * DAY;
const SPENDING_MEMORY = 1200;
/** The worst hour of the last days is worse than that of a usual day, so it counts for this share. */
const LIVE_SWING = 0.7;
/** In swings. */
const RESERVE = 2.6;
/** In days of budget, as are the next two. */
const MIN_RESERVE = 0.05;
/** An outage is not paid off for weeks, nor a calm month spent in one bad day. */
const MAX_DEBT = 2;
const MAX_CREDIT = 2;
/** The price goes with the balance to minus this power. */
const GAIN = 0.5;
/** In reserves, what is added to the balance for that, so that the price is finite when nothing is left. */
const CUSHION = 0.12;
const MAX_PRESSURE = 3.6;
/** The base moves as far as the pressure says in this share of a day's requests. */
const SETTLING = 1.5;
/** Seconds of load, seen or rehearsed, after which the base moves at its usual pace. */
const MATURE_AFTER = 5 * DAY;
const MAX_SPEED_UP = 20;
export const BASES = { min: Math.log(0.01), initial: Math.log(0.2), max: Math.log(10) } as const;

export function initialBudget(): Budget {
  return { balance: 0, overspent: 0, swing: 0, rate: 0, seconds: 0, base: BASES.initial };
}

/** The late requests that `allowed`, a share, comes to in a day. */
export function dailyBudget({ rate }: Budget, allowed: number): number {
  return Math.max(1, rate * DAY * allowed);
}

export function reserveOf(budget: Budget, allowed: number): number {
  return Math.max(RESERVE * budget.swing, MIN_RESERVE * dailyBudget(budget, allowed));
}

/** Steep below the reserve, where the objective is at stake, and gentle above it, where only replicas are. */
function pressureOn(budget: Budget, allowed: number): number {
  const filled = budget.balance / reserveOf(budget, allowed);
  const debt = Math.max(0, -filled) / CUSHION;
  return Math.min(MAX_PRESSURE, GAIN * (Math.log((1 + CUSHION) / (Math.max(0, filled) + CUSHION)) + debt));
}

/** The replicas that one replica's worth of late work is worth. */
export function priceOf(budget: Budget, allowed: number): number {
  return Math.exp(Math.max(BASES.min, budget.base + pressureOn(budget, allowed))) / allowed;
}

/** `overspent` after `elapsed` more seconds, in which `excess` requests were late beyond their allowance. */
export function overspentAfter(overspent: number, excess: number, elapsed: number): number {
  return Math.max(0, overspent * Math.exp(-elapsed / SPENDING_MEMORY) + excess);
}

export interface Spending {
  readonly requests: number;
  readonly late: number;
  readonly elapsed: number;
  /** Whether the lateness says anything about the price. It counts against the balance either way. */
  readonly isInformative: boolean;
  /** Whether a rehearsal is about to set the base. */
  readonly awaitsWarmStart: boolean;
}

/** A base that rests on little history is a guess. While the objective is missed, it rises faster. */
function speedUp({ balance, seconds }: Budget): number {
  return balance >= 0 ? 1 : Math.min(MAX_SPEED_UP, Math.max(1, MATURE_AFTER / seconds));
}

export function spend(
  budget: Budget,
  allowed: number,
  { requests, late, elapsed, isInformative, awaitsWarmStart }: Spending,
): void {
  budget.seconds = Math.min(RATE_MEMORY, budget.seconds + elapsed);
  budget.rate += (requests / elapsed - budget.rate) * Math.min(1, elapsed / budget.seconds);
  const daily = dailyBudget(budget, allowed);
  const excess = late - allowed * requests;
  budget.balance = Math.min(MAX_CREDIT * daily, Math.max(-MAX_DEBT * daily, budget.balance - excess));
  if (!isInformative) return;
  budget.overspent = Math.min(MAX_DEBT * daily, overspentAfter(budget.overspent, excess, elapsed));
  const drift = (Math.max(-1, Math.min(1, pressureOn(budget, allowed))) * allowed * requests) / (SETTLING * daily);
  budget.base = Math.min(BASES.max, Math.max(BASES.min, budget.base + drift * (awaitsWarmStart ? 1 : speedUp(budget))));
  budget.swing = Math.max(budget.swing * Math.exp(-elapsed / SWING_MEMORY), budget.overspent * LIVE_SWING);
}
