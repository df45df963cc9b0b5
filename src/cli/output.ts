// What a command prints and writes. Every command loads this, so wrapping and tables are in util/terminal.ts.

import { access, constants, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { paint } from "../util/colour.ts";
import { causeOf, codeOf, Failure, InputError } from "../util/errors.ts";
import { packagePath, writeFileAtomically } from "../util/files.ts";
import { countOf } from "../util/format.ts";

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** A remark for the person at the terminal. It goes to stderr, so stdout stays the result alone. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printError(message: string): void {
  note(`${paint(["bold", "red"], "error:", process.stderr)} ${message}`);
}

export const heading = (text: string): string => paint("bold", text);

/** The end of a command's help, for `addHelpText("after", …)`. A test checks that every line's flags parse. */
export function examples(...lines: readonly string[]): string {
  return ["", heading(lines.length > 1 ? "Examples:" : "Example:"), ...lines.map((line) => `  ${line}`)].join("\n");
}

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

/** The first line of a file that is written for the user, which tells an editor where its JSON Schema is. */
export function schemaLine(kind: "config" | "cluster"): string {
  return `# yaml-language-server: $schema=${pathToFileURL(packagePath("dist", `${kind}.schema.json`))}\n`;
}
