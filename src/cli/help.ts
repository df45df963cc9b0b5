import { paint } from "./colour.ts";

export const heading = (text: string): string => paint("bold", text);

/** The end of a command's help, for `addHelpText("after", …)`. A test checks that every line's flags parse. */
export function examples(...lines: readonly string[]): string {
  return ["", heading(lines.length > 1 ? "Examples:" : "Example:"), ...lines.map((line) => `  ${line}`)].join("\n");
}
