import { type Command, InvalidArgumentError, Option } from "commander";
import { DateTime } from "luxon";
import { USUAL_REPLICAS_PER_NODE } from "../../../analysis/backtest/cluster-size.ts";
import type { Moment } from "../../../analysis/backtest/load.ts";
import { POLICY_CHOICES } from "../../../analysis/backtest/policies.ts";
import type { Flags, PerTarget } from "../../../analysis/backtest/scenario.ts";
import type { Outage } from "../../../analysis/backtest/scheduler.ts";
import { WHEN_FULL } from "../../../analysis/backtest/target-scenario.ts";
import { MAX_REPLICAS } from "../../../config/targets.ts";
import { ROUTINGS } from "../../../core/settings.ts";
import { remark } from "../../../util/terminal.ts";
import { parseDuration } from "../../../util/time.ts";
import {
  addTraceOptions,
  durationWithin,
  nameList,
  numberWhere,
  positiveNumber,
  repeated,
  replicaRange,
  wholeNumber,
} from "../../options.ts";

function moment(text: string): Moment {
  const back = text === "start" ? Infinity : /[a-z]$/.test(text) ? parseDuration(text) : null;
  if (back !== null) return { back };
  const [, day, clock = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:]+))?(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  const date = DateTime.fromISO(`${day}T${clock}${zone}`);
  if (date.isValid) return { at: date.toSeconds() };
  throw new InvalidArgumentError(
    "Expected a time such as 2026-01-31T08:00Z, a time before the end such as 2d, or start.",
  );
}

/** `--fail 2@6h+30m` loses node 2 six hours into the run, for half an hour. */
function outages(text: string, earlier: readonly Outage[] = []): Outage[] {
  const [, node = "0", at = "", length] = /^(\d+)@([^+]+)(?:\+(.+))?$/.exec(text) ?? [];
  const [from, seconds] = [parseDuration(at), length === undefined ? Infinity : parseDuration(length)];
  if (Number(node) >= 1 && from !== null && seconds)
    return [...earlier, { node: Number(node), from, to: from + seconds }];
  throw new InvalidArgumentError("Expected NODE@TIME or NODE@TIME+LENGTH, such as 2@6h+30m. The first node is 1.");
}

/** A flag that may be given for each target of a cluster, as NAME=VALUE. */
function perTarget(parse: (text: string) => number): (text: string, earlier?: PerTarget<number>) => PerTarget<number> {
  return (text, earlier = new Map()) => {
    const at = text.lastIndexOf("=");
    return new Map(earlier).set(at < 0 ? null : text.slice(0, at), parse(text.slice(at + 1)));
  };
}

export interface Options extends Flags {
  readonly url?: string;
  readonly policy?: readonly string[];
  readonly tune?: boolean;
  readonly workers?: number;
  readonly out?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
}

const DAY = 86400;
const MAX_NODES = 1000;

