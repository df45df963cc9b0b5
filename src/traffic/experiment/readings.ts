// What a run of readings says about the scaler and the queues.
import type { Application, Controller } from "./site.ts";

export interface Reading {
  /** Seconds since the step began. */
  readonly time: number;
  /** Null where the page could not be read. */
  readonly application: Application | null;
  readonly controller: Controller | null;
}

/** The scaler has to stand still for this many windows: one to notice a change, one to act on it. */
const QUIET_WINDOWS = 2;
/** A backlog that moves by less than this share of the messages sent meanwhile is steady. */
const STEADY_SHARE = 0.02;

export function knownValues(readings: readonly Reading[], read: (one: Reading) => number | null | undefined): number[] {
  return readings.flatMap((reading) => read(reading) ?? []);
}

/** Whether replicas were added, removed or starting, or the sets moved left, which is a call for more. */
export function isScaling(readings: readonly Reading[]): boolean {
  const counts = [
    ...knownValues(readings, ({ controller }) => controller?.replicas),
    ...knownValues(readings, ({ controller }) => controller?.ready),
  ];
  const shifts = knownValues(readings, ({ controller }) => controller?.shift);
  return new Set(counts).size > 1 || (shifts.at(-1) ?? 0) < (shifts[0] ?? 0);
}

/** Compares the lowest backlog of each half, because a queue that keeps up has bursts but always comes down again. */
export function backlogTrend(readings: readonly Reading[], vehicles: number): "growing" | "shrinking" | null {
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
  const from = (readings.at(-1)?.time ?? 0) - QUIET_WINDOWS * window;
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
