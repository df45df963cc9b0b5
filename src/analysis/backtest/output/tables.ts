// A report as rows of text, for a person to read.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { BASELINE } from "../policies.ts";
import type { ClusterReport, PolicyReport, Report } from "../report.ts";
import type { Score } from "../scorecard.ts";

function settingsText({ settings }: PolicyReport): string {
  return Object.entries(settings)
    .map(([key, value]) => `${key.split(".").at(-1)} ${formatNumber(value)}`)
    .join(", ");
}

/** The score discounts an hour with few requests, which can put it below the whole run's share. The true one never is. */
export function worstHourText({ worstHour, lateShare }: Score): string {
  return worstHour < lateShare ? `≥ ${formatShare(lateShare)}` : formatShare(worstHour);
}

function remedyText({ holds, leastMinimum: least }: PolicyReport): string {
  if (holds) return "";
  return least ? `min ${least.replicas}, at cost ${formatNumber(least.replicaHours)}` : "none found";
}

const outcomeCells = (row: PolicyReport): string[] => [
  row.policy,
  row.holds ? "yes" : "no",
  formatShare(row.lateShare),
  worstHourText(row),
];

/** The first row is the heading. */
export function scoreTable({ shown }: Report): string[][] {
  return [
    ["policy", "holds", "late", "worst hour", "windows over", "cost", "changes/h", "settings", "holds with"],
    ...shown.map((row) => [
      ...outcomeCells(row),
      formatShare(row.windowsOver),
      ...[row.replicaHours, row.changesPerHour].map(formatNumber),
      `${settingsText(row)}${row.tuned ? " (tuned)" : ""}`,
      remedyText(row),
    ]),
  ];
}

/** The same within 80 columns. */
export function briefScoreTable({ shown }: Report): string[][] {
  const holdsWith = (row: PolicyReport): string => {
    if (row.holds && row.policy === BASELINE) return countOf(row.peakReplicas, "replica");
    return row.tuned ? settingsText(row) : remedyText(row);
  };
  return [
    ["policy", "holds", "late", "worst hour", "cost", "holds with"],
    ...shown.map((row) => [...outcomeCells(row), formatNumber(row.replicaHours), holdsWith(row)]),
  ];
}

/** Why requests were late. Empty if all of them were merely slow. */
function causesOf(rows: readonly (readonly [name: string, score: Score])[]): string[][] {
  if (rows.every(([, { refusedShare, failedShare }]) => refusedShare + failedShare === 0)) return [];
  return [
    ["why late", "refused", "failed", "slow"],
    ...rows.map(([name, score]) => [
      name,
      ...[score.refusedShare, score.failedShare, score.slowShare].map(formatShare),
    ]),
  ];
}

/** Empty without a queue. */
function queuesOf(rows: readonly (readonly [name: string, score: Score])[]): string[][] {
  const queued = rows.flatMap(([name, { queue }]) =>
    queue ? [[name, String(queue.peakBacklog), queue.meanWait === null ? "-" : formatDuration(queue.meanWait)]] : [],
  );
  return queued.length > 0 ? [["queue", "peak backlog", "mean wait"], ...queued] : [];
}

export function detailTables({ shown }: Report): string[][][] {
  const rows = shown.map((row) => [row.policy, row] as const);
  return [causesOf(rows), queuesOf(rows)];
}

export function clusterDetailTables({ arrangements }: ClusterReport): string[][][] {
  const rows = arrangements.flatMap(({ arrangement, targets }) =>
    targets.map((row) => [`${arrangement}: ${row.name}`, row] as const),
  );
  return [causesOf(rows), queuesOf(rows)];
}

export const LEGEND = "late: refused, failed or too slow; cost: replica-hours; min: replicas.min";

/** Empty if no number of replicas holds the objective, since there is then no demand to follow. */
export function elasticityTable({ shown }: Report): string[][] {
  const rows = shown.flatMap(({ policy, elasticity: of }) => {
    if (!of) return [];
    const shares = [of.underAccuracy, of.overAccuracy, of.underTimeshare, of.overTimeshare, of.instability];
    return [[policy, ...shares.map(formatShare), formatNumber(of.jitter), of.speedup ? formatNumber(of.speedup) : "-"]];
  });
  const heading = ["elasticity", "missing", "spare", "time under", "time over", "instability", "jitter/h", "speed-up"];
  return rows.length > 0 ? [heading, ...rows] : [];
}

/** The first row is the heading. */
export function clusterTable({ arrangements }: ClusterReport): string[][] {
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
export function briefClusterTables(report: ClusterReport): string[][][] {
  const [heading = [], ...rows] = clusterTable(report);
  return report.arrangements.map(({ arrangement }) => [
    [arrangement, ...heading.slice(2, -1)],
    ...rows.filter(([name]) => name === arrangement).map((row) => row.slice(1, -1)),
  ]);
}

export const CLUSTER_LEGEND = "late: refused, failed or too slow; weighted late: their number × priority";
