// Writes and reads the journal's files. They are numbered, not dated, so a clock that jumps cannot put them out of order.
import { constants, type FileHandle, mkdir, open, readdir, rm, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JournalLimits } from "../../config/config.ts";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import {
  FORMAT,
  HEADER_BYTES,
  headerIn,
  lengthOf,
  linesIn,
  type Part,
  type Period,
  partsIn,
  RECORDS,
} from "./format.ts";
import { decode, type JournalRecord } from "./records.ts";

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

/** Stands where something could not be read, and says what and why. */
export interface Gap {
  readonly kind: "gap";
  readonly text: string;
}

const ALL_TIME: Period = { from: -Infinity, to: Infinity };

function unreadable(path: string, error: unknown): Failure {
  return new Failure(`${path}: cannot read the journal: ${causeOf(error)}; check \`state.directory\``);
}

/** Oldest first. */
export async function segmentPaths(directory: string): Promise<string[]> {
  const names = await segmentsIn(directory).catch((error: unknown) => Promise.reject(unreadable(directory, error)));
  return names.map((name) => join(directory, name));
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

const gapIn = (path: string, text: string): Gap => ({ kind: "gap", text: `${path}: ${text}` });

interface Place {
  readonly at: number;
  readonly bytes: number;
}

/** Where the batches that reach into `period` lie, and last, why the rest of the file cannot be read. */
async function placesIn(file: FileHandle, path: string, period: Period): Promise<(Place | Gap)[]> {
  const places: Place[] = [];
  const { size } = await file.stat();
  for (let at = 0; at < size; ) {
    const header = headerIn(await readAt(file, at, HEADER_BYTES));
    const end = at + HEADER_BYTES + (header?.bytes ?? 0);
    if (!header || end > size) return [...places, gapIn(path, `is cut off or damaged from byte ${at} on`)];
    if (header.format > FORMAT)
      return [...places, gapIn(path, `format ${header.format} is from a newer fuzzyscale; upgrade to read it`)];
    // The header has no checksum, and a batch whose times are damaged must not go missing unnamed.
    const isElsewhen = header.from <= header.to && (header.from > period.to || header.to < period.from);
    if (!isElsewhen) places.push({ at, bytes: header.bytes });
    at = end;
  }
  return places;
}

/** The parts of each batch that reaches into `period`. Of the other batches, only the header is read. */
export async function* readParts(
  path: string,
  period = ALL_TIME,
  { newestFirst = false } = {},
): AsyncGenerator<Part | Gap> {
  const inOrder = <Item>(items: Item[]): Item[] => (newestFirst ? items.reverse() : items);
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    for (const place of inOrder(await placesIn(file, path, period))) {
      if ("text" in place) yield place;
      else {
        const parts = partsIn(await readAt(file, place.at + HEADER_BYTES, place.bytes));
        yield* parts ? inOrder(parts) : [gapIn(path, `the batch at byte ${place.at} is damaged`)];
      }
    }
  } catch (error) {
    // A running daemon may have dropped the segment since it was listed.
    if (codeOf(error) !== "ENOENT") throw unreadable(path, error);
  } finally {
    await file?.close();
  }
}

/** With `target`, the decisions about other targets are left out, unparsed. */
export function recordsIn(part: Part | Gap, path: string, target?: string): (JournalRecord | Gap)[] {
  if ("text" in part) return [part];
  if (part.kind !== RECORDS) return [];
  const lines = linesIn(part);
  const gap = gapIn(path, "some records are damaged");
  if (!lines) return [gap];
  const mark = `"target":${JSON.stringify(target)}`;
  const isWanted = (line: string): boolean => !line.startsWith('{"kind":"decision"') || line.includes(mark);
  return (target === undefined ? lines : lines.filter(isWanted)).map((line) => decode(line) ?? gap);
}
