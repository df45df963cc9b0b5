import { type Command, InvalidArgumentError, Option } from "commander";
import type { ReplicaRange } from "../../core/settings.ts";
import { MESSAGE_COST, OBJECTIVE, REPLICAS } from "../../traffic/demo.ts";
import {
  byMode,
  conclusionOf,
  csvFiles,
  plotFiles,
  stepLine,
  tableOf,
  verdictOf,
} from "../../traffic/experiment/report.ts";
import type { Step } from "../../traffic/experiment/step.ts";
import { type SweepOptions, sweep, sweepLocally } from "../../traffic/experiment/sweep.ts";
import { BROKERS, DECISION_MODES, type DecisionMode } from "../../traffic/local-cluster.ts";
import { MAX_VEHICLES } from "../../traffic/messages.ts";
import { stopSignal } from "../../util/async.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { countOf, formatDuration } from "../../util/format.ts";
import { createLogger } from "../../util/log.ts";
import { printTables } from "../../util/terminal.ts";
import { type BrokerFlags, brokerOf, withBrokerFlags } from "../broker-options.ts";
import { urlIn } from "../daemon-client.ts";
import { durationWithin, replicaRange } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { OutputFiles } from "../output-files.ts";
import { liveLine, liveLog, withProgressBar } from "../progress.ts";

const MAX_STEPS = 200;

function countsIn(part: string): number[] {
  const [, first, last = first, by = 1] = /^(\d+)(?::(\d+):(\d+))?$/.exec(part.trim()) ?? [];
  const [from = 0, to = 0, stride = 0] = [first, last, by].map(Number);
  if (!(from >= 1 && from <= to && to <= MAX_VEHICLES && stride >= 1)) {
    throw new InvalidArgumentError(
      `Expected counts from 1 to ${MAX_VEHICLES}, as a list (2,4,8) or as FROM:TO:STEP (10:100:10).`,
    );
  }
  return Array.from({ length: Math.floor((to - from) / stride) + 1 }, (_, index) => from + index * stride);
}

/** In rising order, each once. */
export function vehicleCounts(text: string): number[] {
  const counts = [...new Set(text.split(",").flatMap(countsIn))].sort((a, b) => a - b);
  if (counts.length > MAX_STEPS) {
    throw new InvalidArgumentError(`That is ${counts.length} steps, and the limit is ${MAX_STEPS}.`);
  }
  return counts;
}

export interface Flags extends BrokerFlags {
  readonly vehicles: readonly number[];
  readonly hold?: number;
  readonly window?: number;
  readonly objective: number;
  readonly decision?: DecisionMode | "both";
  readonly messageCost?: number;
  readonly replicas?: ReplicaRange;
  readonly metrics?: string;
  readonly status?: string;
  readonly gatewayMetrics?: string;
  readonly out: string;
  readonly json?: true;
}

/** Crosses the 160 a second that the default replicas serve at the default cost. */
const DEFAULT_COUNTS = "30:180:30";
/** Each is a process of some 50 MB. */
const MAX_LOCAL_REPLICAS = 64;

function addExperimentOptions(command: Command): Command {
  const time = (flags: string, description: string, min: number, max: number): Option =>
    new Option(flags, description).argParser(durationWithin(min, max));
  command
    .requiredOption("--out <directory>", "where the CSV files and plots go")
    .addOption(
      new Option("--vehicles <counts>", "a list such as 2,4,8, or FROM:TO:STEP")
        .argParser(vehicleCounts)
        .default(vehicleCounts(DEFAULT_COUNTS), DEFAULT_COUNTS),
    )
    .addOption(time("--hold <time>", "per count; the last third is measured (default: until settled)", 3, 86400))
    .addOption(time("--objective <time>", "a reply that takes longer is late", 0.001, 3600).default(OBJECTIVE, "2s"))
    .addOption(time("--window <time>", "the controller's window (default: 2s locally, 20s for a cluster)", 1, 3600))
    .option("--json", "print the result as one JSON document")
    .optionsGroup("On this machine:")
    .addOption(
      new Option("--decision <mode>", "how the gatherer gets its advice; inline by default").choices([
        ...DECISION_MODES,
        "both",
      ]),
    )
    .addOption(time("--message-cost <time>", "spent waiting, per message (default: 50ms)", 0, 60))
    .option("--replicas <min:max>", "the gatherer's range (default: 1:8)", replicaRange(MAX_LOCAL_REPLICAS))
    .optionsGroup("Against a cluster:");
  const broker = withBrokerFlags(command).options.find(({ long }) => long === "--broker");
  if (broker) broker.description += "; or embedded (the default) or mosquitto, for a local run";
  return command
    .setOptionValueWithSource("broker", "embedded", "default")
    .option("--metrics <url>", "the application's metrics page")
    .option("--status <url>", "the running daemon's status")
    .option("--gateway-metrics <url>", "the gateway's or provider's metrics page, which shows the decision mode");
}

export interface Plan {
  readonly where: string;
  readonly window: number;
  readonly sweeps: readonly ((options: SweepOptions) => Promise<void>)[];
}

const WINDOWS = { local: 2, cluster: 20 };

const isLocalBroker = (name: string): name is keyof typeof BROKERS => Object.hasOwn(BROKERS, name);

function refuse(given: Readonly<Record<string, unknown>>, why: string): void {
  const flag = Object.keys(given).find((name) => given[name] !== undefined);
  if (flag) throw new InputError(`${flag} ${why}`);
}

