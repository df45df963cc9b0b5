// The price of lateness, which the error budget steers. This is the paper's shift, made to work both ways.
import { type Budget, balanceAfter, dailyBudget, MAX_DEBT, type Spending } from "../../budget.ts";

export interface Pricing {
  /** The error budget as the price sees it: without the late requests that no count could have saved. */
  balance: number;
  /** The requests by which the last hour or so has overspent. */
  overspent: number;
  /** The deepest that `overspent` usually gets in a day, which the balance must be able to bear. */
  swing: number;
  /** The logarithm of price × allowed share, while the balance equals the reserve. */
  base: number;
}

const DAY = 86400;
const SWING_MEMORY = 2 * DAY;
const SPENDING_MEMORY = 1200;
/** The worst hour of the last days is worse than that of a usual day, so it counts for this share. */
const LIVE_SWING = 0.7;
/** In swings. */
const RESERVE = 2.6;
/** In days of budget. */
const MIN_RESERVE = 0.05;
/** The price goes with the balance to minus this power. */
const GAIN = 0.5;
/** In reserves, what is added to the balance for that, so that the price is finite when nothing is left. */
const BALANCE_OFFSET = 0.12;
const MAX_PRESSURE = 3.6;
/** The base moves as far as the pressure says in this share of a day's requests. */
const SETTLING = 1.5;
/** Seconds of load, observed or replayed, after which the base moves at its usual pace. */
const MATURE_AFTER = 5 * DAY;
const MAX_SPEED_UP = 20;
export const BASES = { min: Math.log(0.01), initial: Math.log(0.2), max: Math.log(10) } as const;

export function initialPricing(): Pricing {
  return { balance: 0, overspent: 0, swing: 0, base: BASES.initial };
}

export function reserveOf(pricing: Pricing, budget: Budget, allowed: number): number {
  return Math.max(RESERVE * pricing.swing, MIN_RESERVE * dailyBudget(budget, allowed));
}

/** Steep below the reserve, where the objective is at stake, and gentle above it, where only replicas are. */
function pressureOn(pricing: Pricing, budget: Budget, allowed: number, balance = pricing.balance): number {
  const filled = balance / reserveOf(pricing, budget, allowed);
  const debt = Math.max(0, -filled) / BALANCE_OFFSET;
  return Math.min(
    MAX_PRESSURE,
    GAIN * (Math.log((1 + BALANCE_OFFSET) / (Math.max(0, filled) + BALANCE_OFFSET)) + debt),
  );
}

/** The replicas that one replica's worth of late work is worth. */
export function priceOf(pricing: Pricing, budget: Budget, allowed: number, balance = pricing.balance): number {
  return Math.exp(Math.max(BASES.min, pricing.base + pressureOn(pricing, budget, allowed, balance))) / allowed;
}

/** `overspent` after `elapsed` more seconds, in which `excess` requests were late beyond their allowance. */
export function overspentAfter(overspent: number, excess: number, elapsed: number): number {
  return Math.max(0, overspent * Math.exp(-elapsed / SPENDING_MEMORY) + excess);
}

/** A base that rests on little history is a guess. While the objective is missed, it rises faster. */
function speedUp({ balance }: Pricing, { seconds }: Budget): number {
  return balance >= 0 ? 1 : Math.min(MAX_SPEED_UP, Math.max(1, MATURE_AFTER / seconds));
}

export function chargePrice(pricing: Pricing, budget: Budget, allowed: number, { requests, late }: Spending): void {
  pricing.balance = balanceAfter(pricing.balance, late - allowed * requests, dailyBudget(budget, allowed));
}

/** Follows a spending that has been charged. While a warm start is about to set the base, there is no hurry. */
export function steerPrice(
  pricing: Pricing,
  budget: Budget,
  allowed: number,
  { requests, late, elapsed }: Spending,
  awaitsWarmStart: boolean,
): void {
  const daily = dailyBudget(budget, allowed);
  const excess = late - allowed * requests;
  pricing.overspent = Math.min(MAX_DEBT * daily, overspentAfter(pricing.overspent, excess, elapsed));
  const pressure = Math.max(-1, Math.min(1, pressureOn(pricing, budget, allowed)));
  const drift = (pressure * allowed * requests) / (SETTLING * daily);
  pricing.base = Math.min(
    BASES.max,
    Math.max(BASES.min, pricing.base + drift * (awaitsWarmStart ? 1 : speedUp(pricing, budget))),
  );
  pricing.swing = Math.max(pricing.swing * Math.exp(-elapsed / SWING_MEMORY), pricing.overspent * LIVE_SWING);
}
