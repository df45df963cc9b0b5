// What the daemon says of itself at /status. These keys are released: see docs/reference.md.

import manifest from "../../package.json" with { type: "json" };
import { budgetLeft } from "../core/budget.ts";
import type { Calibration } from "../core/calibration.ts";
import type { Decision, TargetDecision } from "../core/decision.ts";
import { type Knowledge, knowledgeOf } from "../core/knowledge.ts";
import { type ModelSummary, summariseModel } from "../core/model/summary.ts";
import type { Observation } from "../core/observation.ts";
import { reasonOf } from "../core/reason.ts";
import {
  hasPolicy,
  isMember,
  isOverdue,
  type Objective,
  type PolicyName,
  type ReplicaRange,
  type Routing,
  type TargetSettings,
} from "../core/settings.ts";
import { monotonicSeconds } from "../util/time.ts";
import type { Conflict } from "./conflicts.ts";
import type { Context } from "./context.ts";
import { Audit, type CheckedPrediction } from "./explain/audit.ts";
import type { ClusterStatus } from "./nodes.ts";
import type { Override } from "./state/overrides.ts";

export interface TargetStatus {
  readonly settings: {
    readonly policy: PolicyName | "group" | "background";
    readonly replicas: ReplicaRange;
    readonly slo: Objective | null;
    /** As the model has them: the target's own, or else the platform's. */
    readonly routing: Routing | null;
    readonly concurrency: number | null;
  };
  /** Requested and serving, as last read from the platform. */
  readonly replicas: number | null;
  readonly ready: number | null;
  /** Null if it has no queue, or that could not be read. */
  readonly queue: { readonly backlog: number; readonly wait: number | null } | null;
  readonly reason: string;
  readonly decision: TargetDecision;
  /** The late requests that the objective still allows. Negative while it is missed. */
  readonly budgetLeft: number | null;
  readonly calibration: Calibration | null;
  readonly model: ModelSummary | null;
  /** The predictions whose time ran out in this round, beside what happened. */
  readonly checked: readonly CheckedPrediction[];
}

/** The outcome of one turn of the loop. */
export interface Round extends ClusterStatus {
  readonly time: number;
  readonly targets: Readonly<Record<string, TargetStatus>>;
}

export interface Status extends Omit<Round, "time"> {
  readonly version: string;
  readonly dryRun: boolean;
  readonly interval: number;
  /** Of the last round, if there has been one. */
  readonly time: number | null;
  /** Seconds since then or since the start, by the daemon's own monotonic clock. */
  readonly age: number;
  /** Whether rounds have stopped coming. */
  readonly stalled: boolean;
  readonly faults: readonly string[];
  readonly overrides: Readonly<Record<string, Override>>;
  readonly conflicts: Readonly<Record<string, Conflict>>;
}

function settingsOf(target: TargetSettings): TargetStatus["settings"] {
  const { replicas } = target;
  if (!hasPolicy(target))
    return { policy: isMember(target) ? "group" : "background", replicas, slo: null, routing: null, concurrency: null };
  const { policy, slo, routing, concurrency } = target;
  return { policy, replicas, slo, routing, concurrency };
}

function calibrationOf({ samples, step, median, stddev, max }: Calibration): Calibration {
  return { samples, step, median, stddev, max };
}

/** Turns each step's decisions into statuses, and checks their predictions. */
export class Reporter {
  readonly #audit: Audit;

  constructor(window: number) {
    this.#audit = new Audit(window);
  }

  report(
    targets: readonly TargetSettings[],
    observation: Observation,
    decisions: Decision,
    knowledge: Knowledge,
  ): Map<string, TargetStatus> {
    const statuses = new Map<string, TargetStatus>();
    const elapsed = observation.elapsed ?? 0;
    for (const target of targets) {
      const decision = decisions.targets.get(target.name);
      if (!decision) continue;
      const seen = observation.targets.get(target.name);
      const { learned } = knowledgeOf(knowledge, target.name);
      statuses.set(target.name, {
        settings: settingsOf(target),
        replicas: seen?.replicas ?? null,
        ready: seen?.ready ?? null,
        queue: typeof seen?.backlog === "number" ? { backlog: seen.backlog, wait: seen.queueWait ?? null } : null,
        reason: reasonOf(decision),
        decision,
        budgetLeft: hasPolicy(target) ? budgetLeft(learned.budget) : null,
        calibration: learned.calibration && calibrationOf(learned.calibration),
        model: summariseModel(learned.model),
        checked: this.#audit.record(target.name, decision, elapsed),
      });
    }
    return statuses;
  }

  forget(name: string): void {
    this.#audit.forget(name);
  }
}

/** How the daemon itself is doing, for its routes and its metrics. */
export class Health {
  readonly #context: Context;
  #turnedAt = monotonicSeconds();
  round: Round | null = null;
  hasReloadFailed = false;

  constructor(context: Context) {
    this.#context = context;
  }

  noteRound(round: Round): void {
    this.round = round;
    this.#turnedAt = monotonicSeconds();
  }

  status(): Status {
    const { config, dryRun, faults, overrides, conflicts } = this.#context;
    const age = monotonicSeconds() - this.#turnedAt;
    return {
      version: manifest.version,
      dryRun,
      interval: config.interval,
      age,
      stalled: isOverdue(age, config.interval),
      faults: faults.current(),
      overrides: overrides.all(),
      conflicts: conflicts.all(),
      ...(this.round ?? { time: null, targets: {}, nodes: [], capacity: null }),
    };
  }
}
