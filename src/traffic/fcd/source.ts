import { stat } from "node:fs/promises";
import { piecesOf } from "../../traces/open-text.ts";

/** Small, so that parsing one never keeps replies waiting for long. */
const PIECE_BYTES = 16 * 1024;

/** A file's text, with the share of it that has been read, which is null for a pipe. */
export async function* xmlOf(file: string): AsyncGenerator<{ text: string; share: number | null }> {
  const { size } = await stat(file);
  // The parser names the line at which a cut-off archive ends.
  for await (const { text, bytesRead } of piecesOf(file, { pieceBytes: PIECE_BYTES, mayBeCut: true }))
    yield { text, share: size > 0 ? Math.min(1, bytesRead / size) : null };
}

/** False also for a pipe, which a look would use up, and for a file that cannot be read. */
export async function looksLikeXml(file: string): Promise<boolean> {
  try {
    if (!(await stat(file)).isFile()) return false;
    for await (const { text } of xmlOf(file)) return /^\s*<(\?xml|!--|fcd-export)/.test(text);
    return false;
  } catch {
    return false;
  }
}
