import { createHash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import { Failure } from "../../../util/errors.ts";
import { CHUNK, type Image } from "./image.ts";

/** Without a sync now and then the bar would show the cache filling, and then stand at 100 % for minutes. */
const SYNC_EVERY = 64 * 2 ** 20;

export interface Progress {
  readonly signal: AbortSignal;
  /** Runs one stage of the work, which reports the share of it that is done. */
  stage<T>(name: string, work: (onProgress: (share: number) => void) => Promise<T>): Promise<T>;
}

/** Returns the digest of what it wrote. */
export function writeImage(image: Image, target: FileHandle, { signal, stage }: Progress): Promise<string> {
  return stage("Writing", async (onProgress) => {
    const hash = createHash("sha256");
    let [written, synced] = [0, 0];
    for await (const chunk of image.chunks()) {
      signal.throwIfAborted();
      hash.update(chunk);
      // Unlike write, this goes on after a short write.
      await target.writeFile(chunk);
      written += chunk.length;
      if (written - synced >= SYNC_EVERY) {
        await target.datasync();
        synced = written;
      }
      onProgress(written / image.size);
    }
    await target.sync();
    return hash.digest("hex");
  });
}

export function readBack(target: FileHandle, size: number, digest: string, { signal, stage }: Progress): Promise<void> {
  return stage("Reading back", async (onProgress) => {
    const hash = createHash("sha256");
    const buffer = Buffer.alloc(CHUNK);
    for (let at = 0; at < size; ) {
      signal.throwIfAborted();
      const { bytesRead } = await target.read(buffer, 0, Math.min(CHUNK, size - at), at);
      if (bytesRead === 0) break;
      hash.update(buffer.subarray(0, bytesRead));
      at += bytesRead;
      onProgress(at / size);
    }
    if (hash.digest("hex") !== digest)
      throw new Failure("the image reads back differently from what was written; try another card or reader");
  });
}
