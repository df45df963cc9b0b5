import type { Monitor } from "../adapters/monitors/monitor.ts";
import type { Platform } from "../adapters/platforms/platform.ts";
import type { Config } from "../config/config.ts";
import type { TargetConfig } from "../config/targets.ts";
import type { Logger } from "../util/log.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Faults } from "./faults.ts";
import type { Journal } from "./journal/journal.ts";
import type { Routings } from "./router.ts";
import type { Overrides } from "./state/overrides.ts";

/** What the parts of a running daemon share. */
export interface Context {
  /** A reload replaces it, so `targets`, `capacity` and `api.token` are read from here each time. */
  config: Config;
  /** Decide and report, but change nothing: neither the replicas nor the saved state. */
  readonly dryRun: boolean;
  /** The config's targets and those that are discovered, by name. */
  readonly targets: Map<string, TargetConfig>;
  /** Gives those targets the routing that the platform tells. */
  readonly routings: Routings;
  readonly monitor: Monitor;
  readonly platform: Platform;
  readonly log: Logger;
  readonly faults: Faults;
  readonly journal: Journal;
  readonly overrides: Overrides;
  readonly conflicts: Conflicts;
  /** Aborts when the daemon stops. */
  readonly stopping: AbortSignal;
}
