import type { Command } from "commander";
import { type BacktestOptions, backtest, clusterBacktest } from "../../analysis/backtest/backtest.ts";
import { USUAL_REPLICAS_PER_NODE } from "../../analysis/backtest/cluster-size.ts";
import { clusterAnswer, clusterVerdicts } from "../../analysis/backtest/output/cluster-verdicts.ts";
import {
  assumptionWarnings,
  briefInputRows,
  clusterInputRows,
  policyLegend,
} from "../../analysis/backtest/output/inputs.ts";
import { clusterPage, pageOf } from "../../analysis/backtest/output/page.ts";
import {
  clusterDocument,
  clusterScoresCsv,
  clusterSeriesCsv,
  documentOf,
  scoresCsv,
  seriesCsv,
} from "../../analysis/backtest/output/records.ts";
import {
  briefClusterTables,
  briefScoreTable,
  clusterDetailTables,
  clusterLegend,
  detailTables,
  LEGEND,
} from "../../analysis/backtest/output/tables.ts";
import { verdicts } from "../../analysis/backtest/output/verdicts.ts";
import { nameOf, POLICY_CHOICES, underPolicy } from "../../analysis/backtest/policies.ts";
import { type ClusterReport, clusterReportOf, type Report, reportOf } from "../../analysis/backtest/report.ts";
import { isBusy, type Scenario, scenarioOf } from "../../analysis/backtest/scenario.ts";
import { InputError } from "../../util/errors.ts";
import { type Block, remark, textOf, widthOf } from "../../util/terminal.ts";
import { examples, printJson } from "../output.ts";
import { openOut } from "../output-files.ts";
import { withProgressBar } from "../progress.ts";
import { statusOf } from "./backtest/daemon.ts";
import { addBacktestOptions, metricsLeftOut, type Options, warnOfTypos } from "./backtest/options.ts";

interface Output {
  /** The verdict comes last, where it stays on the screen. */
  readonly blocks: readonly Block[];
  readonly document: object;
  readonly csv: string;
  readonly page: () => string;
  readonly series: () => string;
}

const tablesOf = (...tables: string[][][]): Block[] => tables.flatMap((table) => (table.length > 0 ? { table } : []));

function policiesOutput(report: Report): Output {
  return {
    blocks: [
      { labels: briefInputRows(report) },
      ...tablesOf(briefScoreTable(report), ...detailTables(report)),
      { prose: [LEGEND, policyLegend(report)] },
      { prose: verdicts(report) },
    ],
    document: documentOf(report),
    csv: scoresCsv(report),
    page: () => pageOf(report),
    series: () => seriesCsv(report),
  };
}

function clusterOutput(report: ClusterReport): Output {
  return {
    blocks: [
      { prose: [clusterAnswer(report)] },
      ...clusterInputRows(report, briefInputRows).map((labels) => ({ labels })),
      ...tablesOf(...briefClusterTables(report), ...clusterDetailTables(report)),
      { prose: [clusterLegend(report)] },
      { prose: clusterVerdicts(report) },
    ],
    document: clusterDocument(report),
    csv: clusterScoresCsv(report),
    page: () => clusterPage(report),
    series: () => clusterSeriesCsv(report),
  };
}

async function outputOf(scenario: Scenario, how: BacktestOptions, replicasPerNode: number): Promise<Output> {
  const { cluster } = scenario;
  return cluster
    ? clusterOutput(clusterReportOf(await clusterBacktest(scenario, cluster, how)))
    : policiesOutput(reportOf(await backtest(scenario, how), { tune: how.tune, replicasPerNode }));
}

async function run(options: Options): Promise<void> {
  const { out, workers, tune = false, policy: asked = POLICY_CHOICES, url } = options;
  const { replicasPerNode = USUAL_REPLICAS_PER_NODE } = options;
  if (url !== undefined && options.config === undefined)
    throw new InputError("--url asks a daemon about the targets of a --config, and none is given");
  const scenario = await scenarioOf(options, Date.now() / 1000, remark, (listen) => statusOf(url, listen));
  const [first] = scenario.targets;
  const policies = [...new Set(asked.map((name) => nameOf(underPolicy(name, first.target, first.service))))];
  const warnings = scenario.targets
    .filter(isBusy)
    .flatMap(({ assumed, target }) => assumptionWarnings(assumed, scenario.cluster ? target.name : undefined));
  for (const text of [...warnings, ...metricsLeftOut(asked, policies)]) remark(text);
  const scores = scenario.cluster ? "targets.csv" : "policies.csv";
  const files = await openOut("backtest", out, ["report.html", scores, "series.csv"]);

  const output = await withProgressBar((onProgress) =>
    outputOf(scenario, { policies, tune, workers, onProgress }, replicasPerNode),
  );
  await files?.write({ "report.html": output.page(), [scores]: output.csv, "series.csv": output.series() });
  if (options.json) printJson(output.document);
  else if (options.csv) process.stdout.write(output.csv);
  else {
    process.stdout.write(textOf(output.blocks, widthOf(process.stdout)));
    if (out === undefined) remark("For charts and more figures, add --out DIRECTORY.");
  }
}

export function define(command: Command): void {
  // This hook comes first, so that the checks of the flags find the file under --trace.
  command.argument("[trace]", "a CSV or JSON file of past load; short for --trace").hook("preAction", ({ args }) => {
    if (args.length > 0) command.setOptionValue("trace", [...(command.opts<Options>().trace ?? []), ...args]);
  });
  addBacktestOptions(command)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale backtest requests.csv",
        "fuzzyscale backtest requests.csv --service-time 250ms --objective 2s --replicas 1:20 --tune --out report",
        "fuzzyscale backtest --config fuzzyscale.yml --from 7d --scale 2",
        "fuzzyscale backtest --config fuzzyscale.yml --nodes 4 --scale 1.5",
        "fuzzyscale backtest --config fuzzyscale.yml --nodes 4 --trace web=web.csv --trace api=api.csv --fail 2@6h+30m",
      ),
    )
    .action(() => run(command.opts<Options>()));
  warnOfTypos(command);
}
