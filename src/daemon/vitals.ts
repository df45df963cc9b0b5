import manifest from "../../package.json" with { type: "json" };
import { isOverdue } from "../core/settings.ts";
import { monotonicSeconds } from "../util/time.ts";
import type { Context } from "./context.ts";
import type { Round, Status } from "./status.ts";

/** How the daemon itself is doing, for its routes and its metrics. */
export class Vitals {
  readonly #context: Context;
  #turnedAt = monotonicSeconds();
  round: Round | null = null;
  hasReloadFailed = false;

  constructor(context: Context) {
    this.#context = context;
  }

  noteRound(round: Round): void {
    this.round = round;
    this.#turnedAt = monotonicSeconds();
  }

  status(): Status {
    const { config, dryRun, faults, overrides, conflicts } = this.#context;
    const age = monotonicSeconds() - this.#turnedAt;
    return {
      version: manifest.version,
      dryRun,
      interval: config.interval,
      age,
      stalled: isOverdue(age, config.interval),
      faults: faults.current(),
      overrides: overrides.all(),
      conflicts: conflicts.all(),
      ...(this.round ?? { time: null, targets: {}, nodes: [], capacity: null }),
    };
  }
}
