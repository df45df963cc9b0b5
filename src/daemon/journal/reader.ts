import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { FORMAT, HEADER_BYTES, headerIn, linesIn, type Part, type Period, partsIn, RECORDS } from "./format.ts";
import { decode, type JournalRecord } from "./records.ts";
import { segmentsIn } from "./segments.ts";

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
