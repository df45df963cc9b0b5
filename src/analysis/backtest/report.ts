// A backtest as the data that every output shows. Without the series, `tune` and `shown`, it is the `--json` document.

import type { Objective, ReplicaRange } from "../../core/settings.ts";
import { areaOf } from "../../qpn/net.ts";
import type { Assumed } from "./assumptions.ts";
import type { Backtest, Obstacle } from "./backtest.ts";
import { nameOf } from "./contenders.ts";
import type { Outcome } from "./job.ts";
import { highest } from "./load.ts";
import type { Metering } from "./meter.ts";
import { dialOf } from "./peers.ts";
import type { Plant } from "./plant.ts";
import type { Course } from "./scenario.ts";
import type { Score } from "./scorecard.ts";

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

export interface Report {
  readonly load: {
    readonly source: string;
    readonly start: number;
    readonly duration: number;
    /** The seconds of `duration` that the trace has no rate for. */
    readonly missing: number;
    readonly meanRate: number;
    readonly peakRate: number;
    /** The seconds of earlier load that the policies knew. */
    readonly history: number;
  };
  readonly objective: Objective;
  readonly replicas: ReplicaRange;
  readonly plant: Plant;
  readonly metrics: Metering & { readonly interval: number };
  readonly seed: number;
  readonly assumed: Assumed;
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

function policyReport({ target, score, tuned, mended }: Outcome, plant: Plant): PolicyReport {
  const dial = dialOf(target, plant, 0);
  return {
    policy: nameOf(target),
    settings: { ...(dial && { [dial.key]: dial.value }), "replicas.min": target.replicas.min },
    tuned,
    ...score,
    leastMinimum: mended && {
      replicas: mended.target.replicas.min,
      lateShare: mended.score.lateShare,
      replicaHours: mended.score.replicaHours,
    },
  };
}

function asShown(outcome: Outcome): Outcome {
  return outcome.target.policy === "fixed" && outcome.mended
    ? { ...outcome, ...outcome.mended, mended: null }
    : outcome;
}

/** What was replayed for one target. */
export type Premises = Omit<Report, "tune" | "policies" | "shown" | "plan" | "obstacle">;

export function premisesOf(course: Course, source: string, assumed: Assumed): Premises {
  const { start, duration, missing, load, history, target, plant, metering, interval, seed } = course;
  return {
    load: {
      source,
      start,
      duration,
      missing,
      meanRate: areaOf(load, duration) / duration,
      peakRate: highest(load.values),
      history: history.rates.length * history.step,
    },
    objective: target.slo,
    replicas: target.replicas,
    plant,
    metrics: { interval, ...metering },
    seed,
    assumed,
  };
}

export function reportOf(
  { course, outcomes, need, obstacle }: Backtest,
  {
    source,
    assumed,
    replicasPerNode,
    tune,
  }: { source: string; assumed: Assumed; replicasPerNode: number; tune: boolean },
): Report {
  const sizeOf = (replicas: number): Size => ({ replicas, nodes: Math.ceil(replicas / replicasPerNode) });
  return {
    ...premisesOf(course, source, assumed),
    tune,
    policies: outcomes.map((outcome) => policyReport(outcome, course.plant)),
    shown: outcomes.map((outcome) => policyReport(asShown(outcome), course.plant)),
    plan: need && {
      replicasPerNode,
      peak: sizeOf(need.peak),
      typical: sizeOf(need.typical),
      fixed: need.fixed === null ? null : sizeOf(need.fixed),
    },
    obstacle,
  };
}
