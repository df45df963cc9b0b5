import { basename, dirname } from "node:path";
import { type Command, Option } from "commander";
import { reasonOf } from "../../core/reason.ts";
import { POLICY_NAMES, type PolicyName } from "../../core/settings.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import type { Trace } from "../../traces/trace.ts";
import {
  type DemoOptions,
  type DemoPlan,
  type DemoResult,
  loadUntil,
  OBJECTIVE,
  planDemo,
  REPLICAS,
  runDemo,
} from "../../traffic/demo.ts";
import { generatedTrace } from "../../traffic/load.ts";
import { BROKERS, DECISION_MODES } from "../../traffic/local-cluster.ts";
import { stopSignal } from "../../util/async.ts";
import { paint } from "../../util/colour.ts";
import { toCsv } from "../../util/csv.ts";
import { InputError } from "../../util/errors.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import { createLogger } from "../../util/log.ts";
import { printTables, remark, widthOf, wrap } from "../../util/terminal.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { address, addTraceOptions, positiveDuration } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { OutputFiles } from "../output-files.ts";
import { liveLine } from "../progress.ts";

/** The daemon's default, and that of Gand et al. */
const SIDE_BY_SIDE: readonly PolicyName[] = ["predictive", "fuzzy"];

export function printPlan(
  { replayed, duration, peak }: DemoPlan,
  source: string,
  policies: readonly PolicyName[],
): void {
  const [first, second] = policies;
  const who = second
    ? `Two policies, the default ${first} and the paper's ${second}, each scale a copy of it`
    : `The ${first} policy scales it`;
  remark(
    `Replaying the last ${formatDuration(replayed)} of ${source} in ${formatDuration(duration)}. ` +
      `Up to ${formatNumber(peak)} vehicles each send a message a second to a function, the gatherer. ` +
      `${who} from ${REPLICAS.min} to ${REPLICAS.max} replicas (█ serving, ▒ starting) ` +
      `to answer within ${formatDuration(OBJECTIVE)}, and calc, a background job, gets what is left.`,
  );
}

/** A bar, a space and a digit. */
const BAR_WIDTH = REPLICAS.max + 2;

function printStart(urls: ReadonlyMap<PolicyName, string>): void {
  const isAlone = urls.size === 1;
  note("");
  for (const [policy, url] of urls) {
    const indent = isAlone ? "" : "  ";
    if (!isAlone) note(policy);
    note(`${indent}Dashboard: ${paint("bold", `${url}/`, process.stderr)}`);
    note(`${indent}In a terminal: fuzzyscale explain gatherer --url ${url}`);
  }
  const columns = isAlone ? ["replicas", "roundtrip"] : [...urls.keys()];
  note(
    `\n  time    load  ${columns.map((title, at) => (isAlone && at > 0 ? title : title.padEnd(BAR_WIDTH))).join("  ")}  reason`,
  );
}

/** Without the prediction, which the dashboard has, and without the rate, which has a column of its own. */
function briefReason({ decision }: TargetStatus): string {
  return reasonOf(decision)
    .replace(/; expecting .*/, "")
    .replace(/^\S+ is (\w+ load) and calls/, "$1 calls");
}

function barOf(status: TargetStatus | null): string {
  if (!status) return "".padEnd(BAR_WIDTH);
  const { ready, decision } = status;
  return `${"█"
    .repeat(ready ?? 0)
    .padEnd(decision.replicas, "▒")
    .padEnd(REPLICAS.max, "·")} ${decision.replicas}`;
}

/** Prints each policy's rounds. A change stays on the screen, with its reason folded into its column. */
export function roundPrinter(policies: readonly PolicyName[]): DemoOptions["onStep"] {
  const latest = new Map<PolicyName, TargetStatus | null>(policies.map((policy) => [policy, null]));
  const isAlone = policies.length === 1;
  return (elapsed, policy, status) => {
    latest.set(policy, status);
    const { rate = null, meanLatency = null } = status.decision.traffic ?? {};
    const figures = [
      `${elapsed.toFixed(0)} s`.padStart(6),
      (rate === null ? "–" : `${rate.toFixed(0)}/s`).padStart(6),
      ...Array.from(latest.values(), barOf),
      // A second bar takes the roundtrip's room.
      ...(isAlone ? [(meanLatency === null ? "–" : formatDuration(meanLatency)).padStart(9)] : []),
      "",
    ].join("  ");
    const reason = (isAlone ? "" : `${policy}: `) + briefReason(status);
    if (status.decision.replicas !== status.replicas)
      liveLine.keep(wrap(reason, widthOf(process.stderr), figures).join("\n"));
    // Any other round lasts until the next. Two reasons in turn could not be read.
    else if (policy === policies[0]) liveLine.show(figures + reason);
  };
}

