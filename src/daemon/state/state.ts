// When the knowledge is written, and how long it is kept.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Knowledge } from "../../core/knowledge.ts";
import type { Logger } from "../../util/log.ts";
import type { Round } from "../status.ts";
import { HabitsFiles } from "./habits-files.ts";
import { KnowledgeFile } from "./knowledge-file.ts";
import type { Opening } from "./stored.ts";

/** Seconds between saves. Each writes the knowledge and one target's habits at most: 192 writes a day. */
export const SAVE_PERIOD = 900;
/** Seconds of running without a target, after which it is forgotten. */
const KEPT_WHEN_GONE = 30 * 86400;

/** False for a retry: one file that fails must not have the sound ones written again and again. A timer may be early. */
function isDue(savedAt: number, now: number): boolean {
  return now - savedAt >= SAVE_PERIOD - 1;
}

/** A kill in mid-write leaves one of these, and one whose target never returns would stay for ever. */
async function removeTemporaryFiles(directory: string, pattern: RegExp): Promise<void> {
  const names = await readdir(directory).catch(() => []);
  await Promise.allSettled(names.filter((name) => pattern.test(name)).map((name) => rm(join(directory, name))));
}

/** The knowledge and the habits on disk. `now` is a monotonic clock. */
export class State {
  readonly #directory: string;
  readonly #log: Logger;
  readonly #now: () => number;
  readonly #file: KnowledgeFile;
  readonly #habits: HabitsFiles;
  /** The targets that have had requests since their habits were written. */
  readonly #busy = new Set<string>();
  /** Not at first, so that the first save tries the disk. */
  #isIdle = false;
  #prunedAt: number;
  #savedAt = -Infinity;

  constructor(directory: string, log: Logger, now: () => number) {
    this.#directory = directory;
    this.#log = log;
    this.#now = now;
    this.#file = new KnowledgeFile(directory);
    this.#habits = new HabitsFiles(directory, now);
    this.#prunedAt = now();
  }

  async load(opening: Opening): Promise<Knowledge> {
    const knowledge = await this.#file.load(this.#log, opening);
    await this.#habits.load(knowledge, this.#log, opening);
    if (opening.readOnly) return knowledge;
    await removeTemporaryFiles(this.#directory, /^(knowledge|overrides)\.json\.tmp$/);
    await removeTemporaryFiles(join(this.#directory, "habits"), /\.json\.gz\.tmp$/);
    return knowledge;
  }

  noteRound({ targets }: Round): void {
    for (const [name, { decision }] of Object.entries(targets)) {
      if (!decision.traffic?.rate && !decision.traffic?.throughput) continue;
      this.#busy.add(name);
      this.#isIdle = false;
    }
  }

  /** Forgets the targets that have been gone for long, and returns their names. */
  async prune(knowledge: Knowledge, targets: ReadonlyMap<string, unknown>): Promise<string[]> {
    const { goneFor } = this.#file;
    const elapsed = this.#now() - this.#prunedAt;
    this.#prunedAt += elapsed;
    for (const name of knowledge.targets.keys()) {
      if (targets.has(name)) goneFor.delete(name);
      else goneFor.set(name, Math.round((goneFor.get(name) ?? 0) + elapsed));
    }
    const names = [...goneFor].filter(([, seconds]) => seconds >= KEPT_WHEN_GONE).map(([name]) => name);
    for (const name of names) {
      knowledge.targets.delete(name);
      goneFor.delete(name);
      this.#busy.delete(name);
      this.#log.info({ target: name }, `${name} has been no target for 30 days; forgetting what was learned of it`);
      await this.#habits.remove(name);
    }
    return names;
  }

  async save(knowledge: Knowledge, { isStopping }: { readonly isStopping: boolean }): Promise<void> {
    // In this order, so that no crash leaves a rehearsal marked as done without the price that it found.
    const now = this.#now();
    if (isStopping || isDue(this.#savedAt, now)) {
      await this.#file.save(knowledge, { isIdle: this.#isIdle });
      this.#savedAt = now;
      this.#isIdle = true;
    }
    const isIdle = (name: string): boolean => !this.#busy.has(name);
    for (const name of await this.#habits.save(knowledge, { isStopping, isIdle })) this.#busy.delete(name);
  }
}
