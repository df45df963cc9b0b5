// A backtest as the data that every output shows: the policies side by side for one target, or the arrangements for a
// cluster. The keys are those of the `--json` document.

import type { Objective, ReplicaRange } from "../../core/settings.ts";
import { areaOf } from "../../qpn/net.ts";
import type { Backtest, ClusterBacktest, Obstacle, SeedCheck } from "./backtest.ts";
import { TIE } from "./claims.ts";
import type { SizedCluster } from "./cluster-size.ts";
import type { Service } from "./commanded-net.ts";
import { unavoidableLateShare } from "./demand.ts";
import type { Outcome } from "./job.ts";
import { highest } from "./load.ts";
import type { Metering } from "./meter.ts";
import { BASELINE, dialOf, nameOf } from "./policies.ts";
import type { Run } from "./replay.ts";
import type { Cluster } from "./scheduler.ts";
import type { Score } from "./scorecard.ts";
import type { Stability } from "./seeds.ts";
import type { Assumed, Learned, TargetInputs, TargetScenario } from "./target-scenario.ts";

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
    /** The seconds that only other targets have figures for, which are replayed at this one's mean rate. */
    readonly filled: number;
    /** What the recorded load was multiplied by. The rates include it. */
    readonly scale: number;
    readonly meanRate: number;
    readonly peakRate: number;
    /** The peak of the history. */
    readonly earlierPeakRate: number;
    /** The seconds of earlier load that the policies knew. */
    readonly history: number;
  };
  readonly objective: Objective;
  readonly replicas: ReplicaRange;
  readonly plant: Service;
  readonly metrics: Metering & { readonly interval: number };
  readonly seed: number;
  readonly assumed: Assumed;
  readonly learned: Learned | null;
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
  readonly seeds: {
    /** Whether another seed gave another verdict, or well might. */
    readonly depends: boolean;
    /** A seed under which the runner-up was cheaper than the winner. */
    readonly overtaken: { readonly policy: string; readonly seed: number } | null;
    readonly checks: readonly SeedCheck[];
  };
}

function seedsOf(checks: readonly SeedCheck[]): Report["seeds"] {
  const [best, next] = checks.filter(({ samples }) => samples[0].holds);
  const isCheaper = (index: number): boolean =>
    TIE * (next?.samples[index]?.replicaHours ?? Infinity) < (best?.samples[index]?.replicaHours ?? 0);
  const sample = next?.samples.find(({ holds }, index) => holds && isCheaper(index));
  const overtaken = next && sample ? { policy: next.policy, seed: sample.seed } : null;
  return { depends: overtaken !== null || checks.some(({ result }) => result !== "stable"), overtaken, checks };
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
      filled: Math.min(duration, inputs.filled),
      scale: inputs.scale,
      meanRate: areaOf(load, duration) / duration,
      peakRate: highest(load.values),
      earlierPeakRate: history?.calibration.max ?? 0,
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
  { scenario, outcomes, need, obstacle, checks }: Backtest,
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
    seeds: seedsOf(checks),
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

/** Why a target misses however many nodes there are. */
type TargetObstacle =
  | { readonly cause: "service-time"; readonly lateShare: number }
  /** Its peak needs so many. */
  | { readonly cause: "maximum"; readonly replicas: number }
  | { readonly cause: "policy" };

/** `depends` on the seed. */
type Answer = "yes" | "no" | "depends";

export interface ClusterReport {
  /** Whether every target holds its objective on the shared cluster. `withNodeLost` is null if it has failures of its own. */
  readonly answer: { readonly holds: Answer; readonly withNodeLost: Answer | null };
  readonly cluster: Pick<SizedCluster, "sizedBy" | "hasDiscovery"> & {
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
    readonly obstacle: TargetObstacle | null;
  })[];
  readonly peakNeed: ClusterBacktest["peakNeed"];
  readonly arrangements: readonly ArrangementReport[];
  readonly nodeLost: ArrangementReport | null;
  readonly seeds: ClusterBacktest["seeds"];
}

function arrangementReportOf({ name, targets, followers }: Outcome): ArrangementReport {
  const rows = targets.map(({ target: { name, priority = 1 }, score }) => {
    const late = Math.round(score.lateShare * score.requests);
    return { name, priority, late, weightedLate: priority * late, ...score };
  });
  const weightedLate = rows.reduce((sum, row) => sum + row.weightedLate, 0);
  return { arrangement: name, weightedLate, targets: rows, followers };
}

/** The arrangements, and then the replay with a node lost. */
export function runsOf({ arrangements, nodeLost }: ClusterReport): readonly ArrangementReport[] {
  return nodeLost ? [...arrangements, nodeLost] : arrangements;
}

function targetObstacleOf(
  { demand, service, target }: TargetScenario,
  missesUnlimited: boolean,
): TargetObstacle | null {
  if (!demand) return { cause: "service-time", lateShare: unavoidableLateShare(service, target.slo) };
  const replicas = highest(demand.values);
  if (replicas > target.replicas.max) return { cause: "maximum", replicas };
  return missesUnlimited ? { cause: "policy" } : null;
}

function answerOf(stability: Stability | null): Answer {
  if (stability && stability.result !== "stable") return "depends";
  return stability?.samples[0].holds ? "yes" : "no";
}

export function clusterReportOf(result: ClusterBacktest): ClusterReport {
  const { scenario, outcomes, nodeLost, unlimited, seeds } = result;
  const { outages, ...size } = result.cluster;
  const [{ duration }] = scenario.targets;
  const failures = outages.map((outage) => ({ ...outage, to: Math.min(duration, outage.to) }));
  const targets = scenario.targets.map((inputs, index) => {
    const { name, priority = 1 } = inputs.target;
    const [onNodes, withRoom] = [outcomes[0], unlimited].map((run) => run?.targets[index]?.score.holds);
    const obstacle = onNodes || withRoom ? null : targetObstacleOf(inputs, withRoom === false);
    return { name, policy: nameOf(inputs.target), priority, ...inputsReportOf(inputs), obstacle };
  });
  const holds = answerOf(seeds.shared);
  return {
    answer: { holds, withNodeLost: failures.length > 0 ? null : holds === "no" ? holds : answerOf(seeds.nodeLost) },
    cluster: { ...size, duration, failures },
    targets,
    peakNeed: result.peakNeed,
    arrangements: outcomes.map(arrangementReportOf),
    nodeLost: nodeLost && arrangementReportOf(nodeLost),
    seeds,
  };
}
