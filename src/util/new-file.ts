import { rm, writeFile } from "node:fs/promises";
import { causeOf, codeOf, InputError } from "./errors.ts";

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
