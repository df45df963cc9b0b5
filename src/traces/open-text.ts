import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { constants, createGunzip } from "node:zlib";
import { DecodeStream } from "encoding-sniffer";
import { causeOf, codeOf, InputError } from "../util/errors.ts";
import { noteInput } from "../util/files.ts";
import { formatBytes } from "../util/format.ts";
import { shownUrl } from "../util/url.ts";

/** The first `size` of a stream or a little more, and then the whole stream, that start included. */
export async function peek<Chunk extends { readonly length: number }>(
  source: AsyncIterable<Chunk>,
  size: number,
): Promise<{ start: Chunk[]; isWhole: boolean; all: AsyncIterable<Chunk>; close(): Promise<unknown> }> {
  const iterator = source[Symbol.asyncIterator]();
  const start: Chunk[] = [];
  let isWhole = false;
  for (let length = 0; length < size && !isWhole; ) {
    const next = await iterator.next();
    if (next.done) isWhole = true;
    else length += start[start.push(next.value) - 1]?.length ?? 0;
  }
  const close = async (): Promise<unknown> => iterator.return?.();
  async function* all(): AsyncGenerator<Chunk> {
    try {
      yield* start;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await close();
    }
  }
  return { start, isWhole, all: all(), close };
}

/** Real data packs 5 to 30 times. A short file may pack far better, as one of zeros does. */
const MAX_EXPANSION = 200;
const FREELY_UNPACKED_BYTES = 32 * 2 ** 20;

export interface Piece {
  readonly text: string;
  /** How many of the file's bytes it took to get this far. */
  readonly bytesRead: number;
}

/**
 * A file's text, unpacked if it is gzip. It is read once and no faster than it is taken, so a pipe will do.
 * With `mayBeCut`, an archive that is cut off gives what it holds.
 */
export async function* piecesOf(
  file: string,
  { pieceBytes = 64 * 1024, mayBeCut = false } = {},
): AsyncGenerator<Piece> {
  noteInput(file);
  const stream = createReadStream(file, { highWaterMark: pieceBytes });
  try {
    const stored = await peek<Buffer>(stream, 2);
    const isGzip = Buffer.concat(stored.start).subarray(0, 2).toString("hex") === "1f8b";
    const gunzip = isGzip ? createGunzip(mayBeCut ? { finishFlush: constants.Z_SYNC_FLUSH } : {}) : null;
    // A byte order mark, of three bytes at most, overrules the option.
    const decoder = new DecodeStream({ userEncoding: "utf-8", maxBytes: 3 });
    const source = Readable.from(stored.all, { objectMode: false });
    // A fault in the pipeline also ends the iteration of its last stream, so the callback has nothing to do.
    pipeline(gunzip ? [source, gunzip, decoder] : [source, decoder], () => {});
    let unpacked = 0;
    for await (const text of decoder as AsyncIterable<string>) {
      unpacked += text.length;
      if (gunzip && unpacked > Math.max(FREELY_UNPACKED_BYTES, MAX_EXPANSION * gunzip.bytesWritten)) {
        throw new InputError(
          `${file}: it unpacks to over ${formatBytes(FREELY_UNPACKED_BYTES)} and ${MAX_EXPANSION} times its size, which is the limit; if it is the right file, unpack it first`,
        );
      }
      yield { text, bytesRead: gunzip?.bytesWritten ?? stream.bytesRead };
    }
  } finally {
    stream.destroy();
  }
}

/** The same text, with faults as `InputError`. `what` names the file in them. */
export async function* textOf(file: string, what: string): AsyncGenerator<string> {
  if (/^https?:\/\//i.test(file)) throw new InputError(`${shownUrl(file)}: ${what} must be a file; download it first`);
  try {
    for await (const { text } of piecesOf(file)) yield text;
  } catch (error) {
    if (error instanceof InputError) throw error;
    const cause = codeOf(error)?.startsWith("Z_") ? "the gzip data is damaged or cut short" : causeOf(error);
    throw new InputError(`${file}: cannot read ${what}: ${cause}`);
  }
}
