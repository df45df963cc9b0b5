// The daemon's status as lines of text, once or kept up to date.

import { type Command, Option } from "commander";
import { LEAVING_DRY_RUN } from "../../config/config.ts";
import type { TargetDecision } from "../../core/decision.ts";
import { briefReason, routingText } from "../../daemon/explain/decision-lines.ts";
import { describeOverride } from "../../daemon/state/overrides.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import {
  budgetWarning,
  capacityTaken,
  ESTIMATED,
  isLate,
  lateCauses,
  nodeBadges,
  queueText,
  throttlingOf,
  whyUnknown,
} from "../../daemon/status-words.ts";
import { pause, stopSignal } from "../../util/async.ts";
import { canRedraw, paint, type Style } from "../../util/colour.ts";
import { Failure } from "../../util/errors.ts";
import { formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import { aligned, clip, printable, widthOf, wrap } from "../../util/terminal.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { localTime } from "../at-option.ts";
import { addDaemonOptions, type DaemonAddressOptions, withDaemon } from "../daemon-client.ts";
import { examples, printJson } from "../output.ts";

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

/** Makes the lines that stand under a row. */
const remarker =
  (width: number) =>
  (text: string, style: Style): Line => ({ text: clip(`  ${printable(text)}`, width), style });

function shown(value: number | null | undefined, format: (value: number) => string = String): string {
  return typeof value === "number" ? format(value) : UNKNOWN;
}

const percent = (share: number): string => `${Math.round(100 * share)} %`;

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
    shown(lateShare, (share) => `${decision.isLateEstimated ? "~" : ""}${formatShare(Number(share.toFixed(4)))}`),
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
  const [head = "", ...rows] = aligned([TARGET_HEADS, ...entries.map(([name, target]) => targetRow(name, target))]);
  const remark = remarker(width);
  const lines = entries.flatMap(([name, target], index): Line[] => {
    const { previous, replicas } = target.decision;
    const move = previous === null || previous === replicas ? "" : `${dryRun ? "would go" : "going"} to ${replicas}: `;
    const override = Object.hasOwn(overrides, name) ? overrides[name] : undefined;
    const { routing, concurrency } = target.settings;
    // The defaults go without saying.
    const isRouted = routing && concurrency && (routing !== "round-robin" || concurrency > 1);
    const causes = lateCauses(target.decision.traffic ?? {});
    const warning = budgetWarning(target);
    return [
      { text: rows[index] ?? "", style: isLate(target) ? "red" : warning ? "yellow" : undefined },
      ...(warning ? [remark(warning, "yellow")] : []),
      ...(override ? [remark(describeOverride(name, override), "yellow")] : []),
      remark(move + (override ? withoutOverride(target.decision) : briefReason(target.decision)), "dim"),
      ...(target.queue ? [remark(queueText(target.queue.backlog, target.queue.wait), "dim")] : []),
      ...(causes ? [remark(`late: ${causes}`, "dim")] : []),
      ...(target.model?.description ? [remark(target.model.description, "dim")] : []),
      ...(isRouted ? [remark(routingText({ routing, concurrency }), "dim")] : []),
    ];
  });
  const isEstimated = entries.some(([, { decision }]) => decision.isLateEstimated && decision.traffic);
  return [{ text: head, style: "bold" }, ...lines, ...(isEstimated ? paragraph(`~ ${ESTIMATED}`, width, "dim") : [])];
}

function nodeLines({ nodes }: Status, width: number): Line[] {
  if (nodes.length === 0) return [];
  const rows = nodes.map((node) => [
    node.name,
    nodeBadges(node)
      .map(({ word }) => word)
      .join(", "),
    shown(node.cpu.used, percent),
    shown(node.memory.used, percent),
    shown(node.temperature, (degrees) => `${Math.round(degrees)} °C`),
    throttlingOf(node) ?? UNKNOWN,
  ]);
  const [head = "", ...texts] = aligned([NODE_HEADS, ...rows]);
  const remark = remarker(width);
  const lines = nodes.flatMap((node, index): Line[] => {
    const isTroubled = nodeBadges(node).some(({ tone }) => tone === "warn" || tone === "bad");
    const why = whyUnknown(node);
    return [
      { text: texts[index] ?? "", style: isTroubled ? "yellow" : undefined },
      ...(why ? [remark(why, "dim")] : []),
    ];
  });
  return [{ text: head, style: "bold" }, ...lines];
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
    [...nodeLines(status, width), ...capacityLines(status, width)],
  ];
  return blocks.filter(({ length }) => length > 0).flatMap((block, index) => (index > 0 ? [EMPTY, ...block] : block));
}

