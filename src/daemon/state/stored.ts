// How the daemon reads and writes a file of its own: JSON with a version, replaced atomically.
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import { causeOf, codeOf, Failure, InputError, messageOf } from "../../util/errors.ts";
import { setAside, writeFileAtomically } from "../../util/files.ts";
import type { Log } from "../../util/plain-log.ts";

export interface Format<Content> {
  /** What messages call the content. */
  readonly name: string;
  readonly version: number;
  readonly schema: z.ZodType<Content>;
  /** By version, the schemas that make the same of older files. */
  readonly older?: Readonly<Record<number, z.ZodType<Content>>>;
  /** Whether the file is gzipped, whose checksum finds a flipped bit that no schema would. */
  readonly isZipped?: boolean;
}

export interface Opening {
  /** A damaged file then stays where it is. */
  readonly readOnly: boolean;
}

/** A target takes a few kilobytes of knowledge.json, and 210 kB at most in a file of its own. */
const MAX_BYTES = 32 * 2 ** 20;

export function unreadable(path: string, { name }: Format<unknown>, error: unknown): Failure {
  return new Failure(`${path}: cannot read the saved ${name}: ${causeOf(error)}; check \`state.directory\``);
}

/** Null if it is damaged, or far larger than any file that the daemon writes. */
function parse(bytes: Buffer, { isZipped }: Format<unknown>): unknown {
  if (bytes.length > MAX_BYTES) return null;
  try {
    return JSON.parse(String(isZipped ? gunzipSync(bytes, { maxOutputLength: MAX_BYTES }) : bytes));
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

/** Null if the file is missing. One from a newer release is refused. */
export async function readStored<Content>(path: string, format: Format<Content>): Promise<Content | "damaged" | null> {
  const { version, schema, older } = format;
  const bytes = await buffer(createReadStream(path, { end: MAX_BYTES })).catch((error: unknown) =>
    codeOf(error) === "ENOENT" ? null : Promise.reject(unreadable(path, format, error)),
  );
  if (!bytes) return null;
  const json = parse(bytes, format);
  const stated = z.object({ version: z.number() }).safeParse(json).data?.version ?? 0;
  if (stated > version) {
    throw new InputError(
      `${path}: format version ${stated} is from a newer fuzzyscale; upgrade, or move the file away to start afresh`,
    );
  }
  return (stated === version ? schema : older?.[stated])?.safeParse(json).data ?? "damaged";
}

/** For what can be learned again. Null if the file is missing or damaged. */
export async function loadStored<Content>(
  path: string,
  format: Format<Content>,
  log: Log,
  { readOnly }: Opening,
): Promise<Content | null> {
  const content = await readStored(path, format);
  if (content !== "damaged") return content;
  log.warn(`${path} is damaged; starting afresh${readOnly ? "" : ` and keeping it as ${await moveAway(path)}`}`);
  return null;
}

/** For what only operators read, which is no reason not to scale. */
export function loadIfPossible<Content>(path: string, format: Format<Content>, log: Log): Promise<Content | null> {
  return loadStored(path, format, log, { readOnly: false }).catch((error: unknown) => {
    log.warn(messageOf(error));
    return null;
  });
}

export async function saveStored(
  path: string,
  { name, version, isZipped }: Format<unknown>,
  content: object,
): Promise<void> {
  const text = `${JSON.stringify({ version, ...content })}\n`;
  await writeFileAtomically(path, isZipped ? gzipSync(text) : text).catch((error: unknown) => {
    throw new Failure(
      `${path}: cannot save the ${name}: ${causeOf(error)}; scaling goes on, but a restart would lose the last changes`,
    );
  });
}
