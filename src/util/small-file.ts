import { closeSync, openSync, readSync } from "node:fs";
import { formatBytes } from "./format.ts";

const CHUNK_BYTES = 16 * 1024;

/** A whole file, unless it is over `mostBytes`. It counts what it reads, because a pipe or a device states no size. */
export function readSmallFile(file: string, mostBytes: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const chunks: Buffer[] = [];
    for (let size = 0; size <= mostBytes; ) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
      size += length;
    }
    throw new Error(`it is larger than ${formatBytes(mostBytes)}, which is the limit; check that it is the right file`);
  } finally {
    closeSync(descriptor);
  }
}
