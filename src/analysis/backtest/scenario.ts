import type { PolicyTarget } from "../../core/settings.ts";
import type { Profile } from "../../qpn/net.ts";
import type { Trace } from "../../traces/trace.ts";
import type { Metering } from "./meter.ts";
import type { Plant } from "./plant.ts";

/** What is the same for every policy of a backtest. */
export interface Scenario {
  /** The objective, the range and each policy's settings. */
  readonly target: PolicyTarget;
  readonly interval: number;
  readonly window: number;
  readonly plant: Plant;
  readonly metering: Metering;
  /** The load before `start` that the policies know. */
  readonly history: Trace;
  /** Seconds since 1970. `load` counts from here. */
  readonly start: number;
  readonly duration: number;
  readonly load: Profile;
  /** The seconds of `load` that fill gaps in the trace. */
  readonly missing: number;
  readonly seed: number;
}

/** A scenario with the yardstick for its replays. */
export interface Course extends Scenario {
  /** Null if no number of replicas would hold the objective. */
  readonly demand: Profile | null;
  /** The demand's median: the count of the system without scaling that the speed-up is measured against. */
  readonly typical: number;
}
