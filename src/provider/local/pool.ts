import type { UpdateState } from "../../adapters/platforms/openfaas/function.ts";
import type { ReplicaStatus } from "../../adapters/platforms/platform.ts";
import { formatDuration } from "../../util/format.ts";
import type { FunctionState } from "../backend.ts";
import { objectiveOf } from "../terms.ts";
import { Output, Replica, type ReplicaOptions, type Version } from "./replica.ts";

interface PoolOptions extends Pick<ReplicaOptions, "route" | "graceSeconds" | "log"> {
  readonly trialSeconds: number;
}

const isReady = (replica: Replica): boolean => replica.isReady;

/** The processes of one function. */
export class Pool {
  readonly output = new Output();
  readonly #options: PoolOptions;
  readonly #createdAt = new Date().toISOString();
  #version: Version;
  #count = 0;
  /** Of the version in force, oldest first. */
  readonly #current: Replica[] = [];
  /** From before an update. Each serves until a current one is ready in its place. */
  readonly #outdated: Replica[] = [];
  /** The first replica of an update, which decides whether the update is made. */
  #trial: { readonly replica: Replica; readonly deadline: NodeJS.Timeout } | null = null;
  #failure: string | null = null;
  readonly #draining = new Map<Replica, Promise<void>>();
  #endedSeconds = 0;

  constructor(options: PoolOptions, version: Version) {
    this.#options = options;
    this.#version = version;
    options.route.objectives.labelled = objectiveOf(version.spec);
  }

  get status(): ReplicaStatus {
    return { replicas: this.#count, ready: this.#options.route.ready };
  }

  get state(): FunctionState {
    const { route, graceSeconds } = this.#options;
    const placement = { unplaced: null, reservation: {}, stopGrace: graceSeconds };
    const { spec } = this.#version;
    return { spec, route, replicas: this.#count, createdAt: this.#createdAt, update: this.#update, ...placement };
  }

  get replicaSeconds(): number {
    const living = [...this.#current, ...this.#outdated, ...this.#draining.keys()];
    return living.reduce((sum, { seconds }) => sum + seconds, this.#endedSeconds + (this.#trial?.replica.seconds ?? 0));
  }

  get #update(): UpdateState | null {
    if (this.#trial) return { state: "trying", message: "a first replica of the new version is starting" };
    if (this.#failure) return { state: "failed", message: this.#failure };
    return this.#outdated.length > 0 ? { state: "rolling", message: "the old replicas are being replaced" } : null;
  }

  scale(count: number): void {
    this.#count = count;
    this.#balance();
  }

  try(version: Version): void {
    const { trialSeconds } = this.#options;
    this.#retire(this.#endTrial());
    this.#failure = null;
    const deadline = setTimeout(
      () => this.#fail(`was not ready in ${formatDuration(trialSeconds)}`),
      trialSeconds * 1000,
    );
    this.#trial = { replica: this.#start(version), deadline };
  }

  async close(): Promise<void> {
    this.#retire(this.#endTrial());
    this.scale(0);
    await Promise.all(this.#draining.values());
  }

  #start(version: Version): Replica {
    const isOnTrial = (): boolean => this.#trial?.replica === replica;
    const replica: Replica = new Replica({
      ...this.#options,
      version,
      output: this.output,
      onReady: () => (isOnTrial() ? this.#adopt(version) : this.#balance()),
      onExit: (words) => (isOnTrial() ? this.#fail(`ended (${words})`) : this.#balance()),
    });
    return replica;
  }

  #adopt(version: Version): void {
    this.#version = version;
    this.#options.route.objectives.labelled = objectiveOf(version.spec);
    this.#outdated.push(...this.#current.splice(0, Infinity, ...this.#endTrial()));
    this.#balance();
  }

  #fail(what: string): void {
    const { route, log } = this.#options;
    this.#retire(this.#endTrial());
    this.#failure = `the first replica of the new version ${what}`;
    log.warn({ function: route.name }, `${route.name} stays as it was: ${this.#failure}`);
  }

  #endTrial(): Replica[] {
    const trial = this.#trial;
    this.#trial = null;
    clearTimeout(trial?.deadline);
    return trial ? [trial.replica] : [];
  }

  #balance(): void {
    while (this.#current.length < this.#count) this.#current.push(this.#start(this.#version));
    // The surplus is cut from the end: first those that serve nobody yet, then the youngest.
    for (const replicas of [this.#current, this.#outdated]) {
      replicas.sort((a, b) => Number(isReady(b)) - Number(isReady(a)));
    }
    this.#retire(this.#current.splice(this.#count));
    this.#retire(this.#outdated.splice(this.#count - this.#current.filter(isReady).length));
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
