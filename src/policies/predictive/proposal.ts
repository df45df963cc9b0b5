import type { FuzzySets } from "../../fuzzy/sets.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../support/format.ts";
import type { RegimeName } from "./regimes.ts";

/** Why the objective cannot be held as things are. */
export type Obstacle = "service-too-slow" | "maximum-too-low" | "replicas-do-not-help";

export interface PredictiveProposal {
  readonly kind: "predictive";
  readonly replicas: number;
  /** The load now. */
  readonly rate: number;
  readonly regime: RegimeName;
  readonly sets: FuzzySets;
  /** The load `lead` seconds from now. Nine times in ten it lies between `low` and `high`. */
  readonly forecast: { readonly lead: number; readonly rate: number; readonly low: number; readonly high: number };
  /** The load of a rush that has come at this time before. */
  readonly rush: number | null;
  /** The late share to expect with `replicas`, and with the count that it is weighed against. */
  readonly lateShare: number;
  readonly alternative: { readonly replicas: number; readonly lateShare: number } | null;
  /** The replica-seconds that one late request is worth. */
  readonly price: number;
  /** In late requests. `left` is negative while the objective is missed; the price keeps it near `reserve`. */
  readonly budget: { readonly left: number; readonly reserve: number; readonly daily: number };
  /** From 0 to 1, while history is being rehearsed. */
  readonly rehearsed: number | null;
  readonly obstacle: Obstacle | null;
}

const OBSTACLES: Readonly<Record<Obstacle, string>> = {
  "service-too-slow": "service alone makes too many requests late, so no count can hold the objective",
  "maximum-too-low": "the most replicas that can be had are too few for the objective",
  "replicas-do-not-help": "more replicas did not make fewer requests late: look for errors or a slow dependency",
};

const percent = (share: number): string => formatShare(Math.round(1e4 * share) / 1e4);
const perSecond = (rate: number): string => `${formatNumber(rate < 0.001 ? 0 : rate)}/s`;

export function predictiveReason(proposal: PredictiveProposal): string {
  const { rate, regime, forecast, rush, replicas, lateShare, alternative, price, budget, obstacle } = proposal;
  const load = rate < 0.001 ? "no load" : `${perSecond(rate)} is ${regime.level} load and ${regime.trend}`;
  const left = Math.round(budget.left);
  return [
    `${load}, likely ${formatNumber(forecast.low)} to ${perSecond(forecast.high)} in ${formatDuration(Math.round(forecast.lead))}`,
    rush !== null && `a rush to ${perSecond(rush)} usually comes about now`,
    `on ${countOf(replicas, "replica")} ${percent(lateShare)} would be late${alternative ? `, on ${alternative.replicas} ${percent(alternative.lateShare)}` : ""}`,
    `the error budget is ${countOf(Math.abs(left), "request")} ${left < 0 ? "overspent" : "in hand"}, so a late one is worth ${formatNumber(price)} replica-seconds`,
    obstacle && OBSTACLES[obstacle],
  ]
    .filter(Boolean)
    .join("; ");
}
