// Looks back from a moment for a target's last decision, and for the last that changed its count.
import { setImmediate } from "node:timers/promises";
import { type Part, RECORDS } from "./format.ts";
import { type Gap, readParts, recordsIn } from "./reader.ts";
import { type DecisionRecord, isChange } from "./records.ts";

export interface Latest {
  decision: DecisionRecord | null;
  change: DecisionRecord | null;
  /** The time of the target's oldest decision that was looked at. */
  since: number | null;
  /** What could not be read. */
  readonly gaps: string[];
}

/** 32 MB of text: days of one target, or about an hour of a hundred. More would keep a Pi busy for too long. */
const MOST_PARTS = 512;

async function* partsBack(
  paths: readonly string[],
  unwritten: readonly Part[],
  to: number,
): AsyncGenerator<[part: Part | Gap, path: string]> {
  for (const part of unwritten.toReversed()) yield [part, "memory"];
  for (const path of paths.toReversed())
    for await (const part of readParts(path, { from: -Infinity, to }, { newestFirst: true })) yield [part, path];
}

export async function searchBack(
  paths: readonly string[],
  unwritten: readonly Part[],
  target: string,
  time: number,
): Promise<Latest> {
  const latest: Latest = { decision: null, change: null, since: null, gaps: [] };
  let left = MOST_PARTS;
  for await (const [part, path] of partsBack(paths, unwritten, time)) {
    // Lets the control loop have its turn.
    await setImmediate();
    const records = recordsIn(part, path, target).reverse();
    for (const record of records) {
      if (record.kind === "gap" && !latest.gaps.includes(record.text)) latest.gaps.push(record.text);
      if (record.kind !== "decision" || record.target !== target || record.time > time) continue;
      latest.decision ??= record;
      latest.since = record.time;
      if (isChange(record.decision)) return { ...latest, change: record };
    }
    const isBefore = records.some((record) => record.kind === "gap" || record.time <= time);
    if (part.kind === RECORDS && isBefore && --left === 0) break;
  }
  return latest;
}
