import { type Command, Option } from "commander";
import type { ReplicaRange } from "../../../core/settings.ts";
import { DECISION_MODES, type DecisionMode } from "../../../traffic/demo/local-cluster.ts";
import { OBJECTIVE } from "../../../traffic/demo/plan.ts";
import { type BrokerFlags, withBrokerFlags } from "../../broker-options.ts";
import { durationWithin, replicaRange } from "../../options.ts";
import { vehicleCounts } from "./vehicle-counts.ts";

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
const MOST_LOCAL_REPLICAS = 64;

export function addExperimentOptions(command: Command): Command {
  const time = (flags: string, description: string, least: number, most: number): Option =>
    new Option(flags, description).argParser(durationWithin(least, most));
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
    .option("--replicas <min:max>", "the gatherer's range (default: 1:8)", replicaRange(MOST_LOCAL_REPLICAS))
    .optionsGroup("Against a cluster:");
  const broker = withBrokerFlags(command).options.find(({ long }) => long === "--broker");
  if (broker) broker.description += "; or embedded (the default) or mosquitto, for a local run";
  return command
    .setOptionValueWithSource("broker", "embedded", "default")
    .option("--metrics <url>", "the application's metrics page")
    .option("--status <url>", "the running daemon's status")
    .option("--gateway-metrics <url>", "the gateway's or provider's metrics page, which shows the decision mode");
}
