import type { Decision, TargetDecision } from "../control/decision.ts";
import type { Knowledge } from "../control/knowledge.ts";
import type { Observation } from "../control/observation.ts";
import { reasonOf } from "../control/reason.ts";
import type { Calibration } from "../fuzzy/calibration.ts";

import type { Plant } from "../prediction/plant.ts";
import type { Audit, CheckedPrediction } from "./audit.ts";
import type { ClusterStatus } from "./nodes.ts";

export interface TargetStatus {
  /** Requested and serving, as last read from the platform. */
  readonly replicas: number | null;
  readonly ready: number | null;
  readonly reason: string;
  readonly decision: TargetDecision;
  readonly calibration: Calibration | null;
  readonly model: Plant | null;
  /** The predictions whose time ran out in this round, beside what happened. */
  readonly checked: readonly CheckedPrediction[];
}

/** The outcome of one turn of the loop. */
export interface Round extends Partial<ClusterStatus> {
  readonly time: number;
  readonly targets: Readonly<Record<string, TargetStatus>>;
}

export function roundOf(
  observation: Observation,
  { time, targets }: Decision,
  knowledge: Knowledge,
  audit: Audit,
): Round {
  const statuses = Array.from(targets, ([name, decision]): [string, TargetStatus] => {
    const { replicas = null, ready = null } = observation.targets.get(name) ?? {};
    const { calibration = null, plant } = knowledge.targets.get(name)?.learned ?? {};
    const model = plant?.serviceTime ? plant : null;
    const checked = audit.record(name, decision, observation.elapsed ?? 0);
    return [name, { replicas, ready, reason: reasonOf(decision), decision, calibration, model, checked }];
  });
  return { time, targets: Object.fromEntries(statuses) };
}
