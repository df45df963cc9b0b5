// The large state of policies: a folder for each policy that has any, and in it a file for each target.

import { createHash } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { functionName } from "../../config/values.ts";
import { type Knowledge, knowledgeOf } from "../../core/knowledge.ts";
import { ALL_POLICIES } from "../../core/policies/index.ts";
import type { LargeState } from "../../core/policies/policy.ts";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { countOf } from "../../util/format.ts";
import type { Logger } from "../../util/log.ts";
import { type Format, loadStored, type Opening, saveStored, unreadable } from "./stored.ts";

const EXTENSION = ".json.gz";
/** Seconds. A power cut loses little by this, since the monitor's history fills the load history again. */
const SAVE_PERIOD = 6 * 3600;

/** What a target's file holds. */
interface Saved {
  readonly digest: string;
  readonly checkpoint: object | null;
}

interface Saving {
  readonly isStopping: boolean;
  /** Whether a target has had no request since its file was written. The monitor's history knows of the quiet too. */
  isIdle?(name: string): boolean;
}

/** One policy's files. */
class Folder {
  readonly path: string;
  readonly #policy: string;
  readonly #format: LargeState<unknown> & Format<unknown>;
  readonly #saved = new Map<string, Saved>();
  /** In the order in which they will be written. */
  readonly #due = new Set<string>();

  constructor(stateDirectory: string, policy: string, format: LargeState<unknown>) {
    this.path = join(stateDirectory, format.folder);
    this.#policy = policy;
    this.#format = { ...format, name: format.folder, isZipped: true };
  }

  async load(knowledge: Knowledge, learned: ReadonlySet<string>, log: Logger, opening: Opening): Promise<void> {
    for (const name of await this.#names()) {
      const state = await loadStored(this.#pathOf(name), this.#format, log, opening);
      if (!state) continue;
      this.#saved.set(name, this.#summarise(state));
      if (!learned.has(name)) this.#format.dropCheckpoint(state);
      knowledgeOf(knowledge, name).large[this.#policy] = state;
    }
    if (this.#saved.size > 0)
      log.info(`restored the ${this.#format.folder} of ${countOf(this.#saved.size, "target")} in ${this.path}`);
  }

  /** The targets whose files are to be written: after a new checkpoint, or when all are, unless they were idle. */
  due({ targets }: Knowledge, isAllDue: boolean, isIdle: Saving["isIdle"]): string[] {
    for (const [name, { large }] of targets) {
      const state = large[this.#policy];
      if (!state) continue;
      const [saved, checkpoint] = [this.#saved.get(name), this.#format.checkpointOf(state)];
      const isNew = checkpoint !== null && checkpoint !== saved?.checkpoint;
      if (isNew || (isAllDue && !(saved && isIdle?.(name)))) this.#due.add(name);
    }
    return [...this.#due];
  }

  /** False if there was nothing new to write. */
  async write({ targets }: Knowledge, name: string): Promise<boolean> {
    const state = targets.get(name)?.large[this.#policy];
    if (!state) {
      this.#due.delete(name);
      return false;
    }
    const saved = this.#summarise(state);
    const isChanged = saved.digest !== this.#saved.get(name)?.digest;
    if (isChanged) await saveStored(this.#pathOf(name), this.#format, this.#format.toJson(state));
    this.#saved.set(name, saved);
    this.#due.delete(name);
    return isChanged;
  }

  async remove(name: string): Promise<void> {
    const path = this.#pathOf(name);
    this.#saved.delete(name);
    await rm(path, { force: true }).catch((error: unknown) => {
      throw new Failure(`${path}: cannot remove these old ${this.#format.folder}: ${causeOf(error)}; delete the file`);
    });
  }

  #summarise(state: unknown): Saved {
    const text = JSON.stringify(this.#format.toJson(state));
    return { digest: createHash("sha256").update(text).digest("hex"), checkpoint: this.#format.checkpointOf(state) };
  }

  /** A function's name is safe as it is. Encoding keeps any other inside the directory too. */
  #pathOf(name: string): string {
    return join(this.path, encodeURIComponent(name) + EXTENSION);
  }

  async #names(): Promise<string[]> {
    try {
      const files = (await readdir(this.path)).filter((file) => file.endsWith(EXTENSION));
      return files.map((file) => basename(file, EXTENSION)).filter((name) => functionName.safeParse(name).success);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw unreadable(this.path, this.#format, error);
    }
  }
}

/** `now` is a monotonic clock. */
export class PolicyFiles {
  readonly #folders: readonly Folder[];
  readonly #now: () => number;
  #allDueAt: number;

  constructor(stateDirectory: string, now: () => number) {
    this.#folders = ALL_POLICIES.flatMap(({ name, large }) => (large ? new Folder(stateDirectory, name, large) : []));
    this.#now = now;
    this.#allDueAt = now() + SAVE_PERIOD;
  }

  get directories(): string[] {
    return this.#folders.map(({ path }) => path);
  }

  /** Adds every file to `knowledge`, so that a target that is discovered later finds its state there. */
  async load(knowledge: Knowledge, log: Logger, opening: Opening): Promise<void> {
    const learned = new Set(knowledge.targets.keys());
    for (const folder of this.#folders) await folder.load(knowledge, learned, log, opening);
  }

  /**
   * Writes what has changed: soon after a checkpoint, and otherwise seldom. Only a stop writes more than one file, so
   * the SD card's wear does not grow with the number of targets. Returns the targets that were written.
   */
  async save(knowledge: Knowledge, { isStopping, isIdle }: Saving): Promise<string[]> {
    const isAllDue = isStopping || this.#now() >= this.#allDueAt;
    if (isAllDue) this.#allDueAt = this.#now() + SAVE_PERIOD;
    const due = this.#folders.flatMap((folder) =>
      folder.due(knowledge, isAllDue, isIdle).map((name) => ({ folder, name })),
    );
    const written: string[] = [];
    const failures: unknown[] = [];
    for (const { folder, name } of due) {
      if (written.length > 0 && !isStopping) break;
      try {
        if (await folder.write(knowledge, name)) written.push(name);
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
    return written;
  }

  async remove(name: string): Promise<void> {
    for (const folder of this.#folders) await folder.remove(name);
  }
}
