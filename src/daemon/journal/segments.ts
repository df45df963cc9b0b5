// The journal's files. They are numbered, not dated, so a clock that jumps cannot put them out of order.
import { constants, mkdir, open, readdir, rm, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JournalLimits } from "../../config/config.ts";
import { codeOf } from "../../util/errors.ts";
import { lengthOf } from "./format.ts";

const NAME = /^\d{10}\.fsj$/;

export function journalDirectory(stateDirectory: string): string {
  return join(stateDirectory, "journal");
}

/** Their names, oldest first. */
export async function segmentsIn(directory: string): Promise<string[]> {
  try {
    return (await readdir(directory)).filter((name) => NAME.test(name)).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

export class SegmentWriter {
  readonly #directory: string;
  #current: { readonly path: string; readonly bytes: number } | null = null;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** The next batch goes into a new file. */
  endSegment(): void {
    this.#current = null;
  }

  /** Makes room first, so the size is never passed. A failure ends the segment, which therefore never has a gap. */
  async append(batch: readonly Buffer[], limits: JournalLimits, now: number): Promise<void> {
    const current = this.#current;
    this.#current = null;
    const names = await segmentsIn(this.#directory);
    const next = `${String(Number.parseInt(names.at(-1) ?? "0", 10) + 1).padStart(10, "0")}.fsj`;
    const { path, bytes } = current ?? { path: join(this.#directory, next), bytes: 0 };
    const grown = bytes + lengthOf(batch);
    if (grown > limits.size) throw new Error("`journal.size` is too small for a snapshot of all targets");
    const others = names.map((name) => join(this.#directory, name)).filter((other) => other !== path);
    await prune(others, limits.size - grown, now - limits.age);
    await mkdir(this.#directory, { recursive: true });
    const file = await open(path, current ? constants.O_WRONLY | constants.O_APPEND : "ax");
    try {
      await writeFile(file, batch);
      await file.datasync();
    } catch (error) {
      // Readers pass over a torn batch, so this only gives its room back, and may fail too.
      await (current ? truncate(path, bytes) : rm(path)).catch(() => {});
      throw error;
    } finally {
      await file.close();
    }
    this.#current = { path, bytes: grown };
  }
}

/** Keeps the newest of `paths` that fit into `room` bytes and were written to since the time `since`. */
async function prune(paths: readonly string[], room: number, since: number): Promise<void> {
  let bytes = 0;
  for (const path of paths.toReversed()) {
    const { size, mtimeMs } = await stat(path);
    bytes += size;
    if (bytes > room || mtimeMs / 1000 < since) await rm(path, { force: true });
  }
}
