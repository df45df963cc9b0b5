// A decision in words: what was seen, proposed, changed by a guard, and predicted.
import { isHold, type TargetDecision } from "../../core/decision.ts";
import { describeReplica } from "../../core/model/summary.ts";
import type { NodeObservation, Traffic } from "../../core/observation.ts";
import { ALL_POLICIES } from "../../core/policies/index.ts";
import { guardReason, outlookText, proposalReason, reasonOf } from "../../core/reason.ts";
import { countOf, formatDuration, formatNumber, formatShare, quote } from "../../util/format.ts";
import type { DecisionRecord } from "../journal/records.ts";
import { ESTIMATED, lateCauses, queueText } from "../status-words.ts";

const MAX_NODES = 5;

/** Another release may have written a proposal or a guard that this one has no words for. */
function wordsOr(code: string, words: () => string | undefined): string {
  try {
    return words() ?? code;
  } catch {
    return code;
  }
}

export function recordedReason(decision: TargetDecision): string {
  const codes = [decision.proposal.kind, ...decision.guards.map(({ code }) => code)];
  return wordsOr(codes.join("; "), () => reasonOf(decision) || undefined);
}

/** The last guard, which had the last word, or else the start of the proposal's reason. */
export function briefReason(decision: TargetDecision): string {
  const guard = decision.guards.at(-1);
  if (guard) return wordsOr(guard.code, () => guardReason(guard));
  return wordsOr(decision.proposal.kind, () => proposalReason(decision).split("; ", 1)[0]);
}

function known(value: number | null | undefined, words: (value: number) => string): string[] {
  return typeof value === "number" ? [words(value)] : [];
}

/** A member of a group and background work are scaled without a look at their load, so none is missed. */
export function goesByLoad({ proposal }: TargetDecision): boolean {
  if (isHold(proposal)) return proposal.cause !== "leader-holds" && proposal.cause !== "unknown-capacity";
  return proposal.kind !== "group" && proposal.kind !== "background";
}

export function trafficText({ rate, meanLatency, lateShare }: Partial<Traffic>): string {
  return [
    typeof rate === "number" ? `load ${formatNumber(rate)}/s` : "load unknown",
    ...known(meanLatency, (seconds) => `mean latency ${formatDuration(seconds)}`),
    ...known(lateShare, (share) => `${formatShare(share)} late`),
  ].join(", ");
}

function nodeLines(nodes: readonly NodeObservation[]): string[] {
  const impaired = nodes.filter(({ speed }) => speed < 1);
  const lines = impaired
    .slice(0, MAX_NODES)
    .map(({ name, speed }) => `the node ${quote(name)} was ${speed === 0 ? "lost" : "hot or under-powered"}`);
  return impaired.length > MAX_NODES ? [...lines, `and so were ${impaired.length - MAX_NODES} more`] : lines;
}

function constraintLines(target: string, nodes: readonly NodeObservation[]): string[] {
  const names = nodes.filter(({ excludes }) => excludes?.includes(target)).map(({ name }) => quote(name));
  const more = names.length > MAX_NODES ? ` and ${names.length - MAX_NODES} more` : "";
  const which = `${names.slice(0, MAX_NODES).join(", ")}${more}`;
  return names.length > 0 ? [`its placement constraints ruled out ${countOf(names.length, "node")}: ${which}`] : [];
}

export function seenLines(
  { target, observation, decision }: DecisionRecord,
  nodes: readonly NodeObservation[],
  window: number,
): string[] {
  if (!observation) return ["nothing: no reading of the target came in this round", ...nodeLines(nodes)];
  const { replicas, ready, limit, rollout, unplaced, paused, pinned } = observation;
  const traffic = decision.traffic ?? observation;
  const work = [
    ...known(traffic.serviceTime, (seconds) => `service time ${formatDuration(seconds)}`),
    ...known(traffic.inFlight, (count) => `${formatNumber(count)} in flight`),
  ];
  const period = decision.traffic ? `over the last ${formatDuration(window)}: ` : "";
  const causes = lateCauses(traffic);
  return [
    goesByLoad(decision) ? period + trafficText(traffic) : "",
    causes ? `late: ${causes}` : "",
    decision.isLateEstimated && decision.traffic ? ESTIMATED : "",
    ...known(
      decision.arrivals,
      (all) => `${formatNumber(all)}/s arrived, but most failed quickly and count as retries`,
    ),
    work.join(", "),
    ...known(observation.backlog, (backlog) => queueText(backlog, observation.queueWait)),
    typeof replicas === "number"
      ? [`${countOf(replicas, "replica")} requested`, ...known(ready, (count) => `${count} ready`)].join(", ")
      : "the count of replicas could not be read",
    ...known(limit, (most) => `the platform granted at most ${most}`),
    rollout
      ? `a new version was rolling out${observation.hazard === "resumes-rollout" ? ", and Swarm had paused that" : ""}`
      : "",
    unplaced ? "the platform had no room for a requested replica" : "",
    paused ? "the operator had paused it" : "",
    ...known(pinned, (count) => `the operator had pinned it at ${count}`),
    ...nodeLines(nodes),
    ...constraintLines(target, nodes),
  ].filter(Boolean);
}

/** The policy's reason, and that of the guard which had the last word. */
export function whyLines(decision: TargetDecision): string[] {
  const reasons = wordsOr(decision.proposal.kind, () => proposalReason(decision)).split("; ");
  return decision.guards.length > 0 ? [...reasons, briefReason(decision)] : reasons;
}

export function proposalLines({ proposal }: TargetDecision): string[] {
  const count = countOf(proposal.replicas, "replica");
  if (proposal.kind === "hold") return [`to hold ${count}`];
  const source = proposal.kind === "group" ? "its group" : `the ${proposal.kind} policy`;
  const details = ALL_POLICIES.find(({ name }) => name === proposal.kind)?.details?.(proposal) ?? [];
  return [`${count}, by ${source}`, ...details];
}

export function guardLines({ guards }: TargetDecision): string[] {
  if (guards.length === 0) return ["none: the proposal stood"];
  return guards.map((guard) => {
    const words = wordsOr("a guard of another release", () => guardReason(guard));
    return `${guard.before} → ${guard.after}: ${words} (${guard.code})`;
  });
}

function whyUnpredicted(decision: TargetDecision): string {
  const { proposal, replicas } = decision;
  if (!goesByLoad(decision)) return "only a target with an objective is modelled";
  if (proposal.kind === "hold") return "there was no reading to predict from";
  return replicas === 0 ? "no replica was to serve" : "no request had been timed yet, or the policy uses no model";
}

export function routingText({ routing, concurrency }: NonNullable<DecisionRecord["served"]>): string {
  return `${routing} routing${concurrency > 1 ? `, and a stated concurrency of ${concurrency}` : ""}`;
}

export function predictionLines({ decision, served, replica }: DecisionRecord): string[] {
  const { predicted, replicas, previous } = decision;
  if (!predicted) return [`nothing: ${whyUnpredicted(decision)}`];
  return [
    `${outlookText(predicted)} on ${countOf(replicas, "replica")}, over the next ${formatDuration(predicted.horizon)}, if the load stays as it is`,
    ...(predicted.unchanged ? [`${outlookText(predicted.unchanged)} without the change`] : []),
    ...(replicas > (previous ?? replicas)
      ? ["both include the requests that wait now, and the time until new replicas serve"]
      : []),
    ...(replica ? [describeReplica(replica)] : []),
    ...(served ? [`the model has ${routingText(served)}`] : []),
  ];
}
