// The state directory: its lock, when the knowledge is written, and how long it is kept.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, realpath, rm, stat } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import type { Knowledge } from "../../core/knowledge.ts";
import { pause } from "../../util/async.ts";
import { codeOf, Failure, messageOf } from "../../util/errors.ts";
import type { Logger } from "../../util/log.ts";
import type { Context } from "../context.ts";
import type { Round } from "../status.ts";
import { KnowledgeFile } from "./knowledge-file.ts";
import { PolicyFiles } from "./policy-files.ts";
import type { Opening } from "./stored.ts";

/** Seconds between saves. Each writes the knowledge and one of the policies' files at most: 192 writes a day. */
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

/** The knowledge and the policies' files on disk. `now` is a monotonic clock. */
export class State {
  readonly #directory: string;
  readonly #log: Logger;
  readonly #now: () => number;
  readonly #file: KnowledgeFile;
  readonly #policyFiles: PolicyFiles;
  /** The targets that have had requests since their policy's file was written. */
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
    this.#policyFiles = new PolicyFiles(directory, now);
    this.#prunedAt = now();
  }

  async load(opening: Opening): Promise<Knowledge> {
    const knowledge = await this.#file.load(this.#log, opening);
    await this.#policyFiles.load(knowledge, this.#log, opening);
    if (opening.readOnly) return knowledge;
    await removeTemporaryFiles(this.#directory, /^(knowledge|overrides)\.json\.tmp$/);
    for (const directory of this.#policyFiles.directories) await removeTemporaryFiles(directory, /\.json\.gz\.tmp$/);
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
      this.#log.info({ target: name }, `${name} has not been a target for 30 days; forgetting what was learned of it`);
      await this.#policyFiles.remove(name);
    }
    return names;
  }

  async save(knowledge: Knowledge, { isStopping }: { readonly isStopping: boolean }): Promise<void> {
    // In this order, so that no crash leaves a checkpoint without the learned state that goes with it.
    const now = this.#now();
    if (isStopping || isDue(this.#savedAt, now)) {
      await this.#file.save(knowledge, { isIdle: this.#isIdle });
      this.#savedAt = now;
      this.#isIdle = true;
    }
    const isIdle = (name: string): boolean => !this.#busy.has(name);
    for (const name of await this.#policyFiles.save(knowledge, { isStopping, isIdle })) this.#busy.delete(name);
  }
}

/** Resolves to what went wrong, which is then a fault too, or to null. */
async function attempt({ faults }: Context, source: string, work: Promise<void>): Promise<string | null> {
  const problem = await work.then(() => null, messageOf);
  faults.set(source, ...(problem === null ? [] : [problem]));
  return problem;
}

export function saveOverrides(context: Context): Promise<string | null> {
  return attempt(context, "saving-overrides", context.overrides.save());
}

/** A save that failed is tried again each interval, so that the fault ends when its cause does. */
export async function keepSaving(context: Context, state: State, knowledge: Knowledge): Promise<void> {
  const { config, targets, monitor, overrides, stopping } = context;
  async function save(isStopping: boolean): Promise<void> {
    const gone = await state.prune(knowledge, targets);
    for (const name of gone) overrides.delete(name);
    // Before the save, so that a crash between the two leaves no history that nobody will come back for.
    await Promise.all(gone.map((name) => monitor.forget?.(name)));
    await state.save(knowledge, { isStopping });
  }
  // The first comes early, so that whoever starts the daemon is still there to learn of a full or read-only disk.
  let wait = Math.min(SAVE_PERIOD, config.window);
  let isStopping: boolean;
  do {
    await pause(wait, stopping);
    isStopping = stopping.aborted;
    const problems = [await attempt(context, "saving", save(isStopping)), await saveOverrides(context)];
    wait = problems.some((problem) => problem !== null) ? config.interval : SAVE_PERIOD;
  } while (!isStopping);
}

/** For what only operators read. A save that failed waits for the next. */
export async function keepSavingRecord(
  context: Context,
  source: string,
  record: { save(when: { readonly isStopping: boolean }): Promise<void> },
): Promise<void> {
  let isStopping: boolean;
  do {
    await pause(SAVE_PERIOD, context.stopping);
    isStopping = context.stopping.aborted;
    await attempt(context, source, record.save({ isStopping }));
  } while (!isStopping);
}

/** A shorter name is padded by some releases of Node and not by others, which would then miss each other. */
const NAME_LENGTH = 108;

async function identityOf(directory: string): Promise<string> {
  await mkdir(directory, { recursive: true });
  const { dev, ino } = await stat(directory, { bigint: true });
  return createHash("sha256")
    .update(`${dev} ${ino} ${await realpath(directory)}`)
    .digest("hex");
}

/**
 * Keeps a second daemon out of the state directory, and returns the way to let go. The lock is one of Linux's abstract
 * sockets: the kernel frees it with the process, so no kill or power cut leaves it behind, and a full disk is no matter.
 */
export async function lockStateDirectory(directory: string): Promise<() => void> {
  if (process.platform !== "linux") return () => {};
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(`\0fuzzyscale-${await identityOf(directory)}`.padEnd(NAME_LENGTH, "-")), "listening");
  } catch (error) {
    // A directory that cannot be made is named when it is read or written, and is no reason not to scale.
    if (codeOf(error) !== "EADDRINUSE") return () => {};
    throw new Failure(
      `${directory}: another daemon is running on this state directory; stop it first, or use --dry-run`,
    );
  }
  return () => void server.close();
}
