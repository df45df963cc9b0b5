// Finds records in the journal: what followed a round, a target's last decision before a time, and the last entries.
import { setImmediate } from "node:timers/promises";
import { type Part, RECORDS } from "./format.ts";
import { type DecisionRecord, type EventRecord, isChange, type JournalRecord, type StepRecord } from "./records.ts";
import { type Gap, readParts, recordsIn, segmentPaths } from "./segments.ts";

export interface AroundQuery {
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
const MAX_RECORDS = 1000;

function keep<Item>(items: Item[], item: Item): void {
  if (items.length < MAX_RECORDS) items.push(item);
}

/** From the files alone. A running daemon's `Journal.around` also has the last minutes. */
export async function recordsAround(directory: string, query: AroundQuery): Promise<Around> {
  return gather(await segmentPaths(directory), [], query);
}

export async function gather(
  paths: readonly string[],
  unwritten: readonly Part[],
  { target, time, after }: AroundQuery,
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

export interface Latest {
  decision: DecisionRecord | null;
  change: DecisionRecord | null;
  /** The time of the target's oldest decision that was looked at. */
  since: number | null;
  /** What could not be read. */
  readonly gaps: string[];
}

/** 32 MB of text: days of one target, or about an hour of a hundred. More would keep a Pi busy for too long. */
const MAX_PARTS = 512;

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
  let left = MAX_PARTS;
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

export type Entry = DecisionRecord | EventRecord;

export interface Selection {
  readonly target?: string | undefined;
  /** Also the decisions that left the count as it was. */
  readonly all?: boolean | undefined;
  readonly last: number;
}

function isSelected(record: JournalRecord, { target, all }: Selection): record is Entry {
  if (record.kind !== "decision" && record.kind !== "event") return false;
  if (target !== undefined && (record.target ?? target) !== target) return false;
  return record.kind === "event" || all || isChange(record.decision);
}

/** The last entries, oldest first. No more segments are read than they need. */
export async function lastEntries(
  directory: string,
  selection: Selection,
): Promise<{ entries: Entry[]; gaps: string[] }> {
  let entries: Entry[] = [];
  const gaps = new Set<string>();
  for (const path of (await segmentPaths(directory)).reverse()) {
    const wanted = selection.last - entries.length;
    if (wanted <= 0) break;
    const found: Entry[] = [];
    for await (const part of readParts(path)) {
      for (const record of recordsIn(part, path, selection.target)) {
        if (record.kind === "gap") gaps.add(record.text);
        else if (isSelected(record, selection)) found.push(record);
      }
      if (found.length > 2 * wanted) found.splice(0, found.length - wanted);
    }
    entries = found.slice(-wanted).concat(entries);
  }
  return { entries, gaps: [...gaps] };
}
