import { knowledgePart, type Part, type Piece, packBatch, recordsPart } from "./format.ts";
import { encode, type JournalRecord } from "./records.ts";

/** Characters. Twice gzip's window, so waiting for more would cost memory and hardly save space. */
const PART_LENGTH = 64 * 1024;

/** What waits in memory to be written in one go. It is compressed as it grows. */
export class Batch {
  readonly opensSegment: boolean;
  /** Compressed, and without the knowledge. */
  recordBytes = 0;
  readonly #parts: Part[] = [];
  readonly #period = { from: Infinity, to: -Infinity };
  #lines: string[] = [];
  #length = 0;

  constructor({ opensSegment }: { readonly opensSegment: boolean }) {
    this.opensSegment = opensSegment;
  }

  add(record: JournalRecord): void {
    const line = encode(record);
    this.#lines.push(line);
    this.#length += line.length;
    this.#period.from = Math.min(this.#period.from, record.time);
    this.#period.to = Math.max(this.#period.to, record.time);
    if (this.#length >= PART_LENGTH) this.compress();
  }

  addKnowledge(piece: Piece): void {
    this.compress();
    this.#parts.push(knowledgePart(piece));
  }

  parts(): Part[] {
    return this.#lines.length > 0 ? [...this.#parts, recordsPart(this.#lines)] : [...this.#parts];
  }

  pack(): Buffer[] {
    return packBatch(this.parts(), this.#period);
  }

  compress(): void {
    if (this.#lines.length === 0) return;
    const part = recordsPart(this.#lines);
    this.#parts.push(part);
    this.recordBytes += part.zipped.length;
    this.#lines = [];
    this.#length = 0;
  }
}
