// A backtest as the data that every output shows: the policies side by side for one target, or the arrangements for a
// cluster. The keys are those of the `--json` document.

import type { Objective, ReplicaRange } from "../../core/settings.ts";
import { areaOf } from "../../qpn/net.ts";
import type { Backtest, Obstacle } from "./backtest.ts";
import type { Service } from "./commanded-net.ts";
import type { Outcome } from "./job.ts";
import type { Confidence } from "./learned.ts";
import { highest } from "./load.ts";
import type { Metering } from "./meter.ts";
import { BASELINE, dialOf, nameOf } from "./policies.ts";
import type { Run } from "./replay.ts";
import type { Cluster } from "./scheduler.ts";
import type { Score } from "./scorecard.ts";
import type { Assumed, TargetInputs } from "./target-scenario.ts";

export interface PolicyReport extends Score {
  readonly policy: string;
  /** By their keys in a config. */
  readonly settings: Readonly<Record<string, number>>;
  readonly tuned: boolean;
  /** For a policy that misses: the least `replicas.min` with which it holds, if there is one. */
  readonly leastMinimum: ({ readonly replicas: number } & Pick<Score, "lateShare" | "replicaHours">) | null;
}

export interface Size {
  readonly replicas: number;
  readonly nodes: number;
}

/** What was replayed for one target. */
export interface InputsReport {
  readonly load: {
    readonly source: string;
    readonly start: number;
    readonly duration: number;
    /** The seconds of `duration` that the trace has no rate for. */
    readonly missing: number;
    /** The longer gaps, which are not replayed: how far into `duration` each lies, and its seconds. */
    readonly skipped: readonly { readonly at: number; readonly seconds: number }[];
    readonly meanRate: number;
    readonly peakRate: number;
    /** The seconds of earlier load that the policies knew. */
    readonly history: number;
  };
  readonly objective: Objective;
  readonly replicas: ReplicaRange;
  readonly plant: Service;
  readonly metrics: Metering & { readonly interval: number };
  readonly seed: number;
  readonly assumed: Assumed;
  readonly learned: Confidence | null;
}

export interface Report extends InputsReport {
  readonly tune: boolean;
  readonly policies: readonly PolicyReport[];
  /** `policies` for people. That `fixed` misses on the minimum tells them nothing, so it has the least count that holds. */
  readonly shown: readonly PolicyReport[];
  readonly plan: {
    readonly replicasPerNode: number;
    readonly peak: Size;
    readonly typical: Size;
    readonly fixed: Size | null;
  } | null;
  readonly obstacle: Obstacle | null;
}

function policyReports({ name, targets, tuned, raised }: Outcome, service: Service): PolicyReport[] {
  return targets.map(({ target, score }) => {
    const dial = dialOf(target, service, 0);
    return {
      policy: name,
      settings: { ...(dial && { [dial.key]: dial.value }), "replicas.min": target.replicas.min },
      tuned,
      ...score,
      leastMinimum: raised && {
        replicas: raised.target.replicas.min,
        lateShare: raised.score.lateShare,
        replicaHours: raised.score.replicaHours,
      },
    };
  });
}

function asShown(outcome: Outcome): Outcome {
  return outcome.name === BASELINE && outcome.raised
    ? { ...outcome, targets: [outcome.raised], raised: null }
    : outcome;
}

export function inputsReportOf(inputs: TargetInputs): InputsReport {
  const { source, start, duration, missing, load, history, target, service, metering, interval, seed, assumed } =
    inputs;
  const { times, values } = inputs.skipped;
  const skipped = Array.from(times, (at, i) => ({ at, seconds: (values[i] ?? 0) - (values[i - 1] ?? 0) }));
  return {
    load: {
      source,
      start,
      duration,
      missing,
      skipped: skipped.filter(({ at }) => at < duration),
      meanRate: areaOf(load, duration) / duration,
      peakRate: highest(load.values),
      history: history ? history.calibration.samples * history.calibration.step : 0,
    },
    objective: target.slo,
    replicas: target.replicas,
    plant: service,
    metrics: { interval, ...metering },
    seed,
    assumed,
    learned: inputs.learned,
  };
}

export function reportOf(
  { scenario, outcomes, need, obstacle }: Backtest,
  { replicasPerNode, tune }: { replicasPerNode: number; tune: boolean },
): Report {
  const [first] = scenario.targets;
  const sizeOf = (replicas: number): Size => ({ replicas, nodes: Math.ceil(replicas / replicasPerNode) });
  return {
    ...inputsReportOf(first),
    tune,
    policies: outcomes.flatMap((outcome) => policyReports(outcome, first.service)),
    shown: outcomes.flatMap((outcome) => policyReports(asShown(outcome), first.service)),
    plan: need && {
      replicasPerNode,
      peak: sizeOf(need.peak),
      typical: sizeOf(need.typical),
      fixed: need.fixed === null ? null : sizeOf(need.fixed),
    },
    obstacle,
  };
}

interface TargetScore extends Score {
  readonly name: string;
  readonly priority: number;
  readonly late: number;
  readonly weightedLate: number;
}

export interface ArrangementReport {
  readonly arrangement: string;
  /** Each target's late requests times its priority, summed. */
  readonly weightedLate: number;
  readonly targets: readonly TargetScore[];
  readonly followers: Run["followers"];
}

export interface ClusterReport {
  readonly cluster: {
    readonly nodes: number;
    readonly replicas: number;
    /** Seconds. Failures count from the start, and end with the run at the latest. */
    readonly duration: number;
    readonly failures: Cluster["outages"];
  };
  readonly targets: readonly (InputsReport & {
    readonly name: string;
    readonly policy: string;
    readonly priority: number;
  })[];
  readonly arrangements: readonly ArrangementReport[];
}

function arrangementReportOf({ name, targets, followers }: Outcome): ArrangementReport {
  const rows = targets.map(({ target: { name, priority = 1 }, score }) => {
    const late = Math.round(score.lateShare * score.requests);
    return { name, priority, late, weightedLate: priority * late, ...score };
  });
  const weightedLate = rows.reduce((sum, row) => sum + row.weightedLate, 0);
  return { arrangement: name, weightedLate, targets: rows, followers };
}

export function clusterReportOf(
  { scenario, outcomes }: Backtest,
  { nodes, replicas, outages }: Cluster,
): ClusterReport {
  const [{ duration }] = scenario.targets;
  const failures = outages.map((outage) => ({ ...outage, to: Math.min(duration, outage.to) }));
  const targets = scenario.targets.map((inputs) => {
    const { name, priority = 1 } = inputs.target;
    return { name, policy: nameOf(inputs.target), priority, ...inputsReportOf(inputs) };
  });
  return { cluster: { nodes, replicas, duration, failures }, targets, arrangements: outcomes.map(arrangementReportOf) };
}
