// Decides when to leave a target to another writer.
//
// Two daemons need no other channel to settle on one writer. Whoever writes last is not overwritten, so it goes on.
// The other stands by for as long as it sees the count change, and tries again no sooner than the winner has
// forgotten the conflict: the winner then puts that one write right, and the other stands by for twice as long.
import type { Faults } from "./faults.ts";

const OVERWRITES = 3;
/** Seconds without an overwrite after which the earlier ones are forgotten. Some scalers write every five minutes. */
const MEMORY = 360;
const MAX_STANDBY = 8 * MEMORY;

interface Contention {
  overwrites: number;
  /** Seconds from the last overwrite to our next write. */
  standby: number;
  until: number;
}

export interface Conflict {
  readonly overwrites: number;
  /** Seconds until the daemon may write again. */
  readonly standby: number;
}

/** `now` is a monotonic clock. */
export class Conflicts {
  readonly #faults: Faults;
  readonly #now: () => number;
  readonly #contended = new Map<string, Contention>();

  constructor(faults: Faults, now: () => number) {
    this.#faults = faults;
    this.#now = now;
  }

  /** Notes that something else has changed the target's count. */
  overwritten(name: string): void {
    this.expire();
    const now = this.#now();
    const contention = this.#contended.get(name) ?? { overwrites: 0, standby: 0, until: now };
    this.#contended.set(name, contention);
    contention.overwrites++;
    if (contention.overwrites >= OVERWRITES) {
      if (now >= contention.until) contention.standby = Math.min(MAX_STANDBY, 2 * contention.standby || MEMORY);
      this.#faults.set(
        `conflict over ${name}`,
        `conflict: something else keeps changing the replicas of ${name}, so this daemon stands by; ` +
          `stop the other writer, such as a second daemon or an Alertmanager rule, and run \`fuzzyscale resume ${name}\` or wait`,
      );
    }
    contention.until = now + contention.standby;
  }

  get(name: string): Conflict | null {
    const contention = this.#contended.get(name);
    if (!contention || contention.overwrites < OVERWRITES) return null;
    return { overwrites: contention.overwrites, standby: Math.max(0, contention.until - this.#now()) };
  }

  all(): Record<string, Conflict> {
    const entries = [...this.#contended.keys()].map((name) => [name, this.get(name)] as const);
    return Object.fromEntries(entries.flatMap(([name, conflict]) => (conflict ? [[name, conflict]] : [])));
  }

  mayWrite(name: string): boolean {
    return !this.get(name)?.standby;
  }

  /** Starts afresh. False if there was no conflict. */
  clear(name: string): boolean {
    const had = this.get(name) !== null;
    this.#contended.delete(name);
    this.#faults.set(`conflict over ${name}`);
    return had;
  }

  expire(): void {
    for (const [name, { until }] of this.#contended) if (this.#now() - until >= MEMORY) this.clear(name);
  }
}
