import { createHash } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { functionName } from "../../config/values.ts";
import { type Knowledge, knowledgeOf } from "../../core/knowledge.ts";
import type { ForecastState, WarmStartInputs } from "../../core/policies/predictive/state.ts";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { writeFileAtomically } from "../../util/files.ts";
import { countOf } from "../../util/format.ts";
import type { Logger } from "../../util/log.ts";
import { HABITS_FORMAT, serialiseHabits } from "./habits-format.ts";
import { type Opening, openStored, readStored } from "./stored.ts";

const EXTENSION = ".json.gz";
/** Seconds. A power cut loses little by this, since the monitor's history fills the diary again. */
const SAVE_PERIOD = 6 * 3600;
/** Far more than the 210 kB that habits can come to. */
const MOST_BYTES = 16 * 2 ** 20;

/** What a target's file holds. */
interface Saved {
  readonly digest: string;
  /** Each rehearsal leaves a new object. */
  readonly rehearsed: WarmStartInputs | null;
}

interface Saving {
  readonly isStopping: boolean;
  /** Whether a target has had no request since its file was written. The monitor's history knows of the quiet too. */
  isIdle?(name: string): boolean;
}

const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex");

/** Empty if the bytes fail gzip's checksum, which finds a flipped bit that no schema would. */
function unzip(bytes: Buffer): string {
  try {
    return gunzipSync(bytes, { maxOutputLength: MOST_BYTES }).toString();
  } catch {
    return "";
  }
}

function unreadable(path: string, error: unknown): Failure {
  return new Failure(`${path}: cannot read the saved habits: ${causeOf(error)}; check \`state.directory\``);
}

/** The habits of each predictive target, on disk. `now` is a monotonic clock. */
export class HabitsFiles {
  readonly #directory: string;
  readonly #now: () => number;
  readonly #saved = new Map<string, Saved>();
  /** In the order in which they will be written. */
  readonly #due = new Set<string>();
  #allDueAt: number;

  constructor(stateDirectory: string, now: () => number) {
    this.#directory = join(stateDirectory, "habits");
    this.#now = now;
    this.#allDueAt = now() + SAVE_PERIOD;
  }

  /** Adds every file to `knowledge`, so that a target that is discovered later finds its habits there. */
  async load(knowledge: Knowledge, log: Logger, opening: Opening): Promise<void> {
    for (const name of await this.#names()) {
      const path = this.#pathOf(name);
      const bytes = await readStored(path).catch((error: unknown) => Promise.reject(unreadable(path, error)));
      const text = unzip(bytes);
      const habits = await openStored({ path, text }, HABITS_FORMAT, log, opening);
      if (!habits) continue;
      this.#saved.set(name, { digest: digestOf(text), rehearsed: habits.rehearsed });
      // The price that the rehearsal found was kept with the rest of the knowledge, and is lost with it.
      if (!knowledge.targets.has(name)) habits.rehearsed = null;
      knowledgeOf(knowledge, name).habits = habits;
    }
    if (this.#saved.size > 0)
      log.info(`restored the habits of ${countOf(this.#saved.size, "target")} in ${this.#directory}`);
  }

  /**
   * Writes what has changed: soon after a rehearsal, and otherwise seldom. Only a stop writes more than one file, so
   * the SD card's wear does not grow with the number of targets. Returns those that were written.
   */
  async save(knowledge: Knowledge, { isStopping, isIdle }: Saving): Promise<string[]> {
    const isAllDue = isStopping || this.#now() >= this.#allDueAt;
    if (isAllDue) this.#allDueAt = this.#now() + SAVE_PERIOD;
    for (const [name, { habits }] of knowledge.targets) {
      if (!habits) continue;
      const saved = this.#saved.get(name);
      const hasRehearsed = habits.rehearsed !== null && habits.rehearsed !== saved?.rehearsed;
      if (hasRehearsed || (isAllDue && !(saved && isIdle?.(name)))) this.#due.add(name);
    }
    const written: string[] = [];
    const failures: unknown[] = [];
    for (const name of this.#due) {
      if (written.length > 0 && !isStopping) break;
      const habits = knowledge.targets.get(name)?.habits;
      try {
        if (habits && (await this.#write(name, habits))) written.push(name);
        this.#due.delete(name);
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
    return written;
  }

  async remove(name: string): Promise<void> {
    const path = this.#pathOf(name);
    this.#saved.delete(name);
    await rm(path, { force: true }).catch((error: unknown) => {
      throw new Failure(`${path}: cannot remove these old habits: ${causeOf(error)}; delete the file`);
    });
  }

  /** False if the file was up to date. */
  async #write(name: string, habits: ForecastState): Promise<boolean> {
    const path = this.#pathOf(name);
    const text = serialiseHabits(habits);
    const saved = { digest: digestOf(text), rehearsed: habits.rehearsed };
    const isChanged = saved.digest !== this.#saved.get(name)?.digest;
    try {
      if (isChanged) await writeFileAtomically(path, gzipSync(text));
    } catch (error) {
      throw new Failure(
        `${path}: cannot save the habits: ${causeOf(error)}; scaling goes on, but a restart would forget them`,
      );
    }
    this.#saved.set(name, saved);
    return isChanged;
  }

  /** A function's name is safe as it is. Encoding keeps any other inside the directory too. */
  #pathOf(name: string): string {
    return join(this.#directory, encodeURIComponent(name) + EXTENSION);
  }

  async #names(): Promise<string[]> {
    try {
      const files = (await readdir(this.#directory)).filter((file) => file.endsWith(EXTENSION));
      return files.map((file) => basename(file, EXTENSION)).filter((name) => functionName.safeParse(name).success);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw unreadable(this.#directory, error);
    }
  }
}
