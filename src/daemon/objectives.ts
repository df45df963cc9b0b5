// Tells the router each target's objective, so that it counts late calls exactly. It forgets them when it restarts.

import type { PolicyTarget } from "../core/settings.ts";
import { withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import type { Context } from "./context.ts";

/** Seconds. */
const TIMEOUT = 10;
/** Seconds until a platform that has no route for objectives, such as a gateway, is asked again. */
const RETRY_AFTER = 300;

export class Objectives {
  readonly #context: Context;
  readonly #now: () => number;
  /** No request for a target before this time. It is Infinity while one is under way. */
  readonly #notBefore = new Map<string, number>();

  constructor(context: Context, now: () => number) {
    this.#context = context;
    this.#now = now;
  }

  /** For a target whose status was just read. Returns at once. */
  tell({ name, slo }: PolicyTarget): void {
    const { routings, conflicts, faults, dryRun } = this.#context;
    const held = routings.objectiveOf(name);
    // The objective is for the daemon that scales the target to set.
    const isDue = held !== undefined && held !== slo.latency && !dryRun && conflicts.mayWrite(name);
    if (!isDue) faults.set(`objective of ${name}`);
    else if (this.#now() >= (this.#notBefore.get(name) ?? 0)) void this.#send(name, slo.latency);
  }

  forget(name: string): void {
    this.#notBefore.delete(name);
  }

  async #send(name: string, seconds: number): Promise<void> {
    const { platform, targets, faults, stopping } = this.#context;
    const source = `objective of ${name}`;
    this.#notBefore.set(name, Infinity);
    try {
      const isTaken = await withDeadline(TIMEOUT, stopping, async (signal) =>
        platform.setObjective?.(name, seconds, signal),
      );
      // That is no fault: the monitor goes by the histogram, and says so where that is inexact.
      this.#notBefore.set(name, isTaken ? 0 : this.#now() + RETRY_AFTER);
      faults.set(source);
    } catch (error) {
      this.#notBefore.delete(name);
      if (!stopping.aborted && targets.has(name)) faults.set(source, messageOf(error));
    }
  }
}
