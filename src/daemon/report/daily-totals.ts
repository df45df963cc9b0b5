// The totals of all targets: a small file for each day, and in memory what has not been added to the files yet.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { createMutex } from "../../util/async.ts";
import { codeOf } from "../../util/errors.ts";
import type { Log } from "../../util/plain-log.ts";
import type { Observed } from "../observer.ts";
import { loadIfPossible, loadStored, readStored, saveStored, unreadable } from "../state/stored.ts";
import type { Round } from "../status.ts";
import { MAX_GAP, type Mark, Tally } from "./tally.ts";
import { addDay, type Day, dateOf, totals } from "./totals.ts";

const counters = z.object({
  source: z.string(),
  ended: z.number(),
  refused: z.number(),
  failed: z.number(),
  slow: z.number().nullable(),
  time: z.number(),
});

/** The marks are saved with the totals that they end, so whatever a crash loses of those is counted again from them. */
const FORMAT = {
  name: "daily totals",
  version: 1,
  isZipped: true,
  schema: z.object({
    targets: z.record(z.string(), totals),
    marks: z.record(z.string(), z.object({ time: z.number(), counters: counters.nullable() })),
  }),
};

const FILE_NAME = /^(\d{4}-\d\d-\d\d)\.json\.gz$/;
/** Files are kept by their number, so that a wrong date cannot delete them. */
const KEPT_DAYS = 400;
/** In memory: in a dry run, or while the disk fails. */
const UNSAVED_DAYS = 31;
/** Seconds for which a day without requests goes unwritten, to spare the SD card. */
const IDLE_PERIOD = 6 * 3600;

/** Dates such as 2026-12-25. Both are included. */
export interface Period {
  readonly from: string;
  readonly to: string;
}

export interface Days {
  /** By date. */
  readonly days: Map<string, Day>;
  /** What could not be read. */
  readonly gaps: string[];
}

const directoryIn = (stateDirectory: string): string => join(stateDirectory, "totals");
const pathOf = (directory: string, date: string): string => join(directory, `${date}.json.gz`);
const isIn = ({ from, to }: Period, date: string): boolean => date >= from && date <= to;

/** Oldest first. */
async function datesIn(directory: string): Promise<string[]> {
  const names = await readdir(directory).catch((error: unknown) =>
    codeOf(error) === "ENOENT" ? [] : Promise.reject(unreadable(directory, FORMAT, error)),
  );
  return names.flatMap((name) => FILE_NAME.exec(name)?.[1] ?? []).sort();
}

/** From the files alone. */
export async function readDays(stateDirectory: string, period: Period): Promise<Days> {
  const directory = directoryIn(stateDirectory);
  const read: Days = { days: new Map(), gaps: [] };
  for (const date of (await datesIn(directory)).filter((one) => isIn(period, one))) {
    const stored = await readStored(pathOf(directory, date), FORMAT).catch(() => "unreadable" as const);
    if (typeof stored === "string") read.gaps.push(`the totals of ${date} are ${stored}, and left out`);
    else if (stored) read.days.set(date, new Map(Object.entries(stored.targets)));
  }
  return read;
}

export class DailyTotals {
  /** Null in a dry run, for which the files are another daemon's. */
  readonly #stateDirectory: string | null;
  readonly #interval: number;
  readonly #log: Log;
  readonly #tallies = new Map<string, Tally>();
  readonly #unsaved = new Map<string, Day>();
  /** A read that overlapped a write would see a part twice, or not at all. */
  readonly #inTurn = createMutex();

  constructor(stateDirectory: string | null, interval: number, log: Log) {
    this.#stateDirectory = stateDirectory;
    this.#interval = interval;
    this.#log = log;
  }

  /** Takes up counting where the last run ended, if that was shortly before `now`. */
  async load(now: number): Promise<void> {
    if (this.#stateDirectory === null) return;
    for (const date of new Set([dateOf(now - MAX_GAP), dateOf(now)])) {
      const path = pathOf(directoryIn(this.#stateDirectory), date);
      const stored = await loadIfPossible(path, FORMAT, this.#log);
      for (const [name, mark] of Object.entries(stored?.marks ?? {})) this.#tallies.set(name, new Tally(mark));
    }
  }

  noteRound({ time, targets }: Round, seen: ReadonlyMap<string, Observed>): void {
    const day = this.#unsaved.get(dateOf(time)) ?? new Map();
    for (const [name, status] of Object.entries(targets)) {
      const observed = seen.get(name);
      const tally = this.#tallies.get(name) ?? new Tally(null);
      this.#tallies.set(name, tally);
      const counted = observed && tally.count(time, this.#interval, observed, status);
      if (counted) addDay(day, [[name, counted]]);
    }
    for (const [name, { mark }] of this.#tallies)
      if (!Object.hasOwn(targets, name) && Math.abs(time - (mark?.time ?? 0)) > MAX_GAP) this.#tallies.delete(name);
    if (day.size > 0) this.#unsaved.set(dateOf(time), day);
    for (const date of [...this.#unsaved.keys()].slice(0, -UNSAVED_DAYS)) this.#unsaved.delete(date);
  }

  /** As `readDays`, with what has not been written yet. */
  read(period: Period): Promise<Days> {
    return this.#inTurn(async () => {
      const directory = this.#stateDirectory;
      const { days, gaps } = directory === null ? { days: new Map(), gaps: [] } : await readDays(directory, period);
      for (const [date, day] of this.#unsaved)
        if (isIn(period, date)) days.set(date, addDay(days.get(date) ?? new Map(), day));
      return { days, gaps };
    });
  }

  save({ isStopping }: { readonly isStopping: boolean }): Promise<void> {
    return this.#inTurn(async () => {
      const all = [...this.#unsaved.values()].flatMap((day) => [...day.values()]);
      const isDue = all.some(({ requests, seconds }) => isStopping || requests > 0 || seconds >= IDLE_PERIOD);
      if (this.#stateDirectory === null || !isDue) return;
      const directory = directoryIn(this.#stateDirectory);
      // The newest first, since a crash between two files should rather lose a part than count it twice.
      for (const date of [...this.#unsaved.keys()].reverse()) await this.#write(pathOf(directory, date), date);
      for (const date of (await datesIn(directory)).slice(0, -KEPT_DAYS)) await rm(pathOf(directory, date));
    });
  }

  async #write(path: string, date: string): Promise<void> {
    const stored = await loadStored(path, FORMAT, this.#log, { readOnly: false });
    const added = this.#unsaved.get(date) ?? new Map();
    this.#unsaved.delete(date);
    const targets = Object.fromEntries(addDay(new Map(Object.entries(stored?.targets ?? {})), added));
    const marks: Record<string, Mark> = {};
    for (const [name, { mark }] of this.#tallies) if (mark) marks[name] = mark;
    try {
      await saveStored(path, FORMAT, { targets, marks });
    } catch (error) {
      this.#unsaved.set(date, addDay(added, this.#unsaved.get(date) ?? []));
      throw error;
    }
  }
}
