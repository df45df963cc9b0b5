// What to make of each function that was found.

import { CLAMP } from "../../adapters/platforms/openfaas/gateway.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { isTarget, SCALE_LABELS } from "../../config/labels.ts";
import { MAX_REPLICAS } from "../../config/targets.ts";
import { countOf, quote } from "../../util/format.ts";
import { type AttainmentProposal, attainmentFor } from "./attainment.ts";
import { type FunctionMetrics, objectiveFor, type Suggestion } from "./objective.ts";
import type { Found, Survey, Workload } from "./survey.ts";

export interface ProposedTarget extends Pick<AttainmentProposal, "attainment" | "warning"> {
  readonly kind: "target";
  readonly name: string;
  readonly replicas: number;
  readonly latency: Suggestion;
  readonly min: Suggestion;
  readonly max: Suggestion;
  /** Null if none has series for it. */
  readonly preset: FunctionMetrics["preset"] | null;
  /** What a proxy calls it, and whether only its labels say so. */
  readonly service?: string | undefined;
  readonly isUnseen?: boolean;
  /** Whether its labels ask OpenFaaS to scale it to zero. */
  readonly scalesToZero: boolean;
  /** Why it is written as a comment, if it is. */
  readonly exclusion: string | null;
}

export type Proposal =
  | ProposedTarget
  /** An entry in the file would overrule its `fuzzyscale.*` labels. */
  | { readonly kind: "labelled"; readonly name: string }
  | { readonly kind: "invalid"; readonly name: string; readonly fault: string };

/** As for a labelled target with no maximum. */
const DEFAULT_MAX = 8;

/** The count in a label, and a remark if the label is there but of no use. */
function countIn({ labels }: Workload, label: string): { readonly suggestion?: Suggestion; readonly remark: string } {
  const text = labels[label];
  if (text === undefined) return { remark: "" };
  const value = /^\d+$/.test(text) ? Number(text) : 0;
  if (value >= 1 && value <= MAX_REPLICAS) return { suggestion: { value, origin: `its label ${label}` }, remark: "" };
  return { remark: `; its label ${label} is ${quote(text, 20)}, no count from 1 to ${MAX_REPLICAS}` };
}

function suggestMin(one: Workload): Suggestion {
  const { suggestion, remark } = countIn(one, SCALE_LABELS["replicas.min"]);
  if (suggestion) return suggestion;
  // Its work may come by a way that the metrics do not show, such as a queue. It would then pass for idle.
  if (one.replicas > 1 && !one.metrics?.latencies.calls)
    return { value: Math.min(one.replicas, MAX_REPLICAS), origin: `guess: what it has, as no call was seen${remark}` };
  return { value: 1, origin: `guess${remark}` };
}

function suggestMax(one: Workload, min: number, clamps: boolean): Suggestion {
  const { suggestion, remark } = countIn(one, SCALE_LABELS["replicas.max"]);
  if (suggestion && suggestion.value >= min) return suggestion;
  if (suggestion)
    return { value: min, origin: `guess: ${suggestion.origin} says ${suggestion.value}, which is below min` };
  if (clamps && min <= CLAMP.max) return { value: CLAMP.max, origin: `the most that this gateway grants${remark}` };
  return {
    value: Math.min(MAX_REPLICAS, Math.max(DEFAULT_MAX, 2 * Math.max(min, one.replicas))),
    origin: `guess: twice what it has or needs, and at least ${DEFAULT_MAX}${remark}`,
  };
}

function rangeOf(one: Workload, clamps: boolean): Pick<ProposedTarget, "min" | "max"> {
  const wanted = suggestMin(one);
  const labelled = countIn(one, SCALE_LABELS["replicas.max"]).suggestion;
  // A guess gives way to a label.
  const isOverruled =
    labelled && labelled.value < wanted.value && !countIn(one, SCALE_LABELS["replicas.min"]).suggestion;
  const min = isOverruled ? { value: labelled.value, origin: "guess: its maximum, as no call was seen" } : wanted;
  return { min, max: suggestMax(one, min.value, clamps) };
}

function exclusionOf(
  { replicas, labels, metrics, route }: Workload,
  { platform, monitor, proxies = [] }: Survey,
): string | null {
  if (labels["com.openfaas.scale.factor"] === "0") return "its label com.openfaas.scale.factor turns scaling off";
  if (replicas === 0) return "as a target it would be started";
  // Most services of a swarm are databases, proxies and the like.
  if (!capabilitiesOf(platform).gateway && (monitor || proxies.length > 0) && !metrics && !route)
    return "its load is unknown";
  return null;
}

function proposalFor(one: Found, survey: Survey): Proposal {
  const { name } = one;
  if ("fault" in one) return { kind: "invalid", name, fault: one.fault };
  if (isTarget(one)) return { kind: "labelled", name };
  const { attainment, warning, exclusion: failing = null } = attainmentFor(one.metrics?.endings);
  const exclusion = exclusionOf(one, survey);
  return {
    kind: "target",
    name,
    replicas: one.replicas,
    latency: objectiveFor(one.metrics),
    attainment,
    warning: exclusion === null ? warning : undefined,
    ...rangeOf(one, survey.clamps),
    preset: (one.metrics ?? one.route)?.preset ?? null,
    service: (one.metrics ?? one.route)?.service,
    isUnseen: !one.metrics,
    scalesToZero: one.labels["com.openfaas.scale.zero"] === "true",
    exclusion: exclusion ?? failing,
  };
}

export function propose(survey: Survey): Proposal[] {
  return survey.found.map((one) => proposalFor(one, survey));
}

export function isActive(proposal: Proposal): boolean {
  return proposal.kind === "target" && proposal.exclusion === null;
}

/** Such as "3 functions: 2 targets, 1 left out". */
export function summaryOf(proposals: readonly Proposal[], noun: string): string {
  const targets = proposals.filter(isActive).length;
  const labelled = proposals.filter(({ kind }) => kind === "labelled").length;
  const rest = proposals.length - targets - labelled;
  const parts = [
    targets && countOf(targets, "target"),
    labelled && `${labelled} described by labels`,
    rest && `${rest} left out`,
  ].filter(Boolean);
  return parts.length > 0 ? `${countOf(proposals.length, noun)}: ${parts.join(", ")}` : `no ${noun}s`;
}
