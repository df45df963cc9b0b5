// The daemon's status as lines of text.
import { LEAVING_DRY_RUN } from "../../config/config.ts";
import type { TargetDecision } from "../../core/decision.ts";
import { briefReason, routingText } from "../../daemon/explain/decision-lines.ts";
import { describeOverride } from "../../daemon/state/overrides.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import { capacityTaken, isLate, throttlingOf } from "../../daemon/status-words.ts";
import { formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import { localTime } from "../at-option.ts";
import { paint, type Style } from "../colour.ts";
import { aligned } from "../output.ts";
import { clip, printable, wrap } from "../screen-text.ts";

/** Text stays apart from its colour until it has been measured and made safe. */
export interface Line {
  readonly text: string;
  readonly style?: Style | undefined;
}

const UNKNOWN = "-";
const EMPTY: Line = { text: "" };
const TARGET_HEADS = ["TARGET", "POLICY", "READY", "RANGE", "LOAD", "LATENCY/GOAL", "LATE", "BUDGET"];
const NODE_HEADS = ["NODE", "STATE", "CPU", "MEMORY", "TEMPERATURE", "THROTTLING"];

export const render = ({ text, style }: Line): string => (style ? paint(style, text) : text);

export function paragraph(text: string, width: number, style?: Style): Line[] {
  return wrap(printable(text), width).map((line) => ({ text: line, style }));
}

function shown(value: number | null | undefined, format: (value: number) => string = String): string {
  return typeof value === "number" ? format(value) : UNKNOWN;
}

const percent = (share: number): string => `${Math.round(100 * share)} %`;

const tableOf = (rows: readonly (readonly string[])[]): string[] => aligned(rows.map((row) => row.map(printable)));

function headLines({ version, dryRun, interval, time, age, stalled }: Status, width: number): Line[] {
  const round = time === null ? "no round yet" : `round of ${localTime(time)}`;
  const lines = paragraph(`fuzzyscale ${version}, ${round}`, width, "bold");
  const waited = formatDuration(Math.round(age));
  if (dryRun) lines.push(...paragraph(`dry run: it decides, but scales nothing; ${LEAVING_DRY_RUN}`, width, "yellow"));
  if (stalled) lines.push(...paragraph(`stalled: the loop has not turned for ${waited}; see its log`, width, "red"));
  else if (time !== null && age > Math.max(2, 2 * interval))
    lines.push(...paragraph(`stale: these figures are ${waited} old`, width, "yellow"));
  return lines;
}

function targetRow(name: string, { settings, replicas, ready, decision, budgetLeft }: TargetStatus): string[] {
  const { policy, replicas: range, slo } = settings;
  const { rate, meanLatency, lateShare } = decision.traffic ?? {};
  return [
    name,
    policy,
    `${shown(ready)}/${shown(replicas)}`,
    `${range.min}-${range.max}`,
    shown(decision.arrivals ?? rate, (value) => `${formatNumber(value)}/s`),
    slo ? `${shown(meanLatency, formatDuration)} / ${formatDuration(slo.latency)}` : UNKNOWN,
    shown(lateShare, (share) => formatShare(Number(share.toFixed(4)))),
    shown(budgetLeft, (left) => String(Math.round(left))),
  ];
}

/** A pin or a pause has a line of its own, and the operator wants to know what would happen without it. */
function withoutOverride(decision: TargetDecision): string {
  return `its policy proposes ${decision.proposal.replicas}: ${briefReason({ ...decision, guards: [] })}`;
}

function targetLines({ targets, overrides, dryRun }: Status, width: number): Line[] {
  const entries = Object.entries(targets);
  if (entries.length === 0) return [{ text: "no target yet" }];
  const [head = "", ...rows] = tableOf([TARGET_HEADS, ...entries.map(([name, target]) => targetRow(name, target))]);
  const remark = (text: string, style: Style): Line => ({ text: clip(`  ${printable(text)}`, width), style });
  const lines = entries.flatMap(([name, target], index): Line[] => {
    const { previous, replicas } = target.decision;
    const move = previous === null || previous === replicas ? "" : `${dryRun ? "would go" : "going"} to ${replicas}: `;
    const override = Object.hasOwn(overrides, name) ? overrides[name] : undefined;
    const { routing, concurrency } = target.settings;
    // The defaults go without saying.
    const isRouted = routing && concurrency && (routing !== "round-robin" || concurrency > 1);
    return [
      { text: rows[index] ?? "", style: isLate(target) ? "red" : undefined },
      ...(override ? [remark(describeOverride(name, override), "yellow")] : []),
      remark(move + (override ? withoutOverride(target.decision) : briefReason(target.decision)), "dim"),
      ...(isRouted ? [remark(routingText({ routing, concurrency }), "dim")] : []),
    ];
  });
  return [{ text: head, style: "bold" }, ...lines];
}

function nodeLines({ nodes }: Status): Line[] {
  if (nodes.length === 0) return [];
  const rows = nodes.map((node) => [
    node.name,
    node.state,
    shown(node.cpu.used, percent),
    shown(node.memory.used, percent),
    shown(node.temperature, (degrees) => `${Math.round(degrees)} °C`),
    throttlingOf(node) ?? UNKNOWN,
  ]);
  const styles: (Style | undefined)[] = [
    "bold",
    ...nodes.map(({ state }) => (state === "sound" ? undefined : "yellow")),
  ];
  return tableOf([NODE_HEADS, ...rows]).map((text, index) => ({ text, style: styles[index] }));
}

function capacityLines(status: Status, width: number): Line[] {
  const taken = capacityTaken(status);
  return taken ? paragraph(`capacity: ${taken}`, width) : [];
}

/** Faults come first, since a small screen cuts off the end. */
export function reportOf(status: Status, width: number): Line[] {
  const faults = status.faults.flatMap((fault) => paragraph(`fault: ${fault}`, width, "red"));
  const blocks = [
    [...headLines(status, width), ...faults],
    targetLines(status, width),
    [...nodeLines(status), ...capacityLines(status, width)],
  ];
  return blocks.filter(({ length }) => length > 0).flatMap((block, index) => (index > 0 ? [EMPTY, ...block] : block));
}
