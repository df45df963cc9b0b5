// The user's own PromQL, under `metrics.queries`.
import { Failure } from "../../../util/errors.ts";
import type { Assessment } from "../assess.ts";
import type { MonitoredTarget, Reading, Value } from "../monitor.ts";
import type { Answer, Ask } from "./client.ts";

export interface CustomValue {
  readonly name: Value;
  readonly value: number | null;
  readonly notice?: string;
}

export const titleOf = (name: Value): string => `the query metrics.queries.${name}`;

export function queriesOf({ metrics }: MonitoredTarget): [Value, string][] {
  return Object.entries(metrics.queries ?? {}).flatMap(([name, promql]) =>
    promql === undefined ? [] : [[name as Value, promql]],
  );
}

const MAIN_VALUES = ["rate", "throughput", "meanLatency", "lateShare", "serviceTime", "inFlight"] as const;

export function usesPreset({ metrics }: MonitoredTarget): boolean {
  return MAIN_VALUES.some((name) => metrics.queries?.[name] === undefined);
}

export const severalSeries = (name: Value): Failure =>
  new Failure(`${titleOf(name)} gives several series, not one; narrow its labels or wrap it in sum()`);

/** Runs a user's query, which must give at most one number. */
export async function askForOne(ask: Ask, name: Value, promql: string): Promise<Answer> {
  const answer = await ask({ promql, title: titleOf(name) });
  if (answer.points.length > 1) throw severalSeries(name);
  return answer;
}

// 1 - a/b can come out a hair below zero when a and b are sums of the same rates in another order.
const ROUNDING = 1e-9;

export function checkedValue(name: Value, value: number | undefined): CustomValue {
  const unknown = (cause: string, fix: string): CustomValue => ({
    name,
    value: null,
    notice: `${titleOf(name)} ${cause}, so the value is unknown; ${fix}`,
  });
  if (value === undefined)
    return unknown("finds no series", "check its names and labels, and that its range holds two scrapes");
  // A mean of no requests is 0/0, which is no fault.
  if (!Number.isFinite(value)) return { name, value: null };
  const max = name.endsWith("Share") ? 1 : Infinity;
  if (value < -ROUNDING) return unknown("gives a negative number", "correct the query");
  if (value > max + ROUNDING) return unknown("gives more than 1", "make it a share, not a percentage");
  return { name, value: Math.min(max, Math.max(0, value)) };
}

export async function readCustom(ask: Ask, name: Value, promql: string): Promise<CustomValue> {
  return checkedValue(name, (await askForOne(ask, name, promql)).points[0]?.value);
}

/** A preset's details would contradict the figure that the user has replaced, and outrank it. */
const DETAILS: Partial<Record<Value, Partial<Reading>>> = {
  lateShare: { refusedShare: null, failedShare: null, histogram: null },
  meanLatency: { servedLatency: null },
};

/** The preset's figures with the user's in their place. Those cover `window` seconds. */
export function withCustom({ traffic, notices }: Assessment, custom: readonly CustomValue[], window: number): Reading {
  const isReplaced = (value: Value | undefined): boolean => custom.some(({ name }) => name === value);
  return {
    ...traffic,
    ...Object.fromEntries(custom.flatMap(({ name }) => Object.entries(DETAILS[name] ?? {}))),
    ...Object.fromEntries(custom.map(({ name, value }) => [name, value])),
    counters: custom.length > 0 ? undefined : traffic.counters,
    span: isReplaced("rate") ? window : traffic.span,
    notices: [
      ...notices.filter(({ about }) => !isReplaced(about)).map(({ text }) => text),
      ...custom.flatMap(({ notice }) => notice ?? []),
    ],
  };
}
