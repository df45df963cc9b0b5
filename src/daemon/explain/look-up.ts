// Finds the story of a decision in a journal: a running daemon's, or the files that a stopped one left.

import { isOverdue } from "../../core/settings.ts";
import { noSuch } from "../../util/suggest.ts";
import { recordsAround } from "../journal/around.ts";
import type { Journal } from "../journal/journal.ts";
import { searchBack } from "../journal/latest.ts";
import { segmentPaths } from "../journal/reader.ts";
import { type Explanation, explanationOf } from "./explanation.ts";

export interface Source {
  readonly journal: Pick<Journal, "latest" | "around">;
  readonly window: number;
  readonly interval: number;
  readonly dryRun: boolean;
  /** The wall time, if the daemon is running. */
  readonly now: number | null;
}

/** Seconds for which a decision is followed: time for a Pi to pull an image and start it. */
const FOLLOWED = 300;

export function journalOnDisk(directory: string): Source["journal"] {
  return {
    latest: async (target, time) => searchBack(await segmentPaths(directory), [], target, time),
    around: (question) => recordsAround(directory, question),
  };
}

/** Explains the target's last decision up to `time`. Null if none is recorded. */
export async function lookUp(source: Source, target: string, time: number): Promise<Explanation | null> {
  const { journal, window, interval, dryRun, now } = source;
  const { decision: record, change, since, gaps } = await journal.latest(target, time);
  if (!record) return null;
  const after = Math.max(FOLLOWED, (record.decision.predicted?.horizon ?? 0) + 2 * window);
  const around = await journal.around({ target, time: record.time, after });
  const { nodes, later, events } = around;
  const isGrowing = now !== null && !isOverdue(now - (later.at(-1) ?? record).time, interval);
  return explanationOf({
    record,
    nodes,
    change,
    since: since ?? record.time,
    later,
    events,
    window,
    interval,
    dryRun,
    isGrowing,
    gaps: [...new Set([...gaps, ...around.gaps])],
  });
}

/** Why `lookUp` found nothing, given the names of the targets. */
export function whyUnexplained(target: string, names: readonly string[]): string {
  if (names.includes(target)) return `no decision about ${target} is recorded up to that time`;
  return noSuch("target", target, names);
}
