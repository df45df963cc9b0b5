// What the daemon does with a file of its own that it finds at a start.
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { causeOf, Failure, InputError } from "../../util/errors.ts";
import { setAside } from "../../util/files.ts";
import type { Logger } from "../../util/log.ts";

export interface Format<Content> {
  readonly version: number;
  readonly schema: z.ZodType<Content>;
}

export interface Opening {
  /** A damaged file then stays where it is. */
  readonly readOnly: boolean;
}

/** A target takes a few kilobytes of the largest file. */
const MAX_BYTES = 32 * 2 ** 20;

/** Empty, and so damaged, if the file is far larger than any that the daemon writes. */
export async function readStored(path: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(path, { end: MAX_BYTES }));
  return bytes.length > MAX_BYTES ? Buffer.alloc(0) : bytes;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

async function moveAway(path: string): Promise<string> {
  try {
    return await setAside(path);
  } catch (error) {
    throw new Failure(`${path} is damaged and cannot be set aside: ${causeOf(error)}; move it away`);
  }
}

/** What the JSON `text` of the file at `path` holds. Null if it is damaged; one from a newer release is refused. */
export async function openStored<Content>(
  { path, text }: { readonly path: string; readonly text: string },
  { version, schema }: Format<Content>,
  log: Logger,
  { readOnly }: Opening,
): Promise<Content | null> {
  const json = parseJson(text);
  const stated = z.object({ version: z.number() }).safeParse(json).data?.version ?? 0;
  if (stated > version) {
    throw new InputError(
      `${path}: format version ${stated} is from a newer fuzzyscale; upgrade, or move the file away to start afresh`,
    );
  }
  const content = stated === version ? schema.safeParse(json).data : undefined;
  if (content !== undefined) return content;
  log.warn(`${path} is damaged; starting afresh${readOnly ? "" : ` and keeping it as ${await moveAway(path)}`}`);
  return null;
}
