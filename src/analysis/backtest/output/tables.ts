// A report as rows of text, for a person to read.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { BASELINE } from "../policies.ts";
import { type ArrangementReport, type ClusterReport, type PolicyReport, type Report, runsOf } from "../report.ts";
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

const outcomeCells = (name: string, { holds, lateShare }: Score): string[] => [
  name,
  holds ? "yes" : "no",
  formatShare(lateShare),
];

/** The first row is the heading. The first four columns are what a phone has room for. */
export function scoreTable({ shown }: Report): string[][] {
  return [
    ["policy", "holds", "late", "cost", "holds with", "worst hour", "windows over", "changes/h", "settings"],
    ...shown.map((row) => [
      ...outcomeCells(row.policy, row),
      formatNumber(row.replicaHours),
      remedyText(row),
      worstHourText(row),
      formatShare(row.windowsOver),
      formatNumber(row.changesPerHour),
      `${settingsText(row)}${row.tuned ? " (tuned)" : ""}`,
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
    ...shown.map((row) => [
      ...outcomeCells(row.policy, row),
      worstHourText(row),
      formatNumber(row.replicaHours),
      holdsWith(row),
    ]),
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

export function clusterDetailTables(report: ClusterReport): string[][][] {
  const rows = runsOf(report).flatMap(({ arrangement, targets }) =>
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

/** The first row is the heading. The first four columns are what a phone has room for. */
export function clusterTable({ arrangement, targets, followers, weightedLate }: ArrangementReport): string[][] {
  const hours = [...targets, ...followers].reduce((sum, { replicaHours }) => sum + replicaHours, 0);
  return [
    [arrangement, "holds", "late", "cost", "worst hour", "weighted late", "changes/h"],
    ...targets.map((row) => [
      ...outcomeCells(row.name, row),
      formatNumber(row.replicaHours),
      worstHourText(row),
      ...[row.weightedLate, row.changesPerHour].map(formatNumber),
    ]),
    ...followers.map(({ name, replicaHours }) => [name, "", "", formatNumber(replicaHours), "", "", ""]),
    ["(all)", "", "", formatNumber(hours), "", formatNumber(weightedLate), ""],
  ];
}

/** The same within 80 columns, without the changes. */
export function briefClusterTables(report: ClusterReport): string[][][] {
  return runsOf(report).map((run) => clusterTable(run).map((row) => row.slice(0, -1)));
}

export function clusterLegend({ nodeLost }: ClusterReport): string {
  const runs = "shared: as the daemon shares the nodes; first-come: each target takes what it finds";
  const lost = nodeLost ? "; node-lost: shared, on one node fewer throughout" : "";
  return `${runs}${lost}; late: refused, failed or too slow; cost: replica-hours; weighted late: late requests × priority`;
}
