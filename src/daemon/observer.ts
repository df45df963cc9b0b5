import type { TargetConfig } from "../config/targets.ts";
import type { TargetObservation } from "../control/observation.ts";
import { hasPolicy } from "../control/settings.ts";
import type { Reading } from "../monitors/monitor.ts";
import { messageOf } from "../support/errors.ts";
import { aborted, withDeadline } from "../support/signals.ts";
import type { Context } from "./context.ts";

/** Reads every target's traffic and replicas. A slow target delays the others in one round, and then no more. */
export class Observer {
  readonly #context: Context;
  readonly #pending = new Set<string>();
  #finished = new Map<string, TargetObservation>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** What has been read by half an interval from now. A read that takes longer counts for the next round. */
  async observe(): Promise<Map<string, TargetObservation>> {
    const { config, targets, stopping } = this.#context;
    const reads = [...targets.values()]
      .filter(({ name }) => !this.#pending.has(name))
      .map((target) => this.#read(target));
    await withDeadline(config.interval / 2, stopping, (signal) => Promise.race([Promise.all(reads), aborted(signal)]));
    const finished = this.#finished;
    this.#finished = new Map();
    return finished;
  }

  /** Whether a read of the target is still under way. */
  awaits(name: string): boolean {
    return this.#pending.has(name);
  }

  async #read(target: TargetConfig): Promise<void> {
    const { config, targets, monitor, platform, faults, stopping } = this.#context;
    const { name } = target;
    this.#pending.add(name);
    const [status, reading] = await withDeadline(Math.max(2, 2 * config.interval), stopping, (signal) =>
      Promise.all([
        this.#attempt(`status of ${name}`, platform.status(name, signal), ({ notices = [] }) => notices),
        hasPolicy(target) &&
          this.#attempt<Reading>(`traffic of ${name}`, monitor.read(target, signal), ({ notices }) => notices),
      ]),
    );
    this.#pending.delete(name);
    if (!targets.has(name)) faults.forget(name);
    // Without its replica count nothing can be decided for a target, nor learned from it.
    if (status) this.#finished.set(name, { ...reading, ...status });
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
