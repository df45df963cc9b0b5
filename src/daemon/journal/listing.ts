import { readParts, recordsIn, segmentPaths } from "./reader.ts";
import { type DecisionRecord, type EventRecord, isChange, type JournalRecord } from "./records.ts";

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
