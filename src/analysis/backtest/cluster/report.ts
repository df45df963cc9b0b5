// A cluster's backtest as the data that every output shows. With the series left out, it is the `--json` document.
import { nameOf } from "../contenders.ts";
import type { Premises } from "../report.ts";
import type { Score } from "../scorecard.ts";
import type { ClusterOutcome } from "./job.ts";
import type { Arrangement, ClusterScenario } from "./scenario.ts";

export interface TargetScore extends Score {
  readonly name: string;
  readonly priority: number;
  readonly late: number;
  readonly weightedLate: number;
}

export interface ArrangementReport {
  readonly arrangement: Arrangement;
  /** Each target's late requests times its priority, summed. */
  readonly weightedLate: number;
  readonly targets: readonly TargetScore[];
  readonly followers: readonly { readonly name: string; readonly replicaHours: number }[];
}

export interface ClusterReport {
  readonly cluster: {
    readonly nodes: number;
    readonly replicas: number;
    /** Seconds. Failures count from the start, and end with the run at the latest. */
    readonly duration: number;
    readonly failures: ClusterScenario["site"]["outages"];
  };
  readonly targets: readonly (Premises & {
    readonly name: string;
    readonly policy: string;
    readonly priority: number;
  })[];
  readonly arrangements: readonly ArrangementReport[];
}

export function clusterReportOf(
  { site, courses, followers }: ClusterScenario,
  premises: readonly Premises[],
  outcomes: readonly ClusterOutcome[],
): ClusterReport {
  const [{ duration }] = courses;
  const targets = courses.flatMap(({ target }, index) => {
    const own = premises[index];
    return own ? { name: target.name, policy: nameOf(target), priority: target.priority ?? 1, ...own } : [];
  });
  const arrangements = outcomes.map(({ arrangement, scores, followerHours }) => {
    const rows = targets.flatMap(({ name, priority }, index) => {
      const score = scores[index];
      if (!score) return [];
      const late = Math.round(score.lateShare * score.requests);
      return { name, priority, late, weightedLate: priority * late, ...score };
    });
    return {
      arrangement,
      weightedLate: rows.reduce((sum, row) => sum + row.weightedLate, 0),
      targets: rows,
      followers: followers.map(({ name }, index) => ({ name, replicaHours: followerHours[index] ?? 0 })),
    };
  });
  const failures = site.outages.map((outage) => ({ ...outage, to: Math.min(duration, outage.to) }));
  return { cluster: { nodes: site.nodes, replicas: site.replicas, duration, failures }, targets, arrangements };
}
