import { type Cell, toCsv } from "../../support/csv.ts";
import { formatNumber, formatShare } from "../../support/format.ts";
import type { PolicyReport, Report } from "../report.ts";

function settingsText({ settings, tuned }: PolicyReport): string {
  const parts = Object.entries(settings).map(([key, value]) => `${key.split(".").at(-1)} ${formatNumber(value)}`);
  return `${parts.join(", ")}${tuned ? " (tuned)" : ""}`;
}

/** The first row is the heading. */
export function scoreTable({ policies }: Report): string[][] {
  return [
    ["policy", "holds", "late", "worst hour", "windows over", "replica-hours", "changes/h", "settings"],
    ...policies.map((row) => [
      row.policy,
      row.holds ? "yes" : "no",
      ...[row.lateShare, row.worstHour, row.windowsOver].map(formatShare),
      ...[row.replicaHours, row.changesPerHour].map(formatNumber),
      settingsText(row),
    ]),
  ];
}

/** Empty if no number of replicas holds the objective, since there is then no demand to follow. */
export function elasticityTable({ policies }: Report): string[][] {
  const rows = policies.flatMap(({ policy, elasticity: of }) => {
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
export function documentOf(report: Report): object {
  return { ...report, policies: report.policies.map(({ series: _, ...row }) => row) };
}
