import { basename, dirname } from "node:path";
import { type Command, Option } from "commander";
import { POLICY_NAMES } from "../../core/settings.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import type { Trace } from "../../traces/trace.ts";
import { type DemoOptions, runDemo } from "../../traffic/demo/demo.ts";
import { BROKERS, DECISION_MODES } from "../../traffic/demo/local-cluster.ts";
import { loadUntil, planDemo } from "../../traffic/demo/plan.ts";
import { generatedTrace } from "../../traffic/load.ts";
import { stopSignal } from "../../util/async.ts";
import { toCsv } from "../../util/csv.ts";
import { InputError } from "../../util/errors.ts";
import { createLogger } from "../../util/log.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { printNextSteps, printPlan, printRound, printStart, printSummary } from "../demo/output.ts";
import { address, addTraceOptions, positiveDuration } from "../options.ts";
import { examples, prepareDirectory, printJson, writeFiles } from "../output.ts";
import { liveLine } from "../progress.ts";

interface Options extends TraceOptions, Pick<DemoOptions, "policy" | "broker" | "monitor" | "decision" | "listen"> {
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
  if (saveTrace !== undefined) await prepareDirectory(dirname(saveTrace));
  const source = options.trace === undefined ? "generated traffic" : options.trace;
  printPlan(plan, source, options.policy);
  let start = 0;
  const result = await runDemo({
    ...options,
    plan,
    log: await createLogger("warn"),
    signal: stopSignal(),
    onStart(url) {
      start = SYSTEM_CLOCK.wall();
      printStart(url);
    },
    onStep: printRound,
  });
  liveLine.keep("");
  if (saveTrace !== undefined)
    await writeFiles(dirname(saveTrace), { [basename(saveTrace)]: csvOf(loadUntil(plan, start, result.seconds)) });
  if (options.json) return printJson(result);
  printSummary(result);
  printNextSteps();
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
    .option("--listen <address>", "where the dashboard is served (default: a free port on loopback)", address)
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
