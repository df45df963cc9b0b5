// The provider's router: what it tells of its routing, and the objectives that it is told.
import { isDeepStrictEqual } from "node:util";
import type { Platform, ReplicaStatus } from "../adapters/platforms/platform.ts";
import { type TargetConfig, withPlatformRouting } from "../config/targets.ts";
import type { PolicyTarget } from "../core/settings.ts";
import { hasPolicy, type Routing } from "../core/settings.ts";
import { withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Faults } from "./faults.ts";

interface Entry {
  readonly told: { readonly routing: Routing; readonly concurrency: number | null };
  objective: number | null | undefined;
  /** The journal tells that no setting has changed by the targets being the same objects. */
  last?: { readonly configured: TargetConfig; readonly routed: TargetConfig };
}

/** What was last told holds while the platform is away. */
export class Routings {
  readonly #entries = new Map<string, Entry>();

  note(name: string, { routing, concurrency, objective }: ReplicaStatus): void {
    const entry = this.#entries.get(name);
    const told = routing && { routing, concurrency: concurrency ?? null };
    if (!told) this.forget(name);
    else if (entry && isDeepStrictEqual(entry.told, told)) entry.objective = objective;
    else this.#entries.set(name, { told, objective });
  }

  forget(name: string): void {
    this.#entries.delete(name);
  }

  /** The router's objective for a function: null if it has none, and undefined if there is no router. */
  objectiveOf(name: string): number | null | undefined {
    return this.#entries.get(name)?.objective;
  }

  apply(configured: TargetConfig): TargetConfig {
    const entry = this.#entries.get(configured.name);
    if (!entry || !hasPolicy(configured)) return configured;
    if (entry.last?.configured !== configured)
      entry.last = { configured, routed: withPlatformRouting(configured, entry.told) };
    return entry.last.routed;
  }
}

/** Seconds. */
const OBJECTIVE_TIMEOUT = 10;
/** Seconds until a platform that has no route for objectives, such as a gateway, is asked again. */
const RETRY_AFTER = 300;

/** The part of the daemon's context that is needed here. */
interface ObjectivesContext {
  readonly dryRun: boolean;
  readonly targets: ReadonlyMap<string, TargetConfig>;
  readonly routings: Routings;
  readonly platform: Platform;
  readonly faults: Faults;
  readonly conflicts: Conflicts;
  readonly stopping: AbortSignal;
}

/** Tells the router each target's objective, so that it counts late calls exactly. It forgets them when it restarts. */
export class Objectives {
  readonly #context: ObjectivesContext;
  readonly #now: () => number;
  /** No request for a target before this time. It is Infinity while one is under way. */
  readonly #notBefore = new Map<string, number>();

  constructor(context: ObjectivesContext, now: () => number) {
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
      const isTaken = await withDeadline(OBJECTIVE_TIMEOUT, stopping, async (signal) =>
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
