// The peers' proposals in words.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { STABILISATION } from "./hpa.ts";
import { PANIC_WINDOW, STABLE_WINDOW } from "./kpa.ts";
import type { AlertProposal, HpaProposal, KpaProposal } from "./proposals.ts";

const perSecond = (rate: number): string => `${formatNumber(rate)}/s`;
const inFlight = (requests: number): string => `${formatNumber(requests)} in flight`;

export function hpaReason({ metric, value, target, recommended, highest, replicas }: HpaProposal): string {
  if (recommended === null) return `${replicas} is outside the replica range`;
  const load = {
    cpu: `${formatShare(value)} busy against a target of ${formatShare(target)}`,
    rate: `${perSecond(value)} a replica against a target of ${perSecond(target)}`,
    backlog: `${inFlight(value)} a replica against a target of ${formatNumber(target)}`,
  }[metric];
  const call = `${load} calls for ${countOf(recommended, "replica")}`;
  if (replicas < recommended) return `${call}; one sync may go up to ${replicas}`;
  if (replicas === recommended) return call;
  return `${call}; the last ${formatDuration(STABILISATION)} called for up to ${highest}, so ${replicas}`;
}

export function kpaReason({ metric, target, stable, burst, panicking, replicas }: KpaProposal): string {
  const amount = metric === "rate" ? perSecond : inFlight;
  const load = `${amount(stable)} over ${formatDuration(STABLE_WINDOW)}`;
  const aim = `a target of ${amount(target)} a replica`;
  if (!panicking) return `${load} at ${aim} leads to ${countOf(replicas, "replica")}`;
  const loads = `${amount(burst)} over ${formatDuration(PANIC_WINDOW)} and ${load}`;
  return `${loads} at ${aim}; panic mode keeps its peak of ${countOf(replicas, "replica")}`;
}

export function alertReason({ rate, threshold, state, step, replicas }: AlertProposal): string {
  const alert = `the alert is ${state} at ${perSecond(rate)} against a threshold of ${perSecond(threshold)}`;
  return `${alert}, so ${countOf(replicas, "replica")}${state === "firing" ? `, rising by ${step} at each notice` : ""}`;
}
