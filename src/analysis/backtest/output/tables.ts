import { type Cell, toCsv } from "../../../util/csv.ts";
import { countOf, formatNumber, formatShare } from "../../../util/format.ts";
import type { PolicyReport, Report } from "../report.ts";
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
    if (row.holds && row.policy === "fixed") return countOf(row.peakReplicas, "replica");
    return row.tuned ? settingsText(row) : remedyText(row);
  };
  return [
    ["policy", "holds", "late", "worst hour", "cost", "holds with"],
    ...shown.map((row) => [...outcomeCells(row), formatNumber(row.replicaHours), holdsWith(row)]),
  ];
}

export const LEGEND = "late: requests slower than the objective; cost: replica-hours; min: replicas.min";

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

export const SCORES = [
  "requests",
  "lateShare",
  "timeoutShare",
  "meanLatency",
  "worstHour",
  "windowsOver",
  "replicaHours",
  "peakReplicas",
  "changesPerHour",
] as const;
const ELASTICITY = [
  "underAccuracy",
  "overAccuracy",
  "underTimeshare",
  "overTimeshare",
  "instability",
  "jitter",
  "speedup",
] as const;

export function scoresCsv({ policies }: Report): string {
  const rows = policies.map((row): Cell[] => {
    const { "replicas.min": minimum, ...dial } = row.settings;
    return [
      ...[row.policy, Object.values(dial)[0], minimum, row.tuned, row.holds, row.leastMinimum?.replicas],
      ...SCORES.map((key) => row[key]),
      ...ELASTICITY.map((key) => row.elasticity?.[key]),
    ];
  });
  return toCsv([
    ["policy", "peerTarget", "minimum", "tuned", "holds", "leastMinimum", ...SCORES, ...ELASTICITY],
    ...rows,
  ]);
}

export const SERIES = ["rate", "demand", "replicas", "requests", "late", "meanLatency"] as const;

export function seriesCsv({ policies, load }: Report): string {
  const rows = policies.flatMap(({ policy, series }) =>
    series.rate.map((_, i) => [policy, load.start + i * series.step, ...SERIES.map((key) => series[key][i])]),
  );
  return toCsv([["policy", "time", ...SERIES], ...rows]);
}

/** The `--json` document. */
export function documentOf({ tune: _tune, shown: _shown, ...report }: Report): object {
  return { ...report, policies: report.policies.map(({ series: _, ...row }) => row) };
}
