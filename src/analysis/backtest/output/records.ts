// A report as CSV and JSON, for a program to read.
import { type Cell, toCsv } from "../../../util/csv.ts";
import { type ArrangementReport, type ClusterReport, type InputsReport, type Report, runsOf } from "../report.ts";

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
const CAUSES = ["refusedShare", "failedShare", "slowShare"] as const;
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
      ...CAUSES.map((key) => row[key]),
    ];
  });
  return toCsv([
    ["policy", "peerTarget", "minimum", "tuned", "holds", "leastMinimum", ...SCORES, ...ELASTICITY, ...CAUSES],
    ...rows,
  ]);
}

const SERIES = ["rate", "demand", "replicas", "requests", "late", "meanLatency"] as const;

/** The time in the trace, so many seconds into the replay. */
function timeIn({ start, skipped }: InputsReport["load"], seconds: number): number {
  return skipped.reduce((time, gap) => time + (gap.at <= seconds ? gap.seconds : 0), start + seconds);
}

export function seriesCsv({ policies, load }: Report): string {
  const rows = policies.flatMap(({ policy, series }) =>
    series.rate.map((_, i) => [policy, timeIn(load, i * series.step), ...SERIES.map((key) => series[key][i])]),
  );
  return toCsv([["policy", "time", ...SERIES], ...rows]);
}

/** The `--json` document. */
export function documentOf({ tune: _tune, shown: _shown, ...report }: Report): object {
  return { ...report, policies: report.policies.map(({ series: _, ...row }) => row) };
}

export function clusterScoresCsv(report: ClusterReport): string {
  const columns = ["priority", "holds", "late", "weightedLate", ...SCORES, ...CAUSES] as const;
  const rows = runsOf(report).flatMap(({ arrangement, targets, followers }) => [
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
  const rows = runsOf(report).flatMap(({ arrangement, targets }) =>
    targets.flatMap(({ name, series }, index) => {
      const load = report.targets[index]?.load;
      return series.rate.map((_, i) => [
        arrangement,
        name,
        load && timeIn(load, i * series.step),
        ...SERIES.map((key) => series[key][i]),
      ]);
    }),
  );
  return toCsv([["arrangement", "target", "time", ...SERIES], ...rows]);
}

/** The `--json` document. */
export function clusterDocument(report: ClusterReport): object {
  const brief = (run: ArrangementReport) => ({ ...run, targets: run.targets.map(({ series: _, ...row }) => row) });
  const { arrangements, nodeLost } = report;
  return { ...report, arrangements: arrangements.map(brief), nodeLost: nodeLost && brief(nodeLost) };
}
