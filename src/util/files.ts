// Reading and writing whole files.
import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { causeOf, codeOf, InputError } from "./errors.ts";
import { formatBytes } from "./format.ts";

const CHUNK_BYTES = 16 * 1024;

/** The paths of the files that the user has given this process to read. */
const inputs = new Set<string>();

export function noteInput(file: string): void {
  inputs.add(file);
}

/** Whether this process has read the file, under whatever name or link. */
export function isInput(file: string): boolean {
  const identityOf = (path: string): string | null => {
    const stats = existsSync(path) ? statSync(path, { bigint: true }) : null;
    return stats && `${stats.dev} ${stats.ino}`;
  };
  const identity = identityOf(file);
  return identity !== null && [...inputs].some((input) => identityOf(input) === identity);
}

/** A whole file, unless it is over `maxBytes`. It counts what it reads, because a pipe or a device states no size. */
export function readSmallFile(file: string, maxBytes: number): Buffer {
  const descriptor = openSync(file, "r");
  noteInput(file);
  try {
    const chunks: Buffer[] = [];
    for (let size = 0; size <= maxBytes; ) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
      size += length;
    }
    throw new Error(`it is larger than ${formatBytes(maxBytes)}, which is the limit; check that it is the right file`);
  } finally {
    closeSync(descriptor);
  }
}

/** Replaces a file so that a crash or a power cut at any moment leaves either the old or the new content. */
export async function writeFileAtomically(
  path: string,
  content: string | Uint8Array,
  temporary = `${path}.tmp`,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(temporary, content, { flush: true });
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}

/** Moves a damaged file out of the way, keeping it for whoever wants to look. Returns its new path. */
export async function setAside(path: string): Promise<string> {
  const aside = `${path}.damaged-${Date.now()}`;
  await rename(path, aside);
  return aside;
}

export function alreadyThere(file: string): InputError {
  return new InputError(`${file}: it exists already; edit it, or give another --file`);
}

/** Writes a file for the user to edit, and never over one. */
export async function writeNewFile(file: string, text: string): Promise<void> {
  await writeFile(file, text, { flag: "wx" }).catch(async (error: unknown) => {
    if (codeOf(error) === "EEXIST") throw alreadyThere(file);
    // The empty file would stand in the way of the next try.
    if (codeOf(error) === "ENOSPC") await rm(file, { force: true });
    throw new InputError(`${file}: cannot write it: ${causeOf(error)}`);
  });
}

/** The path of a file that ships with the package, whether this code runs from `src/` or from the bundle. */
export function packagePath(...parts: string[]): string {
  let root = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(root, "package.json")) && root !== dirname(root)) root = dirname(root);
  return join(root, ...parts);
}
