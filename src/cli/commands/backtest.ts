import { basename } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { scenarioOf } from "../../backtest/assumptions.ts";
import { backtest } from "../../backtest/backtest.ts";
import { clusterOf } from "../../backtest/cluster/assumptions.ts";
import { backtestCluster } from "../../backtest/cluster/job.ts";
import { clusterReportOf } from "../../backtest/cluster/report.ts";
import type { Outage } from "../../backtest/cluster/scenario.ts";
import { CONTENDER_NAMES, contenderNamed, nameOf } from "../../backtest/contenders.ts";
import { type Flags, namesIn, type PerTarget, statedFor, USUAL_REPLICAS_PER_NODE } from "../../backtest/flags.ts";
import { clusterPage } from "../../backtest/output/cluster-page.ts";
import * as cluster from "../../backtest/output/cluster-tables.ts";
import { pageOf } from "../../backtest/output/page.ts";
import { documentOf, elasticityTable, scoresCsv, scoreTable, seriesCsv } from "../../backtest/output/tables.ts";
import { setting, verdicts } from "../../backtest/output/words.ts";
import { reportOf } from "../../backtest/report.ts";
import { configuredBy, loadFor, type Moment } from "../../backtest/source.ts";
import { MOST_REPLICAS } from "../../config/targets.ts";
import { type ReplicaRange, ROUTINGS } from "../../control/settings.ts";
import { parseDuration } from "../../support/duration.ts";
import { InputError } from "../../support/errors.ts";
import { durationWithin, positiveNumber, wholeNumber } from "../options.ts";
import { prepareDirectory, writeFiles } from "../out-directory.ts";
import { printJson, printTable } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { addTraceOptions } from "../trace-options.ts";

interface Options extends Flags {
  readonly config?: string;
  readonly target?: string;
  readonly nodes?: number;
  readonly policy?: readonly string[];
  readonly tune?: boolean;
  readonly workers?: number;
  readonly out?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
}

const DAY = 86400;
const MOST_NODES = 1000;

const EXAMPLES = `
Examples:
  fuzzyscale backtest --trace load.csv
  fuzzyscale backtest --trace load.csv --service-time 250ms --objective 2s --replicas 1:20 --tune --out report
  fuzzyscale backtest --config fuzzyscale.yml --from 7d --service-time 80ms --scale 2
  fuzzyscale backtest --config fuzzyscale.yml --nodes 4 --trace web=web.csv --trace api=api.csv --fail 2@6h+30m`;

function moment(text: string): Moment {
  const back = text === "start" ? Infinity : /[a-z]$/.test(text) ? parseDuration(text) : null;
  if (back !== null) return { back };
  const [, day, clock = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:]+))?(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  const at = Date.parse(`${day}T${clock}${zone}`) / 1000;
  // Date.parse takes 30 February for a day in March.
  if (Number.isFinite(at) && new Date(`${day}`).toISOString().startsWith(`${day}`)) return { at };
  throw new InvalidArgumentError(
    "Expected a time such as 2026-01-31T08:00Z, a time before the end such as 2d, or start.",
  );
}

