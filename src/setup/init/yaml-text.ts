// Outside text, made safe to put into a YAML file by hand.
import { stringify } from "yaml";

/** Whatever some parser, editor or terminal takes for a line end, refuses, or does not show. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;
const WIDTH = 116;

/** On one line, with escapes that YAML reads back within double quotes. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (found) => {
    const code = found.codePointAt(0) ?? 0;
    return code > 0xffff ? `\\U${code.toString(16).padStart(8, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** Text that reads back as the same text, within braces too: `007` and `true` get quotes. */
export function scalar(text: string): string {
  return /^[\w./][\w./-]*$/.test(text) && stringify(text) === `${text}\n` ? text : visible(JSON.stringify(text));
}

export function comment(text: string, indent = ""): string[] {
  const lines = visible(text).match(new RegExp(`\\S.{0,${WIDTH - indent.length}}(?= |$)|\\S+`, "gu")) ?? [];
  return lines.map((line) => `${indent}# ${line}`);
}
