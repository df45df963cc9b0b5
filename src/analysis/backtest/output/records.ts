// A report as CSV and JSON, for a program to read.
import { type Cell, toCsv } from "../../../util/csv.ts";
import type { ClusterReport, Report } from "../report.ts";

const SCORES = [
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

const SERIES = ["rate", "demand", "replicas", "requests", "late", "meanLatency"] as const;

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

export function clusterScoresCsv({ arrangements }: ClusterReport): string {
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
export function clusterSeriesCsv(report: ClusterReport): string {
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
export function clusterDocument(report: ClusterReport): object {
  const arrangements = report.arrangements.map((one) => ({
    ...one,
    targets: one.targets.map(({ series: _, ...row }) => row),
  }));
  return { ...report, arrangements };
}
