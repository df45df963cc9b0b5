// From bytes to lines of text.

/** The encoding that a file's byte order mark announces; UTF-8 without one. `TextDecoder` drops the mark itself. */
export function encodingOf(start: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (start[0] === 0xff && start[1] === 0xfe) return "utf-16le";
  if (start[0] === 0xfe && start[1] === 0xff) return "utf-16be";
  return "utf-8";
}

/** The lines of a text, each as soon as it ends. One of more than `maxLength` characters is not kept, and comes as null. */
export async function* linesOf(text: AsyncIterable<string>, maxLength: number): AsyncGenerator<string | null> {
  let line: string | null = "";
  let endedInReturn = false;
  for await (const chunk of text) {
    if (chunk === "") continue;
    const parts = chunk.slice(endedInReturn && chunk.startsWith("\n") ? 1 : 0).split(/\r\n|\n|\r/);
    endedInReturn = chunk.endsWith("\r");
    for (const [index, part] of parts.entries()) {
      if (index > 0) {
        yield line;
        line = "";
      }
      line = line === null || line.length + part.length > maxLength ? null : line + part;
    }
  }
  if (line !== "") yield line;
}
