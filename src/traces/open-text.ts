import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { causeOf, codeOf, InputError } from "../support/errors.ts";
import { encodingOf } from "../support/text.ts";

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

/** A file's text piece by piece, unpacked if it is gzip. It is read once, so a pipe will do. `what` names it in messages. */
export async function* textOf(file: string, what: string): AsyncGenerator<string> {
  try {
    const stored = await peek<Buffer>(createReadStream(file), 2);
    const isGzip = Buffer.concat(stored.start).subarray(0, 2).toString("hex") === "1f8b";
    // A fault in the pipeline also ends the iteration of its last stream, so the callback has nothing to do.
    const bytes = await peek<Buffer>(
      isGzip ? pipeline(Readable.from(stored.all), createGunzip(), () => {}) : stored.all,
      2,
    );
    const decoder = new TextDecoder(encodingOf(Buffer.concat(bytes.start)));
    for await (const chunk of bytes.all) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const cause = codeOf(error)?.startsWith("Z_") ? "the gzip data is damaged or cut short" : causeOf(error);
    throw new InputError(`${file}: cannot read ${what}: ${cause}`);
  }
}
