// What the provider tells of its router, and the targets as the step is then to see them.
import { isDeepStrictEqual } from "node:util";
import type { ReplicaStatus } from "../adapters/platforms/platform.ts";
import { type TargetConfig, withPlatformRouting } from "../config/targets.ts";
import { hasPolicy, type Routing } from "../core/settings.ts";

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
