// Lines of a stream of text.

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
