// The bytes of a segment, such as 0000000042.fsj. It is a row of batches, and starts with a snapshot of the settings and
// the knowledge, so that it replays on its own. Numbers are little-endian. A batch, by its bytes:
//
//   3, 1      "FSJ", and the format's version
//   4         the length of its parts
//   8, 8      the times of its earliest and its latest record, as doubles
//   the rest  parts: a kind (1 byte), a length (4 bytes), and that many bytes of gzip
//
// A part of kind 1 is lines of JSON (records.ts). One of kind 2 is a piece of a snapshot in V8's serialisation.

import { deserialize, serialize } from "node:v8";
import { constants, gunzipSync, gzipSync } from "node:zlib";
import type { Knowledge } from "../../core/knowledge.ts";
import type { TargetState } from "../../core/state.ts";

export const FORMAT = 1;
const MAGIC = "FSJ";
export const HEADER_BYTES = 24;
const PART_HEADER_BYTES = 5;
/** Far above any part that is written, so that a damaged one cannot take all memory. */
const MAX_PART_BYTES = 64 * 2 ** 20;

export const RECORDS = 1;
export const KNOWLEDGE = 2;

/** Wall times, both included. */
export interface Period {
  readonly from: number;
  readonly to: number;
}

export interface Header extends Period {
  readonly format: number;
  /** Of the parts that follow. */
  readonly bytes: number;
}

export interface Part {
  readonly kind: number;
  readonly zipped: Buffer;
}

/** A snapshot is cut up by target, so that it is never in memory whole, and one target can be stored again alone. */
export type Piece =
  { readonly shared: Omit<Knowledge, "targets"> } | { readonly name: string; readonly known: TargetState | null };

export function recordsPart(lines: readonly string[]): Part {
  // A copy, since what zlib returns holds on to a larger buffer.
  return { kind: RECORDS, zipped: Buffer.from(gzipSync(`${lines.join("\n")}\n`)) };
}

/** V8's own format keeps maps, typed arrays, every bit of a number, and which objects are one and the same. */
export function knowledgePart(piece: Piece): Part {
  return { kind: KNOWLEDGE, zipped: gzipSync(serialize(piece), { level: constants.Z_BEST_SPEED }) };
}

const unzip = ({ zipped }: Part): Buffer => gunzipSync(zipped, { maxOutputLength: MAX_PART_BYTES });

/** Null if the part is damaged. */
export function linesIn(part: Part): string[] | null {
  try {
    return unzip(part).toString().trimEnd().split("\n");
  } catch {
    return null;
  }
}

export function pieceIn(part: Part): Piece {
  return deserialize(unzip(part));
}

export function packBatch(parts: readonly Part[], { from, to }: Period): Buffer[] {
  const body = parts.flatMap(({ kind, zipped }) => {
    const head = Buffer.alloc(PART_HEADER_BYTES, kind);
    head.writeUInt32LE(zipped.length, 1);
    return [head, zipped];
  });
  const header = Buffer.alloc(HEADER_BYTES);
  header.write(MAGIC);
  header.writeUInt8(FORMAT, 3);
  header.writeUInt32LE(lengthOf(body), 4);
  header.writeDoubleLE(from, 8);
  header.writeDoubleLE(to, 16);
  return [header, ...body];
}

export function lengthOf(buffers: readonly Buffer[]): number {
  return buffers.reduce((sum, { length }) => sum + length, 0);
}

export function headerIn(bytes: Buffer): Header | null {
  if (bytes.length < HEADER_BYTES || bytes.toString("latin1", 0, 3) !== MAGIC) return null;
  return {
    format: bytes.readUInt8(3),
    bytes: bytes.readUInt32LE(4),
    from: bytes.readDoubleLE(8),
    to: bytes.readDoubleLE(16),
  };
}

/** Null if the parts do not add up to the batch. */
export function partsIn(body: Buffer): Part[] | null {
  const parts: Part[] = [];
  let at = 0;
  while (at + PART_HEADER_BYTES <= body.length) {
    const [kind, start] = [body.readUInt8(at), at + PART_HEADER_BYTES];
    if (kind !== RECORDS && kind !== KNOWLEDGE) return null;
    at = start + body.readUInt32LE(at + 1);
    parts.push({ kind, zipped: body.subarray(start, at) });
  }
  return at === body.length ? parts : null;
}
