// From the readings at one vehicle count to its row of the result.

import type { DecisionMode } from "../local-cluster.ts";
import type { VehicleResult } from "../vehicles.ts";
import type { Application, Controller } from "./site.ts";

export interface Reading {
  /** Seconds since the step began. */
  readonly time: number;
  /** Null where the page could not be read. */
  readonly application: Application | null;
  readonly controller: Controller | null;
}

/** The scaler has to stand still for this many windows: one to notice a change, one to act on it. */
const STABLE_WINDOWS = 2;
/** A backlog that moves by less than this share of the messages sent meanwhile is steady. */
const STEADY_SHARE = 0.02;

function knownValues(readings: readonly Reading[], read: (one: Reading) => number | null | undefined): number[] {
  return readings.flatMap((reading) => read(reading) ?? []);
}

/** Whether replicas were added, removed or starting, or the sets moved left, which is a call for more. */
function isScaling(readings: readonly Reading[]): boolean {
  const counts = [
    ...knownValues(readings, ({ controller }) => controller?.replicas),
    ...knownValues(readings, ({ controller }) => controller?.ready),
  ];
  const shifts = knownValues(readings, ({ controller }) => controller?.shift);
  return new Set(counts).size > 1 || (shifts.at(-1) ?? 0) < (shifts[0] ?? 0);
}

/** Compares the lowest backlog of each half, because a queue that keeps up has bursts but always comes down again. */
function backlogTrend(readings: readonly Reading[], vehicles: number): "growing" | "shrinking" | null {
  const backlogs = knownValues(readings, ({ application }) => application?.backlog);
  if (backlogs.length < 2) return null;
  const lowest = (values: readonly number[]): number => values.reduce((least, value) => Math.min(least, value));
  const half = backlogs.length >> 1;
  const change = lowest(backlogs.slice(half)) - lowest(backlogs.slice(0, half));
  const seconds = ((readings.at(-1)?.time ?? 0) - (readings[0]?.time ?? 0)) / 2;
  // Each replica may or may not have a status in hand.
  const replicas = knownValues(readings, ({ controller }) => controller?.replicas).at(-1) ?? 1;
  if (Math.abs(change) <= replicas + Math.max(2, STEADY_SHARE * vehicles * seconds)) return null;
  return change > 0 ? "growing" : "shrinking";
}

export function hasSettled(
  readings: readonly Reading[],
  { vehicles, window, objective }: { readonly vehicles: number; readonly window: number; readonly objective: number },
): boolean {
  const from = (readings.at(-1)?.time ?? 0) - STABLE_WINDOWS * window;
  // In its first window the scaler still sees some of the previous count.
  if (from < window) return false;
  const recent = readings.filter(({ time }) => time >= from);
  if (isScaling(recent)) return false;
  const trend = backlogTrend(recent, vehicles);
  if (trend !== "growing") return trend === null;
  // An overload is as settled as it will get once the scaler has seen it and still does nothing.
  const roundtrips = knownValues(recent, ({ controller }) => controller?.roundtrip);
  return roundtrips.length > 0 && roundtrips.every((roundtrip) => roundtrip >= objective);
}

export interface Iteration {
  readonly shift: number | null;
  /** The gatherer's replicas. */
  readonly scale: number | null;
  readonly roundtrip: number | null;
}

/** The controller at the end of each whole window. */
export function iterationsOf(readings: readonly Reading[], window: number): Iteration[] {
  const byWindow = new Map<number, Controller | null>();
  for (const { time, controller } of readings) {
    const index = Math.floor(time / window);
    if (!byWindow.get(index)) byWindow.set(index, controller);
  }
  return Array.from({ length: Math.floor((readings.at(-1)?.time ?? 0) / window) }, (_, index) => {
    const { shift = null, replicas = null, roundtrip = null } = byWindow.get(index + 1) ?? {};
    return { shift, scale: replicas, roundtrip };
  });
}

/** The share of messages that may be late or unanswered in a step that holds. */
export const MAX_LATE_SHARE = 0.01;

export const MARKS = {
  generator: "the vehicles could not send on time, so the step proves nothing about the cluster",
  inherited: "it began with a backlog that had not drained",
  unsettled: "the scaler was still acting, or a backlog still draining, during the measurement",
  growing: "the backlog grew during the measurement",
  "other-traffic": "the application saw more messages than were sent",
  gaps: "the metrics page or the daemon could not always be read",
} as const;
export type Mark = keyof typeof MARKS;

export interface Measurement {
  readonly vehicles: number;
  readonly inherited: boolean;
  /** Of the whole step. The rest is about the part from `measuredFrom` on. */
  readonly readings: readonly Reading[];
  readonly measuredFrom: number;
  readonly totals: VehicleResult;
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

/** Behind the gateway every answer takes a call, and inline none does. Anything between is a rollout, or other callers. */
function decisionOf(calls: number | null, invocations: number | null): DecisionMode | null {
  if (calls === null || !invocations) return null;
  if (calls < 0.1 * invocations) return "inline";
  // The two counters are read a moment apart, and gatherers report in batches.
  return calls > 0.7 * invocations ? "gateway" : null;
}

function outcomeOf(lateShare: number | null, marks: readonly Mark[]): Step["outcome"] {
  if (lateShare === null || marks.includes("generator")) return "unproven";
  const wasDisturbed = marks.includes("inherited") || marks.includes("unsettled");
  if (lateShare > MAX_LATE_SHARE) return wasDisturbed ? "unproven" : "fails";
  // In time so far, but only because the measurement ended.
  return marks.includes("growing") ? "unproven" : "holds";
}

export function stepOf(measurement: Measurement, window: number): Step {
  const { vehicles, inherited, readings, measuredFrom, totals, decisionCalls } = measurement;
  const measured = readings.filter(({ time }) => time >= measuredFrom);
  const series = (key: keyof Application): number[] => knownValues(measured, ({ application }) => application?.[key]);
  const [invocations, seconds] = [increaseOf(series("invocations")), increaseOf(series("invocationSeconds"))];
  const trend = backlogTrend(measured, vehicles);
  const applies: Record<Mark, boolean> = {
    generator: totals.generator.bottleneck,
    inherited,
    unsettled: isScaling(measured) || trend === "shrinking",
    growing: trend === "growing",
    "other-traffic": (increaseOf(series("messages")) ?? 0) > 1.1 * totals.sent + 2,
    gaps: measured.some(({ application, controller }) => !application || !controller),
  };
  const marks = (Object.keys(MARKS) as Mark[]).filter((mark) => applies[mark]);
  return {
    decision: decisionOf(decisionCalls, invocations),
    vehicles,
    outcome: outcomeOf(totals.lateShare, marks),
    marks,
    sent: totals.sent,
    answered: totals.answered,
    lateShare: totals.lateShare,
    roundtrip: totals.meanLatency,
    roundtripP50: totals.percentiles.p50,
    roundtripP99: totals.percentiles.p99,
    invocation: invocations && seconds !== null ? seconds / invocations : null,
    cpu: meanOf(series("cpu")),
    memory: meanOf(series("memory")),
    replicas: measured.at(-1)?.controller?.replicas ?? null,
    settling: measuredFrom,
    iterations: iterationsOf(readings, window),
  };
}
