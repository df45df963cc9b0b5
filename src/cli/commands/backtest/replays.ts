// The two kinds of backtest, each run to the same kind of output.
import { basename } from "node:path";
import { scenarioOf, withRoomForPeak } from "../../../analysis/backtest/assumptions.ts";
import { backtest } from "../../../analysis/backtest/backtest.ts";
import { clusterOf } from "../../../analysis/backtest/cluster/assumptions.ts";
import { backtestCluster } from "../../../analysis/backtest/cluster/job.ts";
import { clusterReportOf } from "../../../analysis/backtest/cluster/report.ts";
import { CONTENDER_NAMES, contenderNamed, nameOf } from "../../../analysis/backtest/contenders.ts";
import { courseOf } from "../../../analysis/backtest/demand.ts";
import { namesIn, statedFor, USUAL_REPLICAS_PER_NODE } from "../../../analysis/backtest/flags.ts";
import { clusterPage } from "../../../analysis/backtest/output/cluster-page.ts";
import * as cluster from "../../../analysis/backtest/output/cluster-tables.ts";
import { madeUpWarning } from "../../../analysis/backtest/output/made-up.ts";
import { pageOf } from "../../../analysis/backtest/output/page.ts";
import { briefScoreTable, documentOf, LEGEND, scoresCsv, seriesCsv } from "../../../analysis/backtest/output/tables.ts";
import { verdicts } from "../../../analysis/backtest/output/verdicts.ts";
import { briefSetting, whoIsWho } from "../../../analysis/backtest/output/words.ts";
import { reportOf } from "../../../analysis/backtest/report.ts";
import { configuredBy, loadFor } from "../../../analysis/backtest/source.ts";
import { InputError } from "../../../util/errors.ts";
import { type Block, remark } from "../../../util/terminal.ts";
import { prepareDirectory } from "../../output.ts";
import { withProgressBar } from "../../progress.ts";
import type { Options } from "./options.ts";
import { metricsLeftOut } from "./slips.ts";

export interface Output {
  /** The verdict comes last, where it stays on the screen. */
  readonly blocks: readonly Block[];
  readonly document: object;
  readonly csv: string;
  readonly files: () => Record<string, string>;
}

export async function ofOneTarget(options: Options): Promise<Output> {
  const { config, out, workers, replicasPerNode, tune = false, policy = CONTENDER_NAMES } = options;
  if (options.target !== undefined && config === undefined)
    throw new InputError("--target names a target of a --config, and none is given");
  if (options.fail) throw new InputError("--fail loses a node of a cluster; give its size with --nodes");
  if (namesIn(options).length > 0)
    throw new InputError("NAME=VALUE is for the targets of a cluster; give its size with --nodes");
  const trace = options.trace?.at(-1);
  const configured = config === undefined ? null : configuredBy(config, options.target);
  const parts = await loadFor({ ...options, trace }, configured, Date.now() / 1000, remark);
  const { scenario, assumed: guessed } = scenarioOf(parts, statedFor(options, null), configured);
  const names = policy.map((name) => nameOf(contenderNamed(name, scenario.target, scenario.plant)));
  for (const text of [...madeUpWarning(guessed), ...metricsLeftOut(policy, names)]) remark(text);
  const { course, assumed } = withRoomForPeak(courseOf(scenario), guessed);
  const contenders = [...new Set(names)].map((name) => contenderNamed(name, course.target, course.plant));
  if (out !== undefined) await prepareDirectory(out);

  const result = await withProgressBar((onProgress) => backtest(course, contenders, { tune, workers, onProgress }));
  const source = trace === undefined ? scenario.target.name : basename(trace);
  const report = reportOf(result, {
    source,
    assumed,
    tune,
    replicasPerNode: replicasPerNode ?? USUAL_REPLICAS_PER_NODE,
  });
  const csv = scoresCsv(report);
  return {
    blocks: [
      { labels: briefSetting(report) },
      { table: briefScoreTable(report) },
      { prose: [LEGEND, whoIsWho(report)] },
      { prose: verdicts(report) },
    ],
    document: documentOf(report),
    csv,
    files: () => ({ "report.html": pageOf(report), "policies.csv": csv, "series.csv": seriesCsv(report) }),
  };
}

export async function ofCluster(options: Options, nodes: number): Promise<Output> {
  const { config, out, workers } = options;
  if (config === undefined) throw new InputError("--nodes replays the targets of a --config, and none is given");
  const { scenario, premises } = await clusterOf({ ...options, config, nodes }, Date.now() / 1000, remark);
  for (const [index, { target }] of scenario.courses.entries())
    for (const text of madeUpWarning(premises[index]?.assumed ?? {}, `For ${target.name}, this run`)) remark(text);
  if (out !== undefined) await prepareDirectory(out);
  const results = await withProgressBar((onProgress) => backtestCluster(scenario, { workers, onProgress }));
  const report = clusterReportOf(scenario, premises, results);
  const csv = cluster.scoresCsv(report);
  return {
    blocks: [
      ...cluster.settings(report, briefSetting).map((labels) => ({ labels })),
      ...cluster.briefScoreTables(report).map((table) => ({ table })),
      { prose: [cluster.LEGEND] },
      { prose: cluster.verdicts(report) },
    ],
    document: cluster.documentOf(report),
    csv,
    files: () => ({ "report.html": clusterPage(report), "targets.csv": csv, "series.csv": cluster.seriesCsv(report) }),
  };
}
