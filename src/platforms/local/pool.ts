import type { Launch } from "../../support/tethered.ts";
import type { ReplicaStatus } from "../platform.ts";
import { Replica, type ReplicaOptions } from "./replica.ts";
import type { Upstream } from "./upstream.ts";

type PoolOptions = Omit<ReplicaOptions, "onReady">;

const isReady = (replica: Replica): boolean => replica.upstream !== null;

/** The replicas of one function. */
export class Pool {
  #options: PoolOptions;
  /** The requested ones, oldest first. */
  #current: Replica[] = [];
  /** From before an update. They serve until a current one is ready, so that a bad update takes nothing down. */
  #outdated: Replica[] = [];
  readonly #draining = new Map<Replica, Promise<void>>();
  #endedSeconds = 0;
  #calls = 0;
  #wasEmptied = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  get status(): ReplicaStatus {
    return { replicas: this.#current.length, ready: this.#current.filter(isReady).length };
  }

  /** Whether it was scaled to zero, and no replica has become ready since. */
  get isCold(): boolean {
    return this.#wasEmptied;
  }

  get replicaSeconds(): number {
    const living = [...this.#current, ...this.#outdated, ...this.#draining.keys()];
    return living.reduce((sum, replica) => sum + replica.seconds, this.#endedSeconds);
  }

  /** The ready replica whose turn it is. */
  next(): Upstream | null {
    const ready = [...this.#current, ...this.#outdated].filter(isReady);
    return ready[this.#calls++ % ready.length]?.upstream ?? null;
  }

  scale(count: number): void {
    while (this.#current.length < count) {
      this.#current.push(new Replica({ ...this.#options, onReady: () => this.#takeOver() }));
    }
    // The surplus is cut from the end: first those that serve nobody yet, then the youngest.
    this.#current.sort((a, b) => Number(isReady(b)) - Number(isReady(a)));
    this.#retire(this.#current.splice(count));
    if (count > 0) return;
    this.#wasEmptied = true;
    this.#retire(this.#outdated.splice(0));
  }

  replace(launch: Launch, count: number): void {
    this.#options = { ...this.#options, launch };
    const previous = this.#current.splice(0);
    this.#outdated.push(...previous.filter(isReady));
    this.#retire(previous.filter((replica) => !isReady(replica)));
    this.scale(count);
  }

  async close(): Promise<void> {
    this.scale(0);
    await Promise.all(this.#draining.values());
  }

  #takeOver(): void {
    this.#wasEmptied = false;
    this.#retire(this.#outdated.splice(0));
  }

  #retire(replicas: readonly Replica[]): void {
    for (const replica of replicas) {
      const ended = replica.stop().then(() => {
        this.#endedSeconds += replica.seconds;
        this.#draining.delete(replica);
      });
      this.#draining.set(replica, ended);
    }
  }
}
