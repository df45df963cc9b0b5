import { styleText } from "node:util";
import { type Output, takesColour } from "../util/terminal.ts";

export type Style = Parameters<typeof styleText>[0];

/** `text` in `style` if `stream` shows colour, and otherwise as it is. */
export function paint(style: Style, text: string, stream: Output = process.stdout): string {
  return takesColour(stream) ? styleText(style, text, { validateStream: false }) : text;
}
