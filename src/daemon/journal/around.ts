// One target's story from a round on: the nodes as they were, and the decisions and events that followed.
import { setImmediate } from "node:timers/promises";
import type { Part } from "./format.ts";
import { type Gap, readParts, recordsIn, segmentPaths } from "./reader.ts";
import type { DecisionRecord, EventRecord, StepRecord } from "./records.ts";

export interface Question {
  readonly target: string;
  /** Of the round. */
  readonly time: number;
  /** Seconds to look ahead. */
  readonly after: number;
}

/** Each list is in the order of writing. */
export interface Around {
  nodes: NonNullable<StepRecord["nodes"]>;
  readonly later: DecisionRecord[];
  /** Those of the target, and those of all targets. */
  readonly events: EventRecord[];
  /** What could not be read. */
  readonly gaps: string[];
}

/** Of each list, so many are kept: those nearest to the time. At the default interval it is over an hour. */
const MOST_RECORDS = 1000;

function keep<Item>(items: Item[], item: Item): void {
  if (items.length < MOST_RECORDS) items.push(item);
}

/** From the files alone. A running daemon's `Journal.around` also has the last minutes. */
export async function recordsAround(directory: string, question: Question): Promise<Around> {
  return gather(await segmentPaths(directory), [], question);
}

export async function gather(
  paths: readonly string[],
  unwritten: readonly Part[],
  { target, time, after }: Question,
): Promise<Around> {
  const period = { from: time, to: time + after };
  const around: Around = { nodes: [], later: [], events: [], gaps: [] };

  async function take(part: Part | Gap, path: string): Promise<void> {
    // A batch may unpack to megabytes, and the control loop must not wait for all of it.
    await setImmediate();
    for (const record of recordsIn(part, path, target)) {
      if (record.kind === "gap") keep(around.gaps, record.text);
      else if (record.time < period.from || record.time > period.to) continue;
      else if (record.kind === "step" && record.time === time) around.nodes = record.nodes ?? [];
      else if (record.kind === "decision" && record.target === target && record.time > time) keep(around.later, record);
      else if (record.kind === "event" && (record.target ?? target) === target) keep(around.events, record);
    }
  }
  for (const path of paths) for await (const part of readParts(path, period)) await take(part, path);
  for (const part of unwritten) await take(part, "memory");
  return around;
}
