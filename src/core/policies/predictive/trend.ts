// Whether the load has risen or fallen, as its chart shows it. The forecaster's own trend looks minutes back, and can
// point up while the chart points down.
import type { Situation } from "../../analyse.ts";
import { hasLasted } from "../../window.ts";

/** The load in each step of the last window, oldest first. */
export type RecentRates = { readonly rate: number; age: number }[];

/** A change must exceed this share of the load, and so many deviations of the noise of counting. */
const CLEAR = { share: 0.15, deviations: 3 } as const;
/** By this share of the change, the load may have come back from its furthest. */
const TURNED = 0.1;

/** Adds the present load. Returns that of a window ago, if it has since moved clearly and has not turned. */
export function followTrend(rates: RecentRates, { traffic: { rate }, elapsed, window }: Situation): number | undefined {
  for (const one of rates) one.age += elapsed;
  while (rates[1] && hasLasted(rates[1].age, window)) rates.shift();
  rates.push({ rate, age: 0 });
  const before = rates[0]?.rate ?? rate;
  const change = rate - before;
  const noise = Math.sqrt((rate + before) / window);
  if (Math.abs(change) <= Math.max(CLEAR.share * before, CLEAR.deviations * noise)) return undefined;
  return rates.some((one) => (one.rate - rate) / change > TURNED) ? undefined : before;
}
