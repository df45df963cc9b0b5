import type { Logger } from "../util/log.ts";

/** Seconds for which a fault that comes and goes is not logged again. */
const QUIET_PERIOD = 300;

/** One outage is a reset connection, then a refused one, then perhaps silence. Without its cause, it reads the same. */
export const subjectOf = (message: string): string => /^cannot reach .*? at \S+(?=: )/.exec(message)?.[0] ?? message;

/**
 * What is wrong now. A fault is logged when it begins and when it ends, however many rounds it lasts and however
 * many targets share it.
 */
export class Faults {
  readonly #log: Logger;
  readonly #now: () => number;
  readonly #bySource = new Map<string, readonly string[]>();
  readonly #logged = new Map<string, { at: number; ended: boolean }>();

  constructor(log: Logger, now: () => number) {
    this.#log = log;
    this.#now = now;
  }

  /** States all that is wrong with `source` now; no messages means that it is well. */
  set(source: string, ...messages: readonly string[]): void {
    if (messages.length > 0) this.#bySource.set(source, messages);
    else if (!this.#bySource.delete(source)) return;
    const current = new Set(this.current().map(subjectOf));
    const named = new Set<string>();
    for (const [message, entry] of this.#logged) {
      if (!entry.ended && !current.has(subjectOf(message))) {
        entry.ended = true;
        this.#log.info(`resolved: ${message.split(";", 1)[0]}`);
      }
      if (!entry.ended) named.add(subjectOf(message));
      if (entry.ended && this.#now() - entry.at > QUIET_PERIOD) this.#logged.delete(message);
    }
    for (const message of messages.filter((one) => !this.#logged.has(one) && !named.has(subjectOf(one)))) {
      this.#logged.set(message, { at: this.#now(), ended: false });
      this.#log.warn(message);
    }
  }

  /** Ends the faults of a target that is gone. A source about a target ends with its name. */
  forget(target: string): void {
    for (const source of [...this.#bySource.keys()]) if (source.endsWith(` ${target}`)) this.set(source);
  }

  /** Without those of the source `except`. */
  current(except?: string): string[] {
    return [...new Set([...this.#bySource].flatMap(([source, messages]) => (source === except ? [] : messages)))];
  }
}
