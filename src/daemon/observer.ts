// Reads each target's traffic and replicas for a round.
import type { Reading } from "../adapters/monitors/monitor.ts";
import type { ReplicaStatus } from "../adapters/platforms/platform.ts";
import type { TargetConfig } from "../config/targets.ts";
import type { TargetObservation } from "../core/observation.ts";
import { hasPolicy } from "../core/settings.ts";
import { aborted, pause, withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import { formatDuration } from "../util/format.ts";
import { monotonicSeconds } from "../util/time.ts";
import type { Context } from "./context.ts";

/** What the step is told, and the counters for the daily totals. */
export type Observed = TargetObservation & Pick<Reading, "counters">;

/** Seconds that a round waits for the other reads once half have ended, or twice what those took if that is more. */
const GRACE = 0.5;

/** Resolves when so many of the promises have. */
function some(count: number, promises: readonly Promise<unknown>[]): Promise<void> {
  let left = count;
  return new Promise((resolve, reject) => {
    for (const promise of promises) promise.then(() => --left === 0 && resolve(), reject);
  });
}

/** Reads every target's traffic and replicas. A slow target delays the others by the grace at most, a hung one once. */
export class Observer {
  readonly #context: Context;
  readonly #calls: RunningCalls;
  readonly #pending = new Set<string>();
  /** Targets whose last read took more than half an interval. They are waited for only if no others are. */
  readonly #slow = new Set<string>();
  /** Targets whose last read found no replica count. */
  readonly #lost = new Set<string>();
  #finished = new Map<string, Observed>();

  constructor(context: Context) {
    this.#context = context;
    this.#calls = new RunningCalls(context, monotonicSeconds);
  }

  /** What has been read in half an interval at most. A read that lags behind the others counts for the next round. */
  async observe(): Promise<Map<string, Observed>> {
    const { config, targets, routings, stopping } = this.#context;
    const began = monotonicSeconds();
    const reads = [...targets.values()]
      .filter(({ name }) => !this.#pending.has(name))
      .map((target) => ({ target, done: this.#read(routings.apply(target)) }));
    const prompt = reads.filter(({ target }) => !this.#slow.has(target.name));
    // Only reads that include the traffic set the pace, since the others are far quicker.
    const pacing = prompt.filter(({ target }) => hasPolicy(target)).map(({ done }) => done);
    const awaited = (pacing.length > 0 ? prompt : reads).map(({ done }) => done);
    const waiting = new AbortController();
    const grace = async (): Promise<void> => {
      await some(Math.ceil(pacing.length / 2), pacing);
      await pause(Math.max(GRACE, 2 * (monotonicSeconds() - began)), waiting.signal);
    };
    await withDeadline(config.interval / 2, stopping, (signal) =>
      Promise.race([Promise.all(awaited), grace(), aborted(signal)]),
    );
    waiting.abort();
    const finished = this.#finished;
    this.#finished = new Map();
    return finished;
  }

  /** Whether a read of the target is still under way, and the one before it succeeded. */
  awaits(name: string): boolean {
    return this.#pending.has(name) && !this.#lost.has(name);
  }

  async #read(target: TargetConfig): Promise<void> {
    const { config, targets, routings, monitor, platform, faults, stopping } = this.#context;
    const { name } = target;
    const began = monotonicSeconds();
    this.#pending.add(name);
    const [status, reading] = await withDeadline(Math.max(2, 2 * config.interval), stopping, (signal) =>
      Promise.all([
        this.#attempt(`status of ${name}`, platform.status(name, signal), ({ notices = [] }) => notices),
        hasPolicy(target) &&
          this.#attempt<Reading>(`traffic of ${name}`, monitor.read(target, signal), ({ notices }) => notices),
      ]),
    );
    this.#pending.delete(name);
    if (targets.has(name) && monotonicSeconds() - began > config.interval / 2) this.#slow.add(name);
    else this.#slow.delete(name);
    if (status || !targets.has(name)) this.#lost.delete(name);
    else this.#lost.add(name);
    if (!targets.has(name)) faults.forget(name);
    else if (status) routings.note(name, status);
    // Without its replica count nothing can be decided for a target, nor learned from it.
    if (status) this.#finished.set(name, this.#calls.observe(target, reading || null, status));
    else this.#finished.delete(name);
  }

  async #attempt<T>(source: string, work: Promise<T>, noticesOf: (result: T) => readonly string[]): Promise<T | null> {
    const { faults, stopping } = this.#context;
    try {
      const result = await work;
      faults.set(source, ...noticesOf(result));
      return result;
    } catch (error) {
      if (!stopping.aborted) faults.set(source, messageOf(error));
      return null;
    }
  }
}

/** Swarm's, in seconds, for a platform that tells none. */
const DEFAULT_GRACE = 10;
/** Seconds for which the warning stands, since a long call shows only in the window in which it ends. */
const WARNING_LIFETIME = 3600;

export class RunningCalls {
  readonly #context: Pick<Context, "targets" | "faults">;
  readonly #now: () => number;
  readonly #outlasted = new Map<string, { readonly grace: number; readonly until: number }>();

  constructor(context: Pick<Context, "targets" | "faults">, now: () => number) {
    this.#context = context;
    this.#now = now;
  }

  /** Joins a target's traffic and replicas, and warns if its calls outlast the stop grace period. */
  observe(target: TargetConfig, reading: Reading | null, status: ReplicaStatus): Observed {
    const { slowCalls, ...traffic }: Partial<Reading> = reading ?? {};
    const { stopGrace = DEFAULT_GRACE, routing, concurrency, objective, queuesAsync, ...replicas } = status;
    // Custom queries have no buckets, and there the mean must do. A scale-down cannot harm what waits in a queue.
    const mean = traffic.serviceTime ?? (traffic.meanLatency ?? 0) - (traffic.queueWait ?? 0);
    this.#warn(target.name, Math.max(traffic.backlog === undefined ? (slowCalls ?? 0) : 0, mean), stopGrace);
    // The gateway counts a call that wakes a function only once a replica is ready for it.
    const isWaking = hasPolicy(target) && target.scaleToZero && status.replicas > 0 && status.ready === 0;
    return { ...traffic, ...replicas, ...(isWaking && traffic.inFlight === 0 && { inFlight: null }) };
  }

  #warn(name: string, duration: number, grace: number): void {
    const { targets, faults } = this.#context;
    const now = this.#now();
    if (duration > 0 && duration >= grace) this.#outlasted.set(name, { grace, until: now + WARNING_LIFETIME });
    for (const [other, { until }] of this.#outlasted) {
      if (now > until || !targets.has(other)) this.#outlasted.delete(other);
    }
    const warning = `within the last hour, over 1 % of the calls of ${name} outlasted its stop grace period of ${formatDuration(grace)}, and a scale-down can kill such calls; waiting counts too, so the cause may be too few replicas. If the work itself takes that long, shorten it or raise the service's stop_grace_period`;
    faults.set(`calls of ${name}`, ...(this.#outlasted.get(name)?.grace === grace ? [warning] : []));
  }
}
