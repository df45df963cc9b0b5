// What the predictive policy proposes, and its words for that.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { Proposal } from "../../decision.ts";
import type { RegimeName } from "./regimes.ts";

/** Why the objective cannot be held as things are. */
export type Obstacle = "service-too-slow" | "maximum-too-low" | "replicas-do-not-help";

export interface PredictiveProposal
  extends Required<Pick<Proposal, "replicas" | "rate" | "sets" | "forecast" | "price" | "budget">> {
  readonly kind: "predictive";
  readonly regime: RegimeName;
  /** The load of a rush that has come at this time before. */
  readonly rush: number | null;
  /** The late share to expect with `replicas`, and with the count that it is weighed against. */
  readonly lateShare: number;
  readonly alternative: { readonly replicas: number; readonly lateShare: number } | null;
  /** From 0 to 1, while a warm start is under way. */
  readonly rehearsed: number | null;
  readonly obstacle: Obstacle | null;
}

const OBSTACLES: Readonly<Record<Obstacle, string>> = {
  "service-too-slow": "service alone makes too many requests late, so no count can hold the objective",
  "maximum-too-low": "the most replicas that can be had are too few for the objective",
  "replicas-do-not-help":
    "more replicas did not make fewer requests late: look for errors, slow requests or a slow dependency",
};

/** Requests per second. Below this, a few an hour, a rate is not worth a number. */
const MIN_RATE = 0.001;
/** The net cannot tell a smaller share from none. */
const MIN_SHARE = 1e-5;

const percent = (share: number): string =>
  share < MIN_SHARE ? "almost none" : formatShare(Number(share.toPrecision(2)));
const rateText = (rate: number): string => formatNumber(rate < MIN_RATE ? 0 : rate);

function loadText({ rate, regime, forecast: { low, high, lead } }: PredictiveProposal): string {
  const now = rate < MIN_RATE ? "next to no load" : `${rateText(rate)}/s is ${regime.level} load and ${regime.trend}`;
  if (high < MIN_RATE) return now;
  const range = [...new Set([rateText(low), rateText(high)])].join(" to ");
  return `${now}, likely ${range}/s in ${formatDuration(Math.max(1, Math.round(lead)))}`;
}

function latenessText({ replicas, lateShare, alternative }: PredictiveProposal): string {
  const chosen = `${percent(lateShare)} would be late on ${countOf(replicas, "replica")}`;
  return alternative ? `${chosen} and ${percent(alternative.lateShare)} on ${alternative.replicas}` : chosen;
}

function budgetText({ budget, price }: PredictiveProposal): string {
  const left = Math.round(budget.left);
  const state =
    left < 0 ? `is overspent by ${countOf(-left, "request")}` : `has ${countOf(Math.abs(left), "request")} left`;
  return `the error budget ${state}, and a late request is priced at ${formatNumber(price)} replica-seconds`;
}

export function predictiveReason(proposal: PredictiveProposal): string {
  const { rush, obstacle } = proposal;
  return [
    loadText(proposal),
    rush !== null && `a rush to ${rateText(rush)}/s usually comes about now`,
    latenessText(proposal),
    budgetText(proposal),
    obstacle && OBSTACLES[obstacle],
  ]
    .filter(Boolean)
    .join("; ");
}
