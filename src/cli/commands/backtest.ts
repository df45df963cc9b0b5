import { basename } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Stated, scenarioOf } from "../../backtest/assumptions.ts";
import { backtest } from "../../backtest/backtest.ts";
import { CONTENDER_NAMES, contenderNamed, nameOf } from "../../backtest/contenders.ts";
import { pageOf } from "../../backtest/output/page.ts";
import { documentOf, elasticityTable, scoresCsv, scoreTable, seriesCsv } from "../../backtest/output/tables.ts";
import { setting, verdicts } from "../../backtest/output/words.ts";
import { type Report, reportOf } from "../../backtest/report.ts";
import { type Configured, configuredBy, type Moment, monitoredLoad, split } from "../../backtest/source.ts";
import { MOST_REPLICAS } from "../../config/targets.ts";
import { type ReplicaRange, ROUTINGS } from "../../control/settings.ts";
import { parseDuration } from "../../support/duration.ts";
import { InputError } from "../../support/errors.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { durationWithin } from "../../traffic/experiment/flags.ts";
import { positiveNumber, wholeNumber } from "../options.ts";
import { prepareDirectory, writeFiles } from "../out-directory.ts";
import { printJson, printTable } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { addTraceOptions } from "../trace-options.ts";

interface Options extends Stated, TraceOptions {
  readonly trace?: string;
  readonly config?: string;
  readonly target?: string;
  readonly from?: Moment;
  readonly to?: Moment;
  readonly history?: number;
  readonly policy?: readonly string[];
  readonly tune?: boolean;
  readonly replicasPerNode: number;
  readonly workers?: number;
  readonly out?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
}

const DAY = 86400;
const USUAL_HISTORY = 90 * DAY;

const EXAMPLES = `
Examples:
  fuzzyscale backtest --trace load.csv
  fuzzyscale backtest --trace load.csv --service-time 250ms --objective 2s --replicas 1:20 --tune --out report
  fuzzyscale backtest --config fuzzyscale.yml --from 7d --service-time 80ms --scale 2`;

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

async function loadFor(options: Options, configured: Configured | null): Promise<ReturnType<typeof split>> {
  const { trace, from, to, history = configured?.config.calibration.history ?? USUAL_HISTORY } = options;
  const period = { from, to, history };
  if (trace !== undefined) return split(await readTrace(trace, options), period);
  if (!configured)
    throw new InputError("give --trace FILE, or --config FILE to replay the load that its monitor holds");
  const now = Date.now() / 1000;
  return split(await monitoredLoad(configured, period, now), period, now);
}

function print(report: Report): void {
  const tables = [setting(report), scoreTable(report), elasticityTable(report)];
  for (const rows of tables.filter(({ length }) => length > 0)) {
    printTable(rows);
    process.stdout.write("\n");
  }
  process.stdout.write(`${verdicts(report).join("\n")}\n`);
}

async function run(options: Options): Promise<void> {
  const { trace, config, out, workers, replicasPerNode, tune = false, policy = CONTENDER_NAMES } = options;
  if (options.target !== undefined && config === undefined)
    throw new InputError("--target names a target of a --config, and none is given");
  const configured = config === undefined ? null : configuredBy(config, options.target);
  const { scenario, assumed } = scenarioOf(await loadFor(options, configured), options, configured);
  const named = policy.map((name) => contenderNamed(name, scenario.target, scenario.plant));
  const contenders = [...new Map(named.map((target) => [nameOf(target), target])).values()];
  if (out !== undefined) await prepareDirectory(out);

  const result = await withProgressBar((onProgress) => backtest(scenario, contenders, { tune, workers, onProgress }));
  const source = trace === undefined ? scenario.target.name : basename(trace);
  const report = reportOf(result, { source, assumed, replicasPerNode });
  if (out !== undefined)
    await writeFiles(out, {
      "report.html": pageOf(report),
      "policies.csv": scoresCsv(report),
      "series.csv": seriesCsv(report),
    });
  if (options.json) printJson(documentOf(report));
  else if (options.csv) process.stdout.write(scoresCsv(report));
  else print(report);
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
    .option("--trace <file>", "replay a trace (default: the load that the config's monitor holds)")
    .option(
      "--from <time>",
      "score from here: a date, 2d before the end, or start (default: the last half, up to 7d)",
      moment,
    )
    .option("--to <time>", "score up to here (default: the end)", moment)
    .option("--history <time>", "the earlier load that the policies know (default: 90d)", durationWithin(0, 3660 * DAY))
    .option("--scale <factor>", "multiply the load", positiveNumber)
    .addOption(
      new Option("--peak <rate>", "scale the load to this peak, in requests a second")
        .argParser(positiveNumber)
        .conflicts("scale"),
    )
    .optionsGroup("The target (a flag overrules the config):")
    .option("--config <file>", "take the objective, the range and the policies' settings from a config")
    .option("--target <name>", "the config's target (default: the first)")
    .option("--objective <time>", "a request that takes longer is late", durationWithin(0.001, DAY))
    .option("--attainment <share>", "the share of requests that must be in time (default: 0.99)", share)
    .option("--replicas <min:max>", "the range", replicaRange)
    .option("--service-time <time>", "the mean time that a request takes without waiting", durationWithin(0.0001, DAY))
    .option("--spread <ratio>", "its deviation divided by its mean (default: 1, exponential)", spread)
    .option("--startup <time>", "from asking for a replica until it serves (default: 10s)", durationWithin(0, DAY))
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
    .optionsGroup("The output:")
    .option("--replicas-per-node <n>", "for the number of nodes", wholeNumber(1), 4)
    .option("--out <directory>", "write an HTML page with charts, and CSV files, there")
    .option("--json", "print one JSON document")
    .addOption(new Option("--csv", "print CSV").conflicts("json"));
  addTraceOptions(command).addHelpText("after", EXAMPLES).action(run);
}
