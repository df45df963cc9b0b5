import type { Random } from "../util/random.ts";
import type { Load } from "./load.ts";
import type { RecordedMotion } from "./messages.ts";

/** A simulated vehicle's number, or a recorded one's id. */
export type VehicleKey = number | string;

export interface Send {
  readonly vehicle: VehicleKey;
  readonly time: number;
  /** As recorded. Without it, the vehicle drives on as advised. */
  readonly motion?: RecordedMotion;
}

/** A second of a run, or a timestep of a recording. A vehicle joins with its first status. */
export interface Round {
  readonly end: number;
  /** How many are on the road. */
  readonly vehicles: number;
  /** Those that have left since the last round. */
  readonly leaving: readonly VehicleKey[];
  /** In the order of their times. */
  readonly sends: readonly Send[];
}

/** Times between statuses, with a mean of 1. */
const GAPS = {
  poisson: (random: Random) => -Math.log(random()),
  // The bursts of Zafarzade and Ataie: one gap in five at 0.4 times the rate, the others at 1.6 times.
  h2: (random: Random) => -Math.log(random()) / (random() < 0.2 ? 0.4 : 1.6),
};

export const ARRIVALS = ["periodic", "poisson", "h2"] as const;
export type Arrivals = (typeof ARRIVALS)[number];

/** Plans the stretch of a run from `start` to `end`. */
type Planner = (start: number, end: number) => Pick<Round, "vehicles" | "sends">;

/** A compressed trace changes many times within a second, and all of it should count. */
const SAMPLES_PER_ROUND = 1000;

function messagesBetween(load: Load, start: number, end: number): number {
  const width = (end - start) / SAMPLES_PER_ROUND;
  let sum = 0;
  for (let sample = 0; sample < SAMPLES_PER_ROUND; sample++) sum += load(start + (sample + 0.5) * width);
  return sum * width;
}

/** Each vehicle reports once a round, at the phase that it drew on joining. */
function periodic(load: Load, random: Random): Planner {
  const phases: number[] = [];
  // What rounding leaves is owed to the next round, so that a load of 0.1 sends one message in ten seconds.
  let owed = 0;
  return (start, end) => {
    owed += messagesBetween(load, start, end);
    const count = Math.max(0, Math.round(owed));
    owed -= count;
    while (phases.length < count) phases.push(random());
    phases.length = count;
    const sends = phases.map((phase, vehicle) => ({ vehicle, time: start + phase * (end - start) }));
    return { vehicles: count, sends: sends.sort((a, b) => a.time - b.time) };
  };
}

/** The vehicles take turns. A gap is counted in expected messages, so it shrinks as the load grows. */
function renewal(load: Load, gap: () => number): Planner {
  let untilNext = gap();
  let turn = -1;
  return (start, end) => {
    const vehicles = Math.max(1, Math.round(messagesBetween(load, start, end) / (end - start)));
    const width = (end - start) / SAMPLES_PER_ROUND;
    const sends: Send[] = [];
    for (let sample = 0; sample < SAMPLES_PER_ROUND; sample++) {
      const expected = load(start + (sample + 0.5) * width) * width;
      for (; untilNext < expected; untilNext += gap()) {
        turn = (turn + 1) % vehicles;
        sends.push({ vehicle: turn, time: start + (sample + untilNext / expected) * width });
      }
      untilNext -= expected;
    }
    return { vehicles, sends };
  };
}

/** When each vehicle reports. Vehicles are numbered from 0, and the last to join is the first to leave. */
export function* schedule(
  load: Load,
  duration: number,
  random: Random,
  arrivals: Arrivals = "periodic",
): Generator<Round> {
  const plan = arrivals === "periodic" ? periodic(load, random) : renewal(load, () => GAPS[arrivals](random));
  let before = 0;
  for (let start = 0; start < duration; start++) {
    const end = Math.min(start + 1, duration);
    const { vehicles, sends } = plan(start, end);
    const leaving = Array.from({ length: Math.max(0, before - vehicles) }, (_, index) => vehicles + index);
    before = vehicles;
    yield { end, vehicles, leaving, sends };
  }
}
