import { stripVTControlCharacters } from "node:util";

/** Lines of at most `width`, unless a word is longer. Colour takes no room. Those after the first are indented two more. */
export function wrap(text: string, width: number, indent = ""): string[] {
  const [first = "", ...words] = text.split(" ");
  const lines = [indent + first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (stripVTControlCharacters(longer).length <= width) lines[lines.length - 1] = longer;
    else lines.push(`${indent}  ${word}`);
  }
  return lines;
}
