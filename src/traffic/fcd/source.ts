import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { constants, createGunzip } from "node:zlib";

export interface Piece {
  readonly text: string;
  /** How much of the file has been read. Null for a pipe. */
  readonly share: number | null;
}

/** Small, so that parsing one never keeps replies waiting for long. */
const PIECE_BYTES = 16 * 1024;
const GZIP_FIRST_BYTE = 0x1f;

/** A file's text, unpacked if it is gzip, and read no faster than it is taken. */
export async function* piecesOf(file: string): AsyncGenerator<Piece> {
  const { size } = await stat(file);
  const stream = createReadStream(file, { highWaterMark: PIECE_BYTES });
  try {
    const chunks: AsyncIterableIterator<Buffer> = stream[Symbol.asyncIterator]();
    const first = await chunks.next();
    if (first.done) return;
    const all = (async function* () {
      yield first.value;
      yield* chunks;
    })();
    // A cut-off archive gives what it holds. The parser then names the line at which it ends.
    const gunzip = first.value[0] === GZIP_FIRST_BYTE ? createGunzip({ finishFlush: constants.Z_SYNC_FLUSH }) : null;
    const bytes = gunzip ? pipeline(Readable.from(all, { objectMode: false }), gunzip, () => {}) : all;
    const decoder = new TextDecoder();
    for await (const chunk of bytes) {
      const share = size > 0 ? Math.min(1, (gunzip?.bytesWritten ?? stream.bytesRead) / size) : null;
      yield { text: decoder.decode(chunk, { stream: true }), share };
    }
  } finally {
    stream.destroy();
  }
}

/** False also for a pipe, which a look would use up, and for a file that cannot be read. */
export async function looksLikeXml(file: string): Promise<boolean> {
  try {
    if (!(await stat(file)).isFile()) return false;
    for await (const { text } of piecesOf(file)) return /^\s*<(\?xml|!--|fcd-export)/.test(text);
    return false;
  } catch {
    return false;
  }
}
