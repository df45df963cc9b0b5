import { seededRandom } from "../util/random.ts";
import { type DriveOptions, drive, type VehicleResult } from "./drive.ts";
import type { Load } from "./load.ts";
import { type Arrivals, schedule } from "./schedule.ts";

export type { Tally } from "./fleet.ts";

export interface VehicleOptions extends DriveOptions {
  readonly load: Load;
  readonly duration: number;
  /** By default each vehicle reports once a second. */
  readonly arrivals?: Arrivals | undefined;
}

/** Sends on schedule whether or not replies come. Fails only if the broker cannot be reached at the start. */
export function runVehicles(options: VehicleOptions): Promise<VehicleResult> {
  const { load, duration, seed, arrivals } = options;
  return drive(schedule(load, duration, seededRandom(seed), arrivals), options, "drop");
}
