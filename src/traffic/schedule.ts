import type { Random } from "../support/random.ts";
import type { Load } from "./load.ts";

/** One second of a run. Vehicles are numbered from 0, and the last to join is the first to leave. */
export interface Round {
  readonly start: number;
  readonly end: number;
  /** One for each vehicle on the road, in the order of their times. */
  readonly sends: readonly { readonly vehicle: number; readonly time: number }[];
}

/** A compressed trace changes many times within a second, and all of it should count. */
const SAMPLES_PER_ROUND = 1000;

function messagesBetween(load: Load, start: number, end: number): number {
  const width = (end - start) / SAMPLES_PER_ROUND;
  let sum = 0;
  for (let sample = 0; sample < SAMPLES_PER_ROUND; sample++) sum += load(start + (sample + 0.5) * width);
  return sum * width;
}

/** When each vehicle reports. A vehicle keeps the phase that it drew on joining. */
export function* schedule(load: Load, duration: number, random: Random): Generator<Round> {
  const phases: number[] = [];
  // What rounding leaves is owed to the next round, so that a load of 0.1 sends one message in ten seconds.
  let owed = 0;
  for (let start = 0; start < duration; start++) {
    const end = Math.min(start + 1, duration);
    owed += messagesBetween(load, start, end);
    const count = Math.max(0, Math.round(owed));
    owed -= count;
    while (phases.length < count) phases.push(random());
    phases.length = count;
    const sends = phases.map((phase, vehicle) => ({ vehicle, time: start + phase * (end - start) }));
    yield { start, end, sends: sends.sort((a, b) => a.time - b.time) };
  }
}
