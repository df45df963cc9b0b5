// A cluster's report as tables and sentences.
import { toCsv } from "../../../util/csv.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { ClusterReport } from "../cluster/report.ts";
import type { Premises } from "../report.ts";
import { madeUpCaveat } from "./made-up.ts";
import { SCORES, SERIES, worstHourText } from "./tables.ts";
import { setting } from "./words.ts";

/** What was replayed, as labels and values: the cluster, then each target. */
export function settings(
  { cluster, targets }: ClusterReport,
  describe = (target: Premises) => setting(target, null),
): [string, string][][] {
  const failures = cluster.failures.map(({ node, from, to }): [string, string] => [
    "Failure",
    `node ${node} after ${formatDuration(from)}, for ${formatDuration(to - from)}`,
  ]);
  return [
    [["Cluster", `${countOf(cluster.replicas, "replica")} on ${countOf(cluster.nodes, "node")}`], ...failures],
    ...targets.map((target): [string, string][] => [
      ["Target", `${target.name}, under ${target.policy}, priority ${formatNumber(target.priority)}`],
      ...describe(target),
    ]),
  ];
}

/** The first row is the heading. */
export function scoreTable({ arrangements }: ClusterReport): string[][] {
  const rows = arrangements.flatMap(({ arrangement, targets, followers, weightedLate }) => {
    const hours = [...targets, ...followers].reduce((sum, { replicaHours }) => sum + replicaHours, 0);
    return [
      ...targets.map((row) => [
        ...[arrangement, row.name, row.holds ? "yes" : "no"],
        ...[formatShare(row.lateShare), worstHourText(row)],
        ...[row.weightedLate, row.replicaHours, row.changesPerHour].map(formatNumber),
      ]),
      ...followers.map(({ name, replicaHours }) => [arrangement, name, "", "", "", "", formatNumber(replicaHours), ""]),
      [arrangement, "(all)", "", "", "", formatNumber(weightedLate), formatNumber(hours), ""],
    ];
  });
  return [
    ["arrangement", "target", "holds", "late", "worst hour", "weighted late", "replica-hours", "changes/h"],
    ...rows,
  ];
}

/** The same within 80 columns: a table for each arrangement, without the changes. */
export function briefScoreTables(report: ClusterReport): string[][][] {
  const [heading = [], ...rows] = scoreTable(report);
  return report.arrangements.map(({ arrangement }) => [
    [arrangement, ...heading.slice(2, -1)],
    ...rows.filter(([name]) => name === arrangement).map((row) => row.slice(1, -1)),
  ]);
}

export const LEGEND = "late: requests slower than the objective; weighted late: their number × priority";

export function verdicts({ targets, arrangements: [shared, firstCome] }: ClusterReport): string[] {
  if (!shared || !firstCome) return [];
  const missing = shared.targets.filter(({ holds }) => !holds).map(({ name }) => name);
  return [
    `Weighted by priority, ${formatNumber(shared.weightedLate)} requests are late when the cluster is shared, and ${formatNumber(firstCome.weightedLate)} under first come, first served.`,
    missing.length === 0
      ? "Shared, every target holds its objective."
      : `Shared, the objective is missed by ${missing.join(", ")}. Try more nodes; to see if a target can hold it at all, replay it alone with --target.`,
    ...madeUpCaveat(targets.map(({ assumed }) => assumed)),
  ];
}

export function scoresCsv({ arrangements }: ClusterReport): string {
  const columns = ["priority", "holds", "late", "weightedLate", ...SCORES] as const;
  const rows = arrangements.flatMap(({ arrangement, targets, followers }) => [
    ...targets.map((row) => [arrangement, row.name, ...columns.map((key) => row[key])]),
    ...followers.map((row) => [
      arrangement,
      row.name,
      ...columns.map((key) => (key === "replicaHours" ? row[key] : null)),
    ]),
  ]);
  return toCsv([["arrangement", "target", ...columns], ...rows]);
}

/** Each target's times are those of its own trace. */
export function seriesCsv(report: ClusterReport): string {
  const rows = report.arrangements.flatMap(({ arrangement, targets }) =>
    targets.flatMap(({ name, series }, index) => {
      const start = report.targets[index]?.load.start ?? 0;
      return series.rate.map((_, i) => [
        arrangement,
        name,
        start + i * series.step,
        ...SERIES.map((key) => series[key][i]),
      ]);
    }),
  );
  return toCsv([["arrangement", "target", "time", ...SERIES], ...rows]);
}

/** The `--json` document. */
export function documentOf(report: ClusterReport): object {
  const arrangements = report.arrangements.map((one) => ({
    ...one,
    targets: one.targets.map(({ series: _, ...row }) => row),
  }));
  return { ...report, arrangements };
}
