import { access, constants, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomically } from "../util/atomic-file.ts";
import { causeOf, codeOf, Failure, InputError } from "../util/errors.ts";
import { countOf } from "../util/format.ts";
import { note } from "./output.ts";

/** Call this before long work, so that a wrong path does not waste it. */
export async function prepareDirectory(directory: string): Promise<void> {
  try {
    await mkdir(directory, { recursive: true });
    await access(directory, constants.W_OK);
  } catch (error) {
    throw new InputError(
      `${directory}: cannot write there: ${codeOf(error) === "EEXIST" ? "it is a file" : causeOf(error)}`,
    );
  }
}

/** `files` holds the content by file name. */
export async function writeFiles(directory: string, files: Readonly<Record<string, string>>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    await writeFileAtomically(path, content).catch((error: unknown) => {
      throw new Failure(`${path}: cannot write it: ${causeOf(error)}`);
    });
  }
  note(`Wrote ${countOf(Object.keys(files).length, "file")} to ${directory}`);
}
