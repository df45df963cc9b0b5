// What happened to every target at a time, put together from each one's explanations.
import type { Explanation } from "../daemon/explain/explanation.ts";
import { isChange } from "../daemon/journal/records.ts";
import { readParts, recordsIn, segmentPaths } from "../daemon/journal/segments.ts";
import { localTime, type Span } from "./at-option.ts";

/** Explains a target's last decision up to a time, or its last of all. Null if none is recorded. */
export type Find = (target: string, time: number | undefined) => Promise<Explanation | null>;

export interface Overview {
  /** Oldest first. */
  readonly changes: readonly Explanation[];
  /** The last decision of each target that has no change, the most recently changed first. */
  readonly unchanged: readonly Explanation[];
  /** What is left out, and why. */
  readonly omitted: readonly { readonly target: string; readonly reason: string }[];
  readonly gaps: readonly string[];
}

/** For each target: a minute's rounds at the default interval. Each costs a search of the journal. */
const MAX_CHANGES = 12;
/** Rounds are timed to the millisecond. */
const INSTANT = 0.0005;
/** Seconds. Rounds go on while the targets are asked for in turn. */
const MAX_LAG = 60;

/** A dry run, or a write that does not take, makes the same change in every round. */
const isRepeat = ({ decision: a }: Explanation, { decision: b }: Explanation): boolean =>
  a.previous === b.previous && a.replicas === b.replicas;

/** The changes from `last` back to the time `from`, oldest first. Before `cutAt` there are more. */
async function changesSince(
  from: number,
  last: Explanation,
  find: Find,
): Promise<{ changes: Explanation[]; cutAt?: number }> {
  const changes: Explanation[] = [];
  let latest: Explanation | null = last;
  for (let count = 0; latest?.lastChange && latest.lastChange.time >= from; count++) {
    const time: number = latest.lastChange.time;
    if (count === MAX_CHANGES) return { changes, cutAt: time };
    const change: Explanation | null = time === latest.time ? latest : await find(last.target, time);
    if (change && !(changes[0] && isRepeat(change, changes[0]))) changes.unshift(change);
    latest = time > from ? await find(last.target, time - INSTANT) : null;
  }
  return { changes };
}

/** One target at a time, since the daemon's journal serves one reader at a time. */
export async function overviewOf(targets: readonly string[], span: Span | undefined, find: Find): Promise<Overview> {
  const lasts = new Map<string, Explanation | null>();
  for (const target of targets) lasts.set(target, await find(target, span?.to));
  const lastRound = Math.max(...Array.from(lasts.values(), (last) => last?.time ?? -Infinity));
  const from = span?.from ?? Infinity;

  const changes: Explanation[] = [];
  const unchanged: Explanation[] = [];
  const omitted: Overview["omitted"][number][] = [];
  for (const [target, last] of lasts) {
    if (!last) omitted.push({ target, reason: "no decision is recorded up to that time" });
    else if (last.time < Math.min(from, lastRound - MAX_LAG))
      omitted.push({ target, reason: `its last decision before then was at ${localTime(last.time)}` });
    else {
      const own = await changesSince(isChange(last.decision) ? Math.min(from, last.time) : from, last, find);
      changes.push(...own.changes);
      if (own.changes.length === 0) unchanged.push(last);
      if (own.cutAt !== undefined)
        omitted.push({ target, reason: `its changes up to ${localTime(own.cutAt)}; ask for a shorter time` });
    }
  }
  changes.sort((a, b) => a.time - b.time);
  unchanged.sort((a, b) => (b.lastChange?.time ?? 0) - (a.lastChange?.time ?? 0));
  return { changes, unchanged, omitted, gaps: [...new Set([...changes, ...unchanged].flatMap(({ gaps }) => gaps))] };
}

/** The targets that the journal has in a span, or else in the last round before it. The config may have others by now. */
export async function targetsOnDisk(directory: string, span: Span | undefined): Promise<string[]> {
  const { from, to } = span ?? { from: Infinity, to: Infinity };
  const names = new Set<string>();
  let since: number | undefined;
  for (const path of (await segmentPaths(directory)).reverse()) {
    for await (const part of readParts(path, { from: -Infinity, to }, { newestFirst: true })) {
      for (const record of recordsIn(part, path).reverse()) {
        if (record.kind !== "decision" || record.time > to) continue;
        since ??= Math.min(from, record.time);
        if (record.time < since) return [...names];
        names.add(record.target);
      }
    }
  }
  return [...names];
}