export function addBacktestOptions(command: Command): Command {
  const share = numberWhere((value) => value > 0 && value < 1, "a share between 0 and 1, such as 0.99");
  const failures = numberWhere((value) => value >= 0 && value < 1, "a share from 0 to below 1, such as 0.003");
  const spread = numberWhere((value) => value >= 0 && value <= 10, "a number from 0 to 10");
  command
    .optionsGroup("The load:")
    .option("--trace <file>", "replay a trace (default: the load that the config's monitor holds)", repeated)
    .option(
      "--from <time>",
      "score from here: a date, 2d before the end, or start (default: the last half, up to 7d)",
      moment,
    )
    .option("--to <time>", "score up to here (default: the end)", moment)
    .option("--history <time>", "the earlier load that the policies know (default: 90d)", durationWithin(0, 3660 * DAY))
    .option("--scale <factor>", "multiply the load", perTarget(positiveNumber))
    .addOption(
      new Option("--peak <rate>", "scale the load to this peak, in requests a second")
        .argParser(perTarget(positiveNumber))
        .conflicts("scale"),
    )
    .optionsGroup("The target (a flag overrides the config):")
    .option("--config <file>", "take the target's settings from a config, and what its daemon has learned")
    .option(
      "--url <url>",
      "ask this running daemon what it has learned (default: the config's api.listen, if it states one)",
    )
    .option("--target <name>", "the config's target (default: the first)")
    .option("--objective <time>", "a request that takes longer is late", durationWithin(0.001, DAY))
    .option("--attainment <share>", "the share of requests that must be in time (default: 0.99)", share)
    .option("--replicas <min:max>", "the range", replicaRange(MAX_REPLICAS))
    .option(
      "--service-time <time>",
      "the mean time that a request takes without waiting",
      perTarget(durationWithin(0.0001, DAY)),
    )
    .option("--spread <ratio>", "its deviation divided by its mean (default: 1, exponential)", perTarget(spread))
    .option(
      "--startup <time>",
      "from asking for a replica until it serves (default: 10s)",
      perTarget(durationWithin(0, DAY)),
    )
    .addOption(
      new Option("--routing <name>", "how requests reach the replicas (default: round-robin)").choices(ROUTINGS),
    )
    .addOption(
      new Option("--queue", "they wait in one durable queue, and never time out").conflicts(["routing", "whenFull"]),
    )
    .option("--concurrency <n>", "the requests that a replica serves at once (default: 1)", wholeNumber(1, 10_000))
    .addOption(
      new Option("--when-full <action>", "what a busy replica does with more (default: queue)").choices(WHEN_FULL),
    )
    .option("--wait <time>", "a further mean wait that does not keep a replica busy", perTarget(durationWithin(0, DAY)))
    .option("--failures <share>", "the share of requests that fail at once", perTarget(failures))
    .option(
      "--timeout <time>",
      "a request that has waited this long fails (default: 30s)",
      durationWithin(0.001, 7 * DAY),
    )
    .optionsGroup("What the controller sees (the peers always see exact figures):")
    .option("--interval <time>", "between decisions (default: 5s)", durationWithin(0.05, 3600))
    .option("--averaging <time>", "the time that each figure is a mean over", durationWithin(0, 3600))
    .option("--lag <time>", "the age of the figures", durationWithin(0, 3600))
    .option("--hide-service-time", "give no service time, as an OpenFaaS gateway does not")
    .optionsGroup("The run:")
    .option("--policy <names>", `any of ${POLICY_CHOICES.join(", ")} (default: all)`, nameList)
    .option("--tune", "give each peer the cheapest target and minimum that hold the objective")
    .option("--seed <n>", "the same seed gives the same result", wholeNumber(0), 1)
    .option("--workers <n>", "threads (default: one for each core)", wholeNumber(1, 256))
    .optionsGroup(
      "The cluster (--trace, --scale, --peak, --service-time, --spread, --startup, --wait and --failures then take NAME=VALUE):",
    )
    .addOption(
      new Option("--nodes <n>", "do so many nodes hold all of the config's targets, also with one node lost?")
        .argParser(wholeNumber(1, MAX_NODES))
        .conflicts(["target", "policy", "tune", "replicas"]),
    )
    .option("--replicas-per-node <n>", `what a node holds (default: ${USUAL_REPLICAS_PER_NODE})`, wholeNumber(1))
    .option("--fail <node@time+length>", "lose a node, as in 2@6h+30m; without a length, for good", outages)
    .optionsGroup("The output:")
    .option("--out <directory>", "write an HTML page with charts, and CSV files, there")
    .option("--json", "print one JSON document")
    .addOption(new Option("--csv", "print CSV").conflicts("json"));
  return addTraceOptions(command);
}

/** From so many seconds, a number without a unit was more likely meant as milliseconds. */
const IMPLAUSIBLE = { "service-time": 10, wait: 50, objective: 50, startup: 1000, timeout: 1000 } as const;

export function warnOfTypos(command: Command): void {
  for (const [flag, min] of Object.entries(IMPLAUSIBLE))
    command.on(`option:${flag}`, (text: string) => {
      const value = text.slice(text.lastIndexOf("=") + 1).trim();
      if (Number(value) >= min) remark(`--${flag} ${text} means ${value} seconds; did you mean ${value}ms?`);
    });
}

/** `hpa` alone is one of its metrics, and reads as if it were all of them. */
export function metricsLeftOut(asked: readonly string[], run: readonly string[]): string[] {
  return [...new Set(asked)].flatMap((name) => {
    const kin = POLICY_CHOICES.filter((one) => one.startsWith(`${name}:`));
    const [taken, left] = [kin.filter((one) => run.includes(one)), kin.filter((one) => !run.includes(one))];
    return left.length > 0
      ? `--policy runs only ${taken.join(", ")} of ${name}; for the rest, add ${left.join(",")}.`
      : [];
  });
}
