// What the predictive policy proposes, and its words for that. The reason is worded from the load that is charted and the
// outlook that is predicted, so it cannot contradict either. The policy's own figures are left to the details.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { Proposal, TargetDecision } from "../../decision.ts";
import type { Obstacle } from "./obstacle.ts";
import type { RegimeName } from "./regimes.ts";

export interface PredictiveProposal
  extends Required<Pick<Proposal, "replicas" | "rate" | "sets" | "forecast" | "price" | "budget">>,
    Pick<Proposal, "isQueuing"> {
  readonly kind: "predictive";
  readonly regime: RegimeName;
  /** The load of a window ago, if it has clearly risen or fallen since. */
  readonly rateBefore?: number | undefined;
  /** The load of a rush that has come at this time before. */
  readonly rush: number | null;
  /** Whether `replicas` is the most that can be had, or the least. */
  readonly isAtMost?: boolean;
  readonly isAtLeast?: boolean;
  /** The late share that the objective allows. Journals of 0.1.0 lack it. */
  readonly allowed?: number;
  /** Over all loads that may come, the late share with `replicas`, and with the count that it is weighed against. */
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
const leadText = ({ forecast }: PredictiveProposal): string => formatDuration(Math.max(1, Math.round(forecast.lead)));

function loadText(rate: number, before: number | undefined): string {
  if (before !== undefined)
    return `the load ${rate > before ? "rose" : "fell"} from ${rateText(before)} to ${rateText(rate)}/s`;
  return rate < MIN_RATE ? "there is next to no load" : `the load is ${rateText(rate)}/s`;
}

/** What the reason is worded from. */
interface Facts {
  readonly rate: number;
  readonly previous: number;
  readonly allowed: number;
  /** As predicted, on the new count and on the previous one. */
  readonly late: number;
  readonly lateUnchanged: number;
}

const rushText = ({ rush }: PredictiveProposal): string =>
  rush === null ? "" : `, and a rush to ${rateText(rush)}/s usually comes about now`;

function whyMore(proposal: PredictiveProposal, { rate, previous, allowed, lateUnchanged }: Facts): string {
  const { isQueuing, rush, forecast, alternative, budget } = proposal;
  const few = countOf(previous, "replica");
  if (isQueuing) return `and calls are queuing up on ${few}`;
  if (lateUnchanged > allowed) return `which is too much for ${few}`;
  if (rush !== null) return `which calls for more than ${few}`;
  if ((alternative?.lateShare ?? 0) > allowed && forecast.high > rate)
    return `and may reach ${rateText(forecast.high)}/s in ${leadText(proposal)}, which is a risk on ${few}`;
  return budget.left < 0
    ? `and the overspent error budget calls for more room than there is on ${few}`
    : `which leaves too little room for a burst on ${few}`;
}

/** A forecast that reaches so many times the load is why there are more replicas than the load needs. */
const WIDE = 1.5;

function whyNoMore(proposal: PredictiveProposal, { rate, allowed, late }: Facts): string {
  const { replicas, lateShare, isAtMost, isAtLeast, forecast, rush } = proposal;
  const isForRise = !isAtLeast && rush === null && forecast.high > WIDE * Math.max(rate, MIN_RATE);
  const spare = isForRise ? `, with some to spare as it may reach ${rateText(forecast.high)}/s` : "";
  const count = countOf(replicas, "replica");
  if (late <= allowed) return `for which ${count} ${replicas === 1 ? "is" : "are"} enough${spare}`;
  if (isAtMost) return `which may be too much for ${count}, the most that can be had`;
  return lateShare <= allowed
    ? `and ${count} should do from here, though over ${formatShare(allowed)} may be late at first`
    : `and more than ${count} would save too few late requests to be worth it, as the objective is held over days`;
}

/** Why the count, in one sentence. An obstacle follows after a semicolon. */
export function predictiveReason(proposal: PredictiveProposal, decision: TargetDecision): string {
  const { replicas, allowed, obstacle } = proposal;
  const { previous, traffic, predicted, guards } = decision;
  const rate = traffic?.rate ?? proposal.rate;
  const load = loadText(rate, proposal.rateBefore) + rushText(proposal);
  const plainly = `${load}, which calls for ${countOf(replicas, "replica")}`;
  if (obstacle) return `${plainly}; ${OBSTACLES[obstacle]}`;
  // The prediction is for the count that the guards have left.
  if (guards.length > 0 || !predicted || !previous || allowed === undefined) return plainly;
  const lateUnchanged = (predicted.unchanged ?? predicted).lateShare;
  const facts = { rate, previous, allowed, late: predicted.lateShare, lateUnchanged };
  return `${load}, ${(replicas > previous ? whyMore : whyNoMore)(proposal, facts)}`;
}

/** How the count was weighed. */
export function predictiveDetails(proposal: PredictiveProposal): string[] {
  const { replicas, forecast, lateShare, alternative, budget, price } = proposal;
  const range = [...new Set([rateText(forecast.low), rateText(forecast.high)])].join(" to ");
  const other = alternative ? ` and ${percent(alternative.lateShare)} on ${alternative.replicas}` : "";
  const risk = [
    `the forecast for ${leadText(proposal)} ahead was ${range}/s, nine times in ten`,
    `over all the loads that might come, bursts included, the risk of a late request was ${percent(lateShare)} on ${countOf(replicas, "replica")}${other}`,
  ];
  const left = Math.round(budget.left);
  const balance =
    left < 0 ? `was overspent by ${countOf(-left, "request")}` : `had ${countOf(Math.abs(left), "request")} left`;
  return [
    ...(forecast.high < MIN_RATE ? [] : risk),
    `the error budget ${balance}, and avoiding a late request was worth ${formatNumber(price)} replica-seconds`,
  ];
}
