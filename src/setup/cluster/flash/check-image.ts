import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { causeOf, Failure, InputError } from "../../../util/errors.ts";
import { checkPartition, fatPartition } from "./boot-partition.ts";
import { CHUNK, type Image } from "./image.ts";

/** Copies the image up to the end of its boot partition. Most of that is empty, and is left as holes. */
async function copyStart(image: Image, path: string, signal: AbortSignal): Promise<void> {
  const zeros = Buffer.alloc(CHUNK);
  const file = await open(path, "wx");
  try {
    let size = 0;
    for await (const chunk of image.chunks()) {
      signal.throwIfAborted();
      const isEmpty = chunk.equals(zeros.subarray(0, chunk.length));
      if (!isEmpty && (await file.write(chunk, 0, chunk.length, size)).bytesWritten < chunk.length)
        throw new Error("no space left");
      size += chunk.length;
      if (size >= image.bootEnd) break;
    }
    await file.truncate(size);
  } finally {
    await file.close();
  }
}

/** Refuses an image that cannot become a node, before a card is erased for it. mtools cannot look into a packed one. */
export async function checkImage(image: Image, signal: AbortSignal): Promise<void> {
  const failing = (error: unknown): never => {
    if (signal.aborted) throw new Failure("stopped; nothing was written");
    if (error instanceof InputError || error instanceof Failure) throw error;
    throw new Failure(`${tmpdir()}: cannot unpack the boot partition there: ${causeOf(error)}; set TMPDIR`);
  };
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-")).catch(failing);
  try {
    const copy = join(directory, "start.img");
    await copyStart(image, copy, signal);
    await checkPartition(fatPartition(copy, image.bootOffset), image.path);
    signal.throwIfAborted();
  } catch (error) {
    failing(error);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
