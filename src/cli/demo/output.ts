// What the demo shows on a terminal.
import { reasonOf } from "../../core/reason.ts";
import type { PolicyName } from "../../core/settings.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import type { DemoResult } from "../../traffic/demo/demo.ts";
import { type DemoPlan, OBJECTIVE, REPLICAS } from "../../traffic/demo/plan.ts";
import { paint } from "../../util/colour.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import { printTable, wrap } from "../../util/terminal.ts";
import { note } from "../output.ts";
import { liveLine } from "../progress.ts";

/** A pipe gets each line whole. */
const width = (): number => (process.stderr.columns || Infinity) - 1;

function say(text: string): void {
  note(
    wrap(text, width())
      .map((line) => line.trimStart())
      .join("\n"),
  );
}

export function printPlan({ replayed, duration, peak }: DemoPlan, source: string, policy: PolicyName): void {
  say(
    `Replaying the last ${formatDuration(replayed)} of ${source} in ${formatDuration(duration)}. ` +
      `Up to ${formatNumber(peak)} vehicles each send a message a second to a function, the gatherer. ` +
      `The ${policy} policy scales it from ${REPLICAS.min} to ${REPLICAS.max} replicas (█ serving, ▒ starting) ` +
      `to answer within ${formatDuration(OBJECTIVE)}, and calc, a background job, gets what is left.`,
  );
}

export function printStart(url: string): void {
  note(`\nDashboard: ${paint("bold", `${url}/`, process.stderr)}`);
  note(`In a terminal: fuzzyscale explain gatherer --url ${url}\n`);
  note("  time    load  replicas    roundtrip  reason");
}

/** A reason in full takes up to three lines of a terminal. The dashboard has the rest. */
function briefReason({ decision }: TargetStatus): string {
  const clauses = reasonOf({ ...decision, predicted: null }).split("; ");
  return (
    clauses
      .filter((clause) => !clause.startsWith("the error budget"))
      .join("; ")
      // The rate has a column of its own.
      .replace(/^\S+ is (\w+ load) and calls/, "$1 calls")
  );
}

function figuresOf(elapsed: number, { decision, ready }: TargetStatus): string {
  const { rate = null, meanLatency = null } = decision.traffic ?? {};
  const bar = "█"
    .repeat(ready ?? 0)
    .padEnd(decision.replicas, "▒")
    .padEnd(REPLICAS.max, "·");
  return [
    `${elapsed.toFixed(0)} s`.padStart(6),
    (rate === null ? "–" : `${rate.toFixed(0)}/s`).padStart(6),
    `${bar} ${decision.replicas}`,
    (meanLatency === null ? "–" : formatDuration(meanLatency)).padStart(9),
    "",
  ].join("  ");
}

/** A change stays on the screen, with its reason folded into its column. Any other round lasts until the next. */
export function printRound(elapsed: number, status: TargetStatus): void {
  const [figures, reason] = [figuresOf(elapsed, status), briefReason(status)];
  if (status.decision.replicas === status.replicas) liveLine.show(figures + reason);
  else liveLine.keep(figures + wrap(reason, width() - figures.length).join(`\n${" ".repeat(figures.length)}`));
}

export function printSummary(result: DemoResult): void {
  const { sent, answered, lateShare, meanLatency, replicas, replicaSeconds, seconds } = result;
  const lateness = `took over ${formatDuration(OBJECTIVE)}${answered < sent ? " or had no answer" : ""}`;
  const moves = `${countOf(result.scaleUps, "step")} up and ${result.scaleDowns} down`;
  printTable([
    ["messages", `${sent} sent, ${answered} answered`],
    ["late", lateShare === null ? "–" : `${formatShare(lateShare)} ${lateness}`],
    ["roundtrip", meanLatency === null ? "–" : `${formatDuration(meanLatency)} on average`],
    [
      "replicas",
      replicas.min === replicas.max ? `${replicas.min} throughout` : `${replicas.min} to ${replicas.max}, ${moves}`,
    ],
    [
      "cost",
      `${formatNumber(replicaSeconds)} replica-seconds, ${formatShare(replicaSeconds / (REPLICAS.max * seconds))} of running ${REPLICAS.max} throughout`,
    ],
  ]);
}

export function printNextSteps(): void {
  note(
    [
      "\nNext, after `npm link` if this is a checkout:",
      "  fuzzyscale backtest requests.csv   # what each policy would cost on your load",
      "  fuzzyscale init --help             # a dry run on your own functions",
    ].join("\n"),
  );
}
