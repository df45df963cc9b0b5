import { type Command, Option } from "commander";
import { POLICY_NAMES } from "../../control/settings.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { InputError } from "../../support/errors.ts";
import { formatDuration, formatNumber, formatShare } from "../../support/format.ts";
import { createLogger } from "../../support/log.ts";
import { stopSignal } from "../../support/signals.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { type DemoOptions, type DemoResult, runDemo } from "../../traffic/demo/demo.ts";
import { OBJECTIVE, planDemo, REPLICAS } from "../../traffic/demo/plan.ts";
import { generatedTrace } from "../../traffic/load.ts";
import { BROKERS, DECISION_MODES } from "../../traffic/local-cluster.ts";
import { liveLine } from "../live-line.ts";
import { positiveDuration } from "../options.ts";
import { note, printJson, printTable } from "../output.ts";
import { addTraceOptions } from "../trace-options.ts";

interface Options extends TraceOptions, Pick<DemoOptions, "policy" | "broker" | "monitor" | "decision"> {
  readonly trace?: string;
  readonly duration: number;
  readonly json?: boolean;
}

const GENERATED_DAYS = 15;

function stepLine(elapsed: number, { decision, ready, reason }: TargetStatus): string {
  const { rate = null, meanLatency = null } = decision.traffic ?? {};
  return [
    `${elapsed.toFixed(0)} s`.padStart(6),
    (rate === null ? "–" : `${rate.toFixed(0)}/s`).padStart(6),
    `${"█"
      .repeat(ready ?? 0)
      .padEnd(decision.replicas, "▒")
      .padEnd(REPLICAS.max, "·")} ${decision.replicas}`,
    (meanLatency === null ? "–" : formatDuration(meanLatency)).padStart(9),
    reason,
  ].join("  ");
}

function printSummary(result: DemoResult): void {
  const { sent, answered, lateShare, meanLatency, replicas, replicaSeconds, seconds } = result;
  printTable([
    ["messages", `${sent} sent, ${answered} answered`],
    ["late", lateShare === null ? "–" : `${formatShare(lateShare)} took over ${formatDuration(OBJECTIVE)}`],
    ["roundtrip", meanLatency === null ? "–" : `${formatDuration(meanLatency)} on average`],
    [
      "replicas",
      `${replicas.min} to ${replicas.max}, scaled up ${result.scaleUps} times and down ${result.scaleDowns}`,
    ],
    [
      "cost",
      `${formatNumber(replicaSeconds)} replica-seconds, ${formatShare(replicaSeconds / (REPLICAS.max * seconds))} of running ${REPLICAS.max} throughout`,
    ],
  ]);
}

async function run(options: Options): Promise<void> {
  const trace = options.trace === undefined ? generatedTrace(GENERATED_DAYS) : await readTrace(options.trace, options);
  const plan = planDemo(trace, options.duration);
  if (!plan) throw new InputError(`${options.trace}: the end of the trace, which the demo replays, has no load`);
  const source = options.trace === undefined ? "generated traffic" : options.trace;
  note(
    `Replaying the last ${formatDuration(plan.replayed)} of ${source} in ${formatDuration(plan.duration)}, with ${formatNumber(plan.peak)} vehicles at the peak.`,
  );
  const result = await runDemo({
    ...options,
    plan,
    log: await createLogger("warn"),
    signal: stopSignal(),
    onStart(url) {
      note(
        `Scaling the gatherer from ${REPLICAS.min} to ${REPLICAS.max} against ${formatDuration(OBJECTIVE)}; status at ${url}/status\n`,
      );
      note("  time    load  replicas    roundtrip  reason");
    },
    onStep(elapsed, status) {
      liveLine[status.decision.replicas === status.replicas ? "show" : "keep"](stepLine(elapsed, status));
    },
  });
  liveLine.keep("");
  if (options.json) printJson(result);
  else printSummary(result);
}

export function define(command: Command): void {
  const choice = (flags: string, description: string, choices: readonly string[]): Option =>
    new Option(flags, description).choices(choices).default(choices[0]);
  addTraceOptions(
    command.option("--trace <file>", "a CSV trace whose last day is replayed (default: generated traffic)"),
  )
    .addOption(new Option("--duration <time>", "how long the day takes").argParser(positiveDuration).default(120, "2m"))
    .addOption(choice("--policy <name>", "how the gatherer is scaled", POLICY_NAMES).default("fuzzy"))
    .addOption(choice("--broker <kind>", "mosquitto starts the installed program", Object.keys(BROKERS)))
    .addOption(choice("--monitor <kind>", "prometheus starts the installed program", ["scrape", "prometheus"]))
    .addOption(choice("--decision <mode>", "how the gatherer gets its advice", DECISION_MODES))
    .option("--json", "print the summary as one JSON document")
    .addHelpText("after", "\nExample:\n  fuzzyscale demo --duration 40s --broker mosquitto --monitor prometheus")
    .action(run);
}
