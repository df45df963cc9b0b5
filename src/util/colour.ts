// What an output stream can show. Node's own checks differ from version to version, so the rules are here.
import { styleText } from "node:util";

export interface Output {
  readonly isTTY?: boolean;
}

/** Whether a line can be redrawn in place. */
export function canRedraw(stream: Output, env: NodeJS.ProcessEnv = process.env): boolean {
  return stream.isTTY === true && env.TERM !== "dumb";
}

/** As in Node, FORCE_COLOR overrules the rest, and its values `0` and `false` turn colour off. */
export function takesColour(stream: Output, env: NodeJS.ProcessEnv = process.env): boolean {
  if (env.FORCE_COLOR) return env.FORCE_COLOR !== "0" && env.FORCE_COLOR !== "false";
  return canRedraw(stream, env) && !env.NO_COLOR;
}

export type Style = Parameters<typeof styleText>[0];

/** `text` in `style` if `stream` shows colour, and otherwise as it is. */
export function paint(style: Style, text: string, stream: Output = process.stdout): string {
  return takesColour(stream) ? styleText(style, text, { validateStream: false }) : text;
}
