// The large state of policies: a folder for each policy that has any, and in it a file for each target.

import { createHash } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { functionName } from "../../config/values.ts";
import { type Knowledge, knowledgeOf } from "../../core/knowledge.ts";
import { ALL_POLICIES } from "../../core/policies/index.ts";
import type { LargeState } from "../../core/policies/policy.ts";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { writeFileAtomically } from "../../util/files.ts";
import { countOf } from "../../util/format.ts";
import type { Logger } from "../../util/log.ts";
import { type Opening, openStored, readStored } from "./stored.ts";

const EXTENSION = ".json.gz";
/** Seconds. A power cut loses little by this, since the monitor's history fills the load history again. */
const SAVE_PERIOD = 6 * 3600;
/** Far more than the 210 kB that such a file can come to. */
const MOST_BYTES = 16 * 2 ** 20;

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

const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex");

/** Empty if the bytes fail gzip's checksum, which finds a flipped bit that no schema would. */
function unzip(bytes: Buffer): string {
  try {
    return gunzipSync(bytes, { maxOutputLength: MOST_BYTES }).toString();
  } catch {
    return "";
  }
}

/** One policy's files. */
class Folder {
  readonly path: string;
  readonly #policy: string;
  readonly #format: LargeState<unknown>;
  readonly #saved = new Map<string, Saved>();
  /** In the order in which they will be written. */
  readonly #due = new Set<string>();

  constructor(stateDirectory: string, policy: string, format: LargeState<unknown>) {
    this.path = join(stateDirectory, format.folder);
    this.#policy = policy;
    this.#format = format;
  }

  async load(knowledge: Knowledge, learned: ReadonlySet<string>, log: Logger, opening: Opening): Promise<void> {
    for (const name of await this.#names()) {
      const path = this.#pathOf(name);
      const text = unzip(
        await readStored(path).catch((error: unknown) => Promise.reject(this.#unreadable(path, error))),
      );
      const state = await openStored({ path, text }, this.#format, log, opening);
      if (!state) continue;
      this.#saved.set(name, { digest: digestOf(text), checkpoint: this.#format.checkpointOf(state) });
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
    const { folder, version } = this.#format;
    const path = this.#pathOf(name);
    const text = JSON.stringify({ version, ...this.#format.toJson(state) });
    const saved = { digest: digestOf(text), checkpoint: this.#format.checkpointOf(state) };
    const isChanged = saved.digest !== this.#saved.get(name)?.digest;
    try {
      if (isChanged) await writeFileAtomically(path, gzipSync(text));
    } catch (error) {
      throw new Failure(
        `${path}: cannot save the ${folder}: ${causeOf(error)}; scaling goes on, but a restart would forget them`,
      );
    }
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
      throw this.#unreadable(this.path, error);
    }
  }

  #unreadable(path: string, error: unknown): Failure {
    return new Failure(
      `${path}: cannot read the saved ${this.#format.folder}: ${causeOf(error)}; check \`state.directory\``,
    );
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
