// What to make of each function that was found.

import { CLAMP } from "../../adapters/platforms/openfaas/gateway.ts";
import { isTarget, SCALE_LABELS } from "../../config/labels.ts";
import { MOST_REPLICAS } from "../../config/targets.ts";
import { countOf, quote } from "../../util/format.ts";
import { type Figure, objectiveFor, type SeenMetrics } from "./objective.ts";
import type { Found, Readable, Survey } from "./survey.ts";

export interface ProposedTarget {
  readonly kind: "target";
  readonly name: string;
  readonly replicas: number;
  readonly latency: Figure;
  readonly min: Figure;
  readonly max: Figure;
  /** Null if none has series for it. */
  readonly preset: SeenMetrics["preset"] | null;
  /** Whether its labels ask OpenFaaS to scale it to zero. */
  readonly sleeps: boolean;
  /** Why it is written as a comment, if it is. */
  readonly objection: string | null;
}

export type Proposal =
  | ProposedTarget
  /** An entry in the file would overrule its `fuzzyscale.*` labels. */
  | { readonly kind: "labelled"; readonly name: string }
  | { readonly kind: "unfit"; readonly name: string; readonly fault: string };

/** As for a labelled target with no maximum. */
const USUAL_MAX = 8;

/** The count in a label, and a remark if the label is there but of no use. */
function countIn({ labels }: Readable, label: string): { readonly figure?: Figure; readonly remark: string } {
  const text = labels[label];
  if (text === undefined) return { remark: "" };
  const value = /^\d+$/.test(text) ? Number(text) : 0;
  if (value >= 1 && value <= MOST_REPLICAS) return { figure: { value, origin: `its label ${label}` }, remark: "" };
  return { remark: `; its label ${label} is ${quote(text, 20)}, no count from 1 to ${MOST_REPLICAS}` };
}

function leastOf(one: Readable): Figure {
  const { figure, remark } = countIn(one, SCALE_LABELS["replicas.min"]);
  if (figure) return figure;
  // Its work may come by a way that the metrics do not show, such as a queue. It would then pass for idle.
  if (one.replicas > 1 && !one.metrics?.latencies.calls)
    return { value: Math.min(one.replicas, MOST_REPLICAS), origin: `guess: what it has, as no call was seen${remark}` };
  return { value: 1, origin: `guess${remark}` };
}

function mostOf(one: Readable, least: number, clamps: boolean): Figure {
  const { figure, remark } = countIn(one, SCALE_LABELS["replicas.max"]);
  if (figure && figure.value >= least) return figure;
  if (figure) return { value: least, origin: `guess: ${figure.origin} says ${figure.value}, which is below min` };
  if (clamps && least <= CLAMP.max) return { value: CLAMP.max, origin: `the most that this gateway grants${remark}` };
  return {
    value: Math.min(MOST_REPLICAS, Math.max(USUAL_MAX, 2 * Math.max(least, one.replicas))),
    origin: `guess: twice what it has or needs, and at least ${USUAL_MAX}${remark}`,
  };
}

function rangeOf(one: Readable, clamps: boolean): Pick<ProposedTarget, "min" | "max"> {
  const least = leastOf(one);
  const labelled = countIn(one, SCALE_LABELS["replicas.max"]).figure;
  // A guess gives way to a label.
  const isOverruled = labelled && labelled.value < least.value && !countIn(one, SCALE_LABELS["replicas.min"]).figure;
  const min = isOverruled ? { value: labelled.value, origin: "guess: its maximum, as no call was seen" } : least;
  return { min, max: mostOf(one, min.value, clamps) };
}

function objectionTo({ replicas, labels, metrics }: Readable, { platform, monitor }: Survey): string | null {
  if (labels["com.openfaas.scale.factor"] === "0") return "its label com.openfaas.scale.factor turns scaling off";
  if (replicas === 0) return "as a target it would be started";
  // Most services of a swarm are databases, proxies and the like.
  if (platform.type === "swarm" && monitor && !metrics) return "its load is unknown";
  return null;
}

function proposalFor(one: Found, survey: Survey): Proposal {
  const { name } = one;
  if ("fault" in one) return { kind: "unfit", name, fault: one.fault };
  if (isTarget(one)) return { kind: "labelled", name };
  return {
    kind: "target",
    name,
    replicas: one.replicas,
    latency: objectiveFor(one.metrics),
    ...rangeOf(one, survey.clamps),
    preset: one.metrics?.preset ?? null,
    sleeps: one.labels["com.openfaas.scale.zero"] === "true",
    objection: objectionTo(one, survey),
  };
}

export function propose(survey: Survey): Proposal[] {
  return survey.found.map((one) => proposalFor(one, survey));
}

export function isActive(proposal: Proposal): boolean {
  return proposal.kind === "target" && proposal.objection === null;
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
