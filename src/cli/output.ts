// What a command prints. Every command loads this, so wrapping and tables are in util/terminal.ts.

import { pathToFileURL } from "node:url";
import { paint } from "../util/colour.ts";
import { packagePath } from "../util/files.ts";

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

/** The first line of a file that is written for the user, which tells an editor where its JSON Schema is. */
export function schemaLine(kind: "config" | "cluster"): string {
  return `# yaml-language-server: $schema=${pathToFileURL(packagePath("dist", `${kind}.schema.json`))}\n`;
}