/** Seconds. Shorter than a restart takes, and than a server keeps an idle connection, which over SSH is dear. */
const PERIOD = 1;

interface View {
  /** The last that was read. */
  readonly status: Status;
  /** Why the daemon does not answer, or that it does again. */
  readonly notice: { readonly text: string; readonly isAway: boolean } | null;
}

function noticeLines({ notice }: View): Line[] {
  return notice ? paragraph(notice.text, widthOf(process.stdout), notice.isAway ? "red" : "yellow") : [];
}

/** Draws over the last frame from the top, so nothing flickers, and Ctrl-C leaves no mode to undo. */
function redraw(view: View): void {
  const [width, height] = [widthOf(process.stdout), Math.max(2, (process.stdout.rows || Infinity) - 1)];
  const report = reportOf(view.status, width);
  const faded = view.notice?.isAway ? report.map(({ text }): Line => ({ text, style: "dim" })) : report;
  const lines = [...noticeLines(view), ...faded];
  if (lines.length > height) lines.splice(height - 1, Infinity, { text: `… ${lines.length - height + 1} more lines` });
  const frame = lines.map((line) => `\x1b[K${render({ ...line, text: clip(line.text, width) })}\n`);
  process.stdout.write(`\x1b[H${frame.join("")}\x1b[J`);
}

/** In a pipe each round appears once, and so does each notice. */
function append(view: View, before: View | null): void {
  const { status, notice } = view;
  const isNew = status.time !== before?.status.time || status.stalled !== before.status.stalled;
  const lines = [
    ...(notice === before?.notice ? [] : noticeLines(view)),
    ...(isNew ? reportOf(status, widthOf(process.stdout)) : []),
  ];
  if (lines.length > 0) process.stdout.write(`${lines.map(render).join("\n")}\n\n`);
}

async function next({ status, notice }: View, read: () => Promise<Status>): Promise<View> {
  const now = (): string => localTime(SYSTEM_CLOCK.wall());
  try {
    const fresh = await read();
    if (!notice?.isAway) return { status: fresh, notice };
    return { status: fresh, notice: { text: `the daemon was away, and is back since ${now()}`, isAway: false } };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const text = `no answer since ${now()}, still trying: ${error.message}`;
    return { status, notice: notice?.isAway ? notice : { text, isAway: true } };
  }
}

/** Shows the status until `stop`. Only the first read may fail, so that a wrong address is not waited on for ever. */
export async function watch(read: () => Promise<Status>, stop: AbortSignal): Promise<void> {
  const first = await read().catch((error: unknown) => (stop.aborted ? null : Promise.reject(error)));
  if (!first) return;
  const isTerminal = canRedraw(process.stdout);
  // Scrolls what is on the screen into the history, where clearing would lose it.
  if (isTerminal) process.stdout.write("\n".repeat(process.stdout.rows || 0));
  let view: View = { status: first, notice: null };
  let before: View | null = null;
  while (!stop.aborted) {
    if (isTerminal) redraw(view);
    else append(view, before);
    await pause(PERIOD, stop);
    before = view;
    view = await next(view, read);
  }
}

interface Options extends DaemonAddressOptions {
  readonly watch?: boolean;
  readonly json?: boolean;
}

function run(options: Options): Promise<void> {
  return withDaemon(options, async (ask) => {
    const stop = options.watch ? stopSignal() : undefined;
    const read = (): Promise<Status> => ask<Status>({ path: "/status", expected: "dryRun", signal: stop });
    if (stop) return watch(read, stop);
    const status = await read();
    if (options.json) return printJson(status);
    process.stdout.write(`${reportOf(status, widthOf(process.stdout)).map(render).join("\n")}\n`);
  });
}

export function define(command: Command): void {
  addDaemonOptions(command, { needsToken: false })
    .addOption(new Option("--watch", "keep it up to date until Ctrl-C").conflicts("json"))
    .option("--json", "print the daemon's /status")
    .addHelpText(
      "after",
      examples("fuzzyscale status --config fuzzyscale.yml", "fuzzyscale status --watch --cluster cluster.yml"),
    )
    .action(run);
}