function localPlan(flags: Flags, broker: keyof typeof BROKERS): Plan {
  const { metrics, status, gatewayMetrics, user, passwordFile } = flags;
  refuse(
    { "--metrics": metrics, "--status": status, "--gateway-metrics": gatewayMetrics },
    "is for a cluster; give its broker too, as --broker mqtt://HOST:PORT",
  );
  refuse({ "--user": user, "--password-file": passwordFile }, "is for a cluster's broker; a local one has no login");
  const { decision: wanted = "inline", messageCost = MESSAGE_COST, replicas = REPLICAS } = flags;
  const range = replicas.min < replicas.max ? `${replicas.min} to ` : "";
  return {
    where: `on this machine, with ${range}${countOf(replicas.max, "replica")} and ${formatDuration(messageCost)} a message`,
    window: flags.window ?? WINDOWS.local,
    sweeps: (wanted === "both" ? DECISION_MODES : [wanted]).map((decision) => async (options) => {
      const log = await createLogger("warn");
      await sweepLocally({ broker, decision, messageCost, replicas, log, signal: options.signal }, options);
    }),
  };
}

function requiredUrl(flag: string, text: string | undefined): string {
  if (text === undefined) throw new InputError(`against a cluster, ${flag} URL is needed too; see --help`);
  return urlIn(flag, text);
}

function clusterPlan(flags: Flags): Plan {
  if (!flags.broker.includes(":")) throw new InputError("--broker must be embedded, mosquitto or mqtt://HOST:PORT");
  const broker = brokerOf(flags);
  refuse(
    { "--decision": flags.decision },
    "is for local runs, since a cluster is left as it is; deploy the gatherer with DECISION_MODE=inline or gateway, and give --gateway-metrics to record the mode that runs",
  );
  refuse(
    { "--message-cost": flags.messageCost, "--replicas": flags.replicas },
    "is for local runs; on a cluster the stack sets the cost, and the daemon's config the replicas",
  );
  const metrics = requiredUrl("--metrics", flags.metrics);
  const status = requiredUrl("--status", flags.status).replace(/(\/status)?\/*$/, "/status");
  const gatewayMetrics =
    flags.gatewayMetrics === undefined ? null : requiredUrl("--gateway-metrics", flags.gatewayMetrics);
  return {
    where: `at ${broker.url}${gatewayMetrics ? "" : " (the decision mode is unknown without --gateway-metrics)"}`,
    window: flags.window ?? WINDOWS.cluster,
    sweeps: [(options) => sweep({ broker, metrics, status, gatewayMetrics }, options)],
  };
}

function planOf(flags: Flags): Plan {
  return isLocalBroker(flags.broker) ? localPlan(flags, flags.broker) : clusterPlan(flags);
}

/** Adds to `steps` as they come, so that the caller has them however this ends. */
function measure({ sweeps, window }: Plan, flags: Flags, steps: Step[], output: OutputFiles): Promise<void> {
  const { vehicles: counts, hold = null, objective } = flags;
  const signal = stopSignal();
  return withProgressBar(async (onProgress) => {
    async function onStep(step: Step): Promise<void> {
      steps.push(step);
      // In case we are killed. A fault in writing is reported at the end, when all is written again.
      await output.save(csvFiles(steps)).catch(() => {});
      liveLine.keep(stepLine(step));
      onProgress(steps.length / (counts.length * sweeps.length));
    }
    try {
      for (const one of sweeps)
        if (!signal.aborted) await one({ counts, hold, window, objective, log: liveLog, signal, onStep });
    } catch (error) {
      // Ctrl-C cuts short whatever was being started or read.
      if (!(signal.aborted && error instanceof Failure)) throw error;
    }
  });
}

async function run(flags: Flags): Promise<void> {
  const { vehicles, hold, objective, out } = flags;
  const plan = planOf(flags);
  const filesOf = (steps: readonly Step[]) => ({ ...csvFiles(steps), ...plotFiles(steps, objective) });
  const output = await OutputFiles.open(
    { command: "experiment", flag: "--out", directory: out },
    Object.keys(filesOf([])),
  );
  const planned = vehicles.length * plan.sweeps.length;
  const held = hold === undefined ? "until the scaler settles" : `for ${formatDuration(hold)}`;
  note(`${countOf(planned, "step")} ${plan.where}, each held ${held}.`);

  const steps: Step[] = [];
  try {
    await measure(plan, flags, steps, output);
  } finally {
    if (steps.length > 0) await output.write(filesOf(steps));
  }
  const complete = steps.length === planned;
  if (!complete) note(`Stopped after ${steps.length} of ${countOf(planned, "step")}.`);
  if (flags.json) {
    printJson({ objective, window: plan.window, complete, verdicts: byMode(steps).map(verdictOf), steps });
  } else if (steps.length > 0) {
    printTables([tableOf(steps), conclusionOf(steps, objective).map((line) => [line])]);
  }
}

export function define(command: Command): void {
  addExperimentOptions(command)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale experiment --decision both --out results",
        "fuzzyscale cluster open   # in another terminal, for --status on the stack",
        "fuzzyscale experiment --vehicles 10:100:10 --out results \\",
        "  --broker mqtt://manager.local:1883 --user fleet --password-file fleet-password \\",
        "  --metrics http://manager.local:8080/function/metrics/appmetrics --status http://127.0.0.1:9470",
      ),
    )
    .action(run);
}
