// One target's story around a moment: what was decided then, and what came of it.
import { setImmediate } from "node:timers/promises";
import type { Part } from "./format.ts";
import { type Gap, readParts, recordsIn, segmentPaths } from "./reader.ts";
import type { DecisionRecord, EventRecord, StepRecord } from "./records.ts";

export interface Question {
  readonly target: string;
  readonly time: number;
  /** Seconds to look back from `time`, and ahead. */
  readonly before: number;
  readonly after: number;
}

export interface Moment extends DecisionRecord {
  readonly nodes: NonNullable<StepRecord["nodes"]> | null;
}

/** Each list is in the order of writing. */
export interface Around {
  readonly earlier: Moment[];
  /** The last decision up to the time asked for. */
  at: Moment | null;
  readonly later: Moment[];
  /** Those of the target, and those of all targets. */
  readonly events: EventRecord[];
  /** What could not be read. */
  readonly gaps: string[];
}

/** Of each list, so many are kept: those nearest to the time. At the default interval it is over an hour. */
const MOST_RECORDS = 1000;

function keepLast<Item>(items: Item[], item: Item): void {
  if (items.push(item) > MOST_RECORDS) items.shift();
}

/** From the files alone. A running daemon's `Journal.around` also has the last minutes. */
export async function recordsAround(directory: string, question: Question): Promise<Around> {
  return gather(await segmentPaths(directory), [], question);
}

export async function gather(
  paths: readonly string[],
  unwritten: readonly Part[],
  { target, time, before, after }: Question,
): Promise<Around> {
  const period = { from: time - before, to: time + after };
  const around: Around = { earlier: [], at: null, later: [], events: [], gaps: [] };
  let nodes: Moment["nodes"] = null;

  function place(moment: Moment): void {
    if (moment.time <= time) {
      if (around.at) keepLast(around.earlier, around.at);
      around.at = moment;
    } else if (around.later.length < MOST_RECORDS) around.later.push(moment);
  }
  async function take(part: Part | Gap, path: string): Promise<void> {
    // A batch of 100 targets takes a Pi a second to unpack, and the control loop must not wait for all of it.
    await setImmediate();
    for (const record of recordsIn(part, path, target)) {
      if (record.kind === "gap") keepLast(around.gaps, record.text);
      else if (record.time < period.from || record.time > period.to) continue;
      else if (record.kind === "step") nodes = record.nodes ?? null;
      else if (record.kind === "decision" && record.target === target) place({ ...record, nodes });
      else if (record.kind === "event" && (record.target ?? target) === target) keepLast(around.events, record);
    }
  }
  for (const path of paths) for await (const part of readParts(path, period)) await take(part, path);
  for (const part of unwritten) await take(part, "memory");
  return around;
}
