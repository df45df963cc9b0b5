import { EventEmitter, once } from "node:events";
import type { LogLine, LogQuery } from "../backend.ts";

const MAX_LINES = 1000;

/** The last lines that a function's processes wrote. */
export class Output {
  readonly #lines: LogLine[] = [];
  readonly #news = new EventEmitter().setMaxListeners(0);
  #written = 0;

  add(instance: string, text: string): void {
    this.#lines.push({ instance, timestamp: new Date().toISOString(), text });
    if (this.#lines.length > MAX_LINES) this.#lines.shift();
    this.#written++;
    this.#news.emit("line");
  }

  /** A reader that falls behind misses lines, and holds none of its own. */
  async *read({ since, tail, follow }: LogQuery, signal: AbortSignal): AsyncGenerator<LogLine> {
    let seen = this.#written;
    const wanted = this.#lines.filter(({ timestamp }) => !since || new Date(timestamp) >= since);
    yield* wanted.slice(-(tail ?? MAX_LINES));
    while (follow) {
      if (seen === this.#written) await once(this.#news, "line", { signal });
      const unseen = this.#lines.slice(seen - this.#written);
      seen = this.#written;
      yield* unseen;
    }
  }
}
