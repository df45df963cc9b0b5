// A target's load on one UTC day, such as history/NAME/2026-01-05.v1.jsonl. Each line is a run without gaps:
//   { "start": 1767574800, "step": 20, "rates": [12.5, 13.05, 11.9] }
// Rate i is in requests a second, for the step that begins at start + i × step.
import { appendFile, mkdir, readdir, readFile, rm, rmdir, truncate } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../../../util/errors.ts";
import { setAside } from "../../../util/files.ts";

/** Rates in an unbroken row: one line of a day's file. */
export interface Run {
  /** When the first rate's step began, in seconds since 1970. */
  readonly start: number;
  readonly step: number;
  readonly rates: number[];
}

export interface Day {
  readonly runs: readonly Run[];
  /** Whether a whole line is unreadable. An unfinished last line is only a write that was cut short. */
  readonly damaged: boolean;
  /** Where an unfinished last line begins, in bytes. */
  readonly tornAt: number | null;
}

// With the version in the name, each release leaves the files of a later one alone.
const NAME = /^\d{4}-\d\d-\d\d\.v1\.jsonl$/;

/** The name of the file for a moment, by its UTC date. Names sort by date. */
export function dayFileName(time: number): string {
  return `${new Date(Math.max(0, time) * 1000).toISOString().slice(0, 10)}.v1.jsonl`;
}

function ifMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (codeOf(error) === "ENOENT") return fallback;
    throw error;
  };
}

/** Oldest first. */
export async function listDayFiles(directory: string): Promise<string[]> {
  const names = await readdir(directory).catch(ifMissing<string[]>([]));
  return names.filter((name) => NAME.test(name)).sort();
}

function parseRun(line: string): Run | null {
  try {
    const { start, step, rates } = JSON.parse(line);
    const isAmount = (value: number): boolean => Number.isFinite(value) && value >= 0;
    return Number.isFinite(start) && isAmount(step) && step > 0 && rates.every(isAmount)
      ? { start, step, rates }
      : null;
  } catch {
    return null;
  }
}

/** Whatever is readable in a day's file. A missing file is an empty day. */
export async function readDay(path: string): Promise<Day> {
  const bytes = await readFile(path).catch(ifMissing(Buffer.alloc(0)));
  const end = bytes.lastIndexOf("\n") + 1;
  const lines = bytes.toString("utf8", 0, end).split("\n").slice(0, -1);
  const runs = lines.flatMap((line) => parseRun(line) ?? []);
  const unfinished = bytes.toString("latin1", end);
  // A cut write leaves the start of a line, or zeros where the file system had not stored it yet.
  const isTorn = /^(\{[\w":,.+[\]}-]*)?\0*$/.test(unfinished);
  return { runs, damaged: runs.length < lines.length || !isTorn, tornAt: unfinished && isTorn ? end : null };
}

/** Adds runs to a day's file, in one write. Returns where the file was put if it was damaged. */
export async function appendToDay(path: string, runs: readonly Run[]): Promise<string | null> {
  await mkdir(dirname(path), { recursive: true });
  const day = await readDay(path);
  const aside = day.damaged ? await setAside(path) : null;
  if (!aside && day.tornAt !== null) await truncate(path, day.tornAt);
  const lines = (aside ? [...day.runs, ...runs] : runs).map((run) => `${JSON.stringify(run)}\n`);
  await appendFile(path, lines.join(""));
  return aside;
}

/** Removes all but the last `keep` days. Going by count and not by age, a clock that is years ahead removes one. */
export async function removeOldDays(directory: string, keep: number): Promise<void> {
  for (const name of (await listDayFiles(directory)).slice(0, -keep)) await rm(join(directory, name), { force: true });
}

/** Removes every day, and the directory unless it holds something else, such as a later release's files. */
export async function removeAllDays(directory: string): Promise<void> {
  for (const name of await listDayFiles(directory)) await rm(join(directory, name), { force: true });
  await rmdir(directory).catch(() => undefined);
}
