// From what was seen at one vehicle count to its row of the result.
import type { DecisionMode } from "../demo/local-cluster.ts";
import type { VehicleResult } from "../drive.ts";
import { backlogTrend, type Iteration, isScaling, iterationsOf, knownValues, type Reading } from "./readings.ts";
import type { Application } from "./site.ts";

/** The share of messages that may be late or unanswered in a step that holds. */
export const LATE_ALLOWANCE = 0.01;

export const MARKS = {
  generator: "the vehicles could not send on time, so the step proves nothing about the cluster",
  inherited: "it began with a backlog that had not drained",
  unsettled: "the scaler was still acting, or a backlog still draining, during the measurement",
  growing: "the backlog grew during the measurement",
  "other-traffic": "the application saw more messages than were sent",
  gaps: "the metrics page or the daemon could not always be read",
} as const;
export type Mark = keyof typeof MARKS;

export interface Evidence {
  readonly vehicles: number;
  readonly inherited: boolean;
  /** Of the whole step. The rest is about the part from `measuredFrom` on. */
  readonly readings: readonly Reading[];
  readonly measuredFrom: number;
  readonly tally: VehicleResult;
  /** Calls of the decision function that the gateway counted. */
  readonly decisionCalls: number | null;
}

export interface Step {
  /** As measured. */
  readonly decision: DecisionMode | null;
  readonly vehicles: number;
  readonly outcome: "holds" | "fails" | "unproven";
  readonly marks: readonly Mark[];
  readonly sent: number;
  readonly answered: number;
  readonly lateShare: number | null;
  /** Of the answered messages. */
  readonly roundtrip: number | null;
  readonly roundtripP50: number | null;
  readonly roundtripP99: number | null;
  readonly invocation: number | null;
  readonly cpu: number | null;
  readonly memory: number | null;
  /** At the end. */
  readonly replicas: number | null;
  /** Seconds of load before the measurement. */
  readonly settling: number;
  readonly iterations: readonly Iteration[];
}

/** How far a counter rose. Null if it was not read twice, or began again. */
export function increaseOf(values: readonly number[]): number | null {
  if (values.length < 2 || values.some((value, index) => value < (values[index - 1] ?? value))) return null;
  return (values.at(-1) ?? 0) - (values[0] ?? 0);
}

function meanOf(values: readonly number[]): number | null {
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}

/** Behind the gateway every answer takes a call, and inline none does. Anything between is a rollout, or strangers. */
function decisionOf(calls: number | null, invocations: number | null): DecisionMode | null {
  if (calls === null || !invocations) return null;
  if (calls < 0.1 * invocations) return "inline";
  // The two counters are read a moment apart, and gatherers report in batches.
  return calls > 0.7 * invocations ? "gateway" : null;
}

function outcomeOf(lateShare: number | null, marks: readonly Mark[]): Step["outcome"] {
  if (lateShare === null || marks.includes("generator")) return "unproven";
  const hadNoFairChance = marks.includes("inherited") || marks.includes("unsettled");
  if (lateShare > LATE_ALLOWANCE) return hadNoFairChance ? "unproven" : "fails";
  // In time so far, but only because the measurement ended.
  return marks.includes("growing") ? "unproven" : "holds";
}

export function stepOf(evidence: Evidence, window: number): Step {
  const { vehicles, inherited, readings, measuredFrom, tally, decisionCalls } = evidence;
  const measured = readings.filter(({ time }) => time >= measuredFrom);
  const series = (key: keyof Application): number[] => knownValues(measured, ({ application }) => application?.[key]);
  const [invocations, seconds] = [increaseOf(series("invocations")), increaseOf(series("invocationSeconds"))];
  const trend = backlogTrend(measured, vehicles);
  const applies: Record<Mark, boolean> = {
    generator: tally.generator.bottleneck,
    inherited,
    unsettled: isScaling(measured) || trend === "shrinking",
    growing: trend === "growing",
    "other-traffic": (increaseOf(series("messages")) ?? 0) > 1.1 * tally.sent + 2,
    gaps: measured.some(({ application, controller }) => !application || !controller),
  };
  const marks = (Object.keys(MARKS) as Mark[]).filter((mark) => applies[mark]);
  return {
    decision: decisionOf(decisionCalls, invocations),
    vehicles,
    outcome: outcomeOf(tally.lateShare, marks),
    marks,
    sent: tally.sent,
    answered: tally.answered,
    lateShare: tally.lateShare,
    roundtrip: tally.meanLatency,
    roundtripP50: tally.percentiles.p50,
    roundtripP99: tally.percentiles.p99,
    invocation: invocations && seconds !== null ? seconds / invocations : null,
    cpu: meanOf(series("cpu")),
    memory: meanOf(series("memory")),
    replicas: measured.at(-1)?.controller?.replicas ?? null,
    settling: measuredFrom,
    iterations: iterationsOf(readings, window),
  };
}
