import { countOf, formatDuration } from "../../../util/format.ts";
import type { ArrangementReport, ClusterReport } from "../cluster/report.ts";
import { scoreTable, settings, verdicts } from "./cluster-tables.ts";
import { definitions, htmlPage, plotter, runningTotals, table, tag } from "./html.ts";

function weightedLateSoFar({ targets }: ArrangementReport): number[] {
  const points = targets[0]?.series.late ?? [];
  return runningTotals(
    points.map((_, i) => targets.reduce((sum, { priority, series }) => sum + priority * (series.late[i] ?? 0), 0)),
  );
}

function charts({ cluster, arrangements }: ClusterReport): string[] {
  const targets = arrangements[0]?.targets ?? [];
  const step = targets[0]?.series.step ?? cluster.duration;
  const { line, chart } = plotter(cluster.duration, step);
  return [
    tag("h2", "Over time"),
    `<p>${tag("small", `Each point is the mean of ${formatDuration(step)}.`)}</p>`,
    chart(
      "Load",
      { label: "requests a second", reach: 0 },
      targets.map(({ name, series }) => line(name, series.rate)),
    ),
    chart(
      "Late requests so far",
      { label: "weighted by priority", reach: 0 },
      arrangements.map((one) => line(one.arrangement, weightedLateSoFar(one))),
    ),
    ...arrangements.map((one) =>
      chart(
        `Replicas: ${one.arrangement}`,
        { label: "replicas", reach: 0 },
        one.targets.map(({ name, series }) => line(name, series.replicas)),
      ),
    ),
  ];
}

export function clusterPage(report: ClusterReport): string {
  const rows = scoreTable(report);
  const holds = rows[0]?.indexOf("holds") ?? 0;
  return htmlPage(
    `Backtest of ${countOf(report.targets.length, "target")} on ${countOf(report.cluster.nodes, "node")}`,
    [
      table(rows, (row) => rows[row + 1]?.[holds] === "no"),
      ...verdicts(report).map((verdict) => tag("p", verdict)),
      ...charts(report),
      tag("h2", "What was replayed"),
      ...settings(report).map(definitions),
    ],
  );
}