function replicaRange(text: string): ReplicaRange {
  const [min = 0, max = 0] = /^(\d+):(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (min >= 1 && min <= max && max <= MOST_REPLICAS) return { min, max };
  throw new InvalidArgumentError(`Expected MIN:MAX, from 1 to ${MOST_REPLICAS}.`);
}

function numberWhere(isValid: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    if (text.trim() !== "" && isValid(Number(text))) return Number(text);
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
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

interface Output {
  readonly tables: readonly (readonly string[][])[];
  readonly verdicts: readonly string[];
  readonly document: object;
  readonly csv: string;
  readonly files: () => Record<string, string>;
}

async function ofOneTarget(options: Options): Promise<Output> {
  const { config, out, workers, replicasPerNode, tune = false, policy = CONTENDER_NAMES } = options;
  if (options.target !== undefined && config === undefined)
    throw new InputError("--target names a target of a --config, and none is given");
  if (options.fail) throw new InputError("--fail loses a node of a cluster; give its size with --nodes");
  if (namesIn(options).length > 0)
    throw new InputError("NAME=VALUE is for the targets of a cluster; give its size with --nodes");
  const trace = options.trace?.at(-1);
  const configured = config === undefined ? null : configuredBy(config, options.target);
  const parts = await loadFor({ ...options, trace }, configured, Date.now() / 1000);
  const { scenario, assumed } = scenarioOf(parts, statedFor(options, null), configured);
  const named = policy.map((name) => contenderNamed(name, scenario.target, scenario.plant));
  const contenders = [...new Map(named.map((target) => [nameOf(target), target])).values()];
  if (out !== undefined) await prepareDirectory(out);

  const result = await withProgressBar((onProgress) => backtest(scenario, contenders, { tune, workers, onProgress }));
  const source = trace === undefined ? scenario.target.name : basename(trace);
  const report = reportOf(result, { source, assumed, replicasPerNode: replicasPerNode ?? USUAL_REPLICAS_PER_NODE });
  const csv = scoresCsv(report);
  return {
    tables: [setting(report), scoreTable(report), elasticityTable(report)],
    verdicts: verdicts(report),
    document: documentOf(report),
    csv,
    files: () => ({ "report.html": pageOf(report), "policies.csv": csv, "series.csv": seriesCsv(report) }),
  };
}

async function ofCluster(options: Options, nodes: number): Promise<Output> {
  const { config, out, workers } = options;
  if (config === undefined) throw new InputError("--nodes replays the targets of a --config, and none is given");
  const { scenario, premises } = await clusterOf({ ...options, config, nodes }, Date.now() / 1000);
  if (out !== undefined) await prepareDirectory(out);
  const results = await withProgressBar((onProgress) => backtestCluster(scenario, { workers, onProgress }));
  const report = clusterReportOf(scenario, premises, results);
  const csv = cluster.scoresCsv(report);
  return {
    tables: [...cluster.settings(report), cluster.scoreTable(report)],
    verdicts: cluster.verdicts(report),
    document: cluster.documentOf(report),
    csv,
    files: () => ({ "report.html": clusterPage(report), "targets.csv": csv, "series.csv": cluster.seriesCsv(report) }),
  };
}

function print(output: Output): void {
  for (const rows of output.tables.filter(({ length }) => length > 0)) {
    printTable(rows);
    process.stdout.write("\n");
  }
  process.stdout.write(`${output.verdicts.join("\n")}\n`);
}

async function run(options: Options): Promise<void> {
  const output = await (options.nodes === undefined ? ofOneTarget(options) : ofCluster(options, options.nodes));
  if (options.out !== undefined) await writeFiles(options.out, output.files());
  if (options.json) printJson(output.document);
  else if (options.csv) process.stdout.write(output.csv);
  else print(output);
}

export function define(command: Command): void {
  const share = numberWhere((value) => value > 0 && value < 1, "a share between 0 and 1, such as 0.99");
  const spread = numberWhere((value) => value >= 0 && value <= 10, "a number from 0 to 10");
  const names = (text: string, earlier: readonly string[] = []): string[] => [
    ...earlier,
    ...text.split(",").map((name) => name.trim()),
  ];
  command
    .optionsGroup("The load:")
    .option(
      "--trace <file>",
      "replay a trace (default: the load that the config's monitor holds)",
      (file, earlier: string[] = []) => [...earlier, file],
    )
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
    .optionsGroup("The target (a flag overrules the config):")
    .option("--config <file>", "take the objective, the range and the policies' settings from a config")
    .option("--target <name>", "the config's target (default: the first)")
    .option("--objective <time>", "a request that takes longer is late", durationWithin(0.001, DAY))
    .option("--attainment <share>", "the share of requests that must be in time (default: 0.99)", share)
    .option("--replicas <min:max>", "the range", replicaRange)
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
    .option("--concurrency <n>", "the requests that a replica serves at once (default: 1)", wholeNumber(1, 10_000))
    .option(
      "--timeout <time>",
      "a request that has waited this long fails (default: 30s)",
      durationWithin(0.001, 7 * DAY),
    )
    .optionsGroup("What the controller sees (peers keep their own pace and exact figures):")
    .option("--interval <time>", "between decisions (default: 5s)", durationWithin(0.05, 3600))
    .option("--averaging <time>", "the time that each figure is a mean over", durationWithin(0, 3600))
    .option("--lag <time>", "the age of the figures", durationWithin(0, 3600))
    .option("--hide-service-time", "give no service time, as an OpenFaaS gateway does not")
    .optionsGroup("The run:")
    .option("--policy <names>", `any of ${CONTENDER_NAMES.join(", ")} (default: all)`, names)
    .option("--tune", "give each peer the cheapest target and minimum that hold the objective")
    .option("--seed <n>", "the same seed gives the same result", wholeNumber(0), 1)
    .option("--workers <n>", "threads (default: one for each core)", wholeNumber(1, 256))
    .optionsGroup(
      "The cluster (--trace, --scale, --peak, --service-time, --spread and --startup then take NAME=VALUE):",
    )
    .addOption(
      new Option("--nodes <n>", "replay all of the config's targets together, on so many nodes")
        .argParser(wholeNumber(1, MOST_NODES))
        .conflicts(["target", "policy", "tune", "replicas"]),
    )
    .option("--replicas-per-node <n>", `what a node holds (default: ${USUAL_REPLICAS_PER_NODE})`, wholeNumber(1))
    .option("--fail <node@time+length>", "lose a node, as in 2@6h+30m; without a length, for good", outages)
    .optionsGroup("The output:")
    .option("--out <directory>", "write an HTML page with charts, and CSV files, there")
    .option("--json", "print one JSON document")
    .addOption(new Option("--csv", "print CSV").conflicts("json"));
  addTraceOptions(command).addHelpText("after", EXAMPLES).action(run);
}
