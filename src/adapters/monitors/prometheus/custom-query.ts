import type { Traffic } from "../../../core/observation.ts";
import { Failure } from "../../../util/errors.ts";
import type { Answer, Ask } from "./client.ts";

export interface CustomValue {
  readonly value: number | null;
  readonly notice?: string;
}

// 1 - a/b can come out a hair below zero when a and b are sums of the same rates in another order.
const ROUNDING = 1e-9;

export const titleOf = (name: keyof Traffic): string => `the query metrics.queries.${name}`;

/** Runs a user's query, which must give at most one number. */
export async function askForOne(ask: Ask, name: keyof Traffic, promql: string): Promise<Answer> {
  const answer = await ask({ promql, title: titleOf(name) });
  if (answer.points.length <= 1) return answer;
  throw new Failure(`${titleOf(name)} gives several series, not one; narrow its labels or wrap it in sum()`);
}

export async function readCustom(ask: Ask, name: keyof Traffic, promql: string): Promise<CustomValue> {
  const unknown = (cause: string, fix: string): CustomValue => ({
    value: null,
    notice: `${titleOf(name)} ${cause}, so the value is unknown; ${fix}`,
  });
  const value = (await askForOne(ask, name, promql)).points[0]?.value;
  if (value === undefined) {
    return unknown("finds no series", "check its names and labels, and that its range holds two scrapes");
  }
  // A mean of no requests is 0/0, which is no fault.
  if (!Number.isFinite(value)) return { value: null };
  const most = name === "lateShare" ? 1 : Infinity;
  if (value < -ROUNDING) return unknown("gives a negative number", "correct the query");
  if (value > most + ROUNDING) return unknown("gives more than 1", "make it a share, not a percentage");
  return { value: Math.min(most, Math.max(0, value)) };
}