function summaryOf(result: DemoResult): string[][] {
  const { sent, answered, lateShare, meanLatency, replicas, replicaSeconds, seconds } = result;
  const lateness = `took over ${formatDuration(OBJECTIVE)}${answered < sent ? " or had no answer" : ""}`;
  const moves = `${countOf(result.scaleUps, "step")} up and ${result.scaleDowns} down`;
  return [
    ["policy", result.policy],
    ["messages", `${sent} sent, ${answered} answered`],
    ["late", lateShare === null ? "–" : `${formatShare(lateShare)} ${lateness}`],
    ["roundtrip", meanLatency === null ? "–" : `${formatDuration(meanLatency)} on average`],
    [
      "replicas",
      replicas.min === replicas.max ? `${replicas.min} throughout` : `${replicas.min} to ${replicas.max}, ${moves}`,
    ],
    [
      "cost",
      `${formatNumber(replicaSeconds)} replica-seconds in ${formatDuration(seconds)}, ${formatShare(replicaSeconds / (REPLICAS.max * seconds))} of running ${REPLICAS.max} throughout`,
    ],
  ];
}

function printNextSteps(): void {
  note(
    [
      "\nNext, after `npm link` if this is a checkout:",
      "  fuzzyscale backtest requests.csv   # what each policy would cost on your load",
      "  fuzzyscale init --help             # a dry run on your own functions",
    ].join("\n"),
  );
}

interface Options extends TraceOptions, Pick<DemoOptions, "broker" | "monitor" | "decision" | "listen"> {
  readonly policy?: PolicyName;
  readonly trace?: string;
  readonly duration: number;
  readonly saveTrace?: string;
  readonly json?: boolean;
}

const GENERATED_DAYS = 15;

function csvOf({ times, rates }: Trace): string {
  const rows = Array.from(times, (time, index) => [Number(time.toFixed(6)), Number(rates[index]?.toPrecision(6))]);
  return toCsv([["time", "rate"], ...rows]);
}

async function run(options: Options): Promise<void> {
  const trace = options.trace === undefined ? generatedTrace(GENERATED_DAYS) : await readTrace(options.trace, options);
  const plan = planDemo(trace, options.duration);
  if (!plan) throw new InputError(`${options.trace}: the end of the trace, which the demo replays, has no load`);
  const { saveTrace } = options;
  const [directory, name] = [dirname(saveTrace ?? ""), basename(saveTrace ?? "")];
  const output = name ? await OutputFiles.open({ command: "demo", flag: "--save-trace", directory }, [name]) : null;
  const source = options.trace === undefined ? "generated traffic" : options.trace;
  const policies = options.policy ? [options.policy] : SIDE_BY_SIDE;
  printPlan(plan, source, policies);
  let start = 0;
  const runs = await runDemo({
    ...options,
    policies,
    plan,
    log: await createLogger("warn"),
    signal: stopSignal(),
    onStart(urls) {
      start = SYSTEM_CLOCK.wall();
      printStart(urls);
    },
    onStep: roundPrinter(policies),
  });
  liveLine.keep("");
  await output?.write({ [name]: csvOf(loadUntil(plan, start, Math.max(...runs.map(({ seconds }) => seconds)))) });
  if (options.json) return printJson({ ...runs[0], runs });
  printTables(runs.map(summaryOf));
  printNextSteps();
}

export function define(command: Command): void {
  const choice = (flags: string, description: string, choices: readonly string[]): Option =>
    new Option(flags, description).choices(choices).default(choices[0]);
  addTraceOptions(
    command.option("--trace <file>", "a CSV trace whose last day is replayed (default: generated traffic)"),
  )
    .addOption(new Option("--duration <time>", "how long the day takes").argParser(positiveDuration).default(120, "2m"))
    .addOption(
      new Option("--policy <name>", `run only this one (default: ${SIDE_BY_SIDE.join(" and ")}, side by side)`).choices(
        POLICY_NAMES,
      ),
    )
    .addOption(choice("--broker <kind>", "mosquitto starts the installed program", Object.keys(BROKERS)))
    .addOption(choice("--monitor <kind>", "prometheus starts the installed program", ["scrape", "prometheus"]))
    .addOption(choice("--decision <mode>", "how the gatherer gets its advice", DECISION_MODES))
    .option("--listen <address>", "where the first dashboard is served (default: a free port on loopback)", address)
    .option("--save-trace <file>", "write the history and the load that was sent, for `backtest`")
    .option("--json", "print the summary as one JSON document")
    .addHelpText(
      "after",
      examples(
        "fuzzyscale demo",
        "fuzzyscale demo --policy predictive --trace requests.csv --duration 5m",
        "fuzzyscale demo --duration 40s --broker mosquitto --monitor prometheus",
      ),
    )
    .action(run);
}
