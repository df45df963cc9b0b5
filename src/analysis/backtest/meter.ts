import type { TargetObservation } from "../../core/observation.ts";
import { type Counters, meanLatencyOf, NO_COUNTS, type SimulatedTarget } from "./simulated-target.ts";

/** What a policy is told of the traffic. */
export interface Metering {
  /** The seconds that a figure covers. Zero, or anything below the interval, means since the last decision. */
  readonly averaging: number;
  /** The age of the figures in seconds. Replica counts come from the platform, and are always fresh. */
  readonly lag: number;
  readonly hasServiceTime: boolean;
}

export const EXACT: Metering = { averaging: 0, lag: 0, hasServiceTime: true };

/** The counters at a fixed time before each decision, kept until that decision. */
class Samples {
  readonly #kept: Counters[] = [];
  #taken = 0;
  readonly #interval: number;
  readonly #lead: number;

  constructor(interval: number, lead: number) {
    this.#interval = interval;
    this.#lead = lead;
  }

  get due(): number {
    return (this.#taken + 1) * this.#interval - this.#lead;
  }

  offer(counters: Counters): void {
    for (; this.due <= counters.time; this.#taken++) this.#kept.push(counters);
  }

  shift(): Counters {
    return this.#kept.shift() ?? NO_COUNTS;
  }
}

/** The monitor of one simulated target. It is read at every multiple of `interval`. */
export class Meter {
  readonly #target: SimulatedTarget;
  readonly #hasServiceTime: boolean;
  readonly #starts: Samples;
  readonly #ends: Samples;

  constructor(target: SimulatedTarget, interval: number, { averaging, lag, hasServiceTime }: Metering) {
    this.#target = target;
    this.#hasServiceTime = hasServiceTime;
    this.#starts = new Samples(interval, lag + Math.max(averaging, interval));
    this.#ends = new Samples(interval, lag);
    this.sample();
  }

  /** The time to which the target may be advanced before `sample` must be called. */
  get due(): number {
    return Math.min(this.#starts.due, this.#ends.due);
  }

  sample(): void {
    const counters = this.#target.counters();
    this.#starts.offer(counters);
    this.#ends.offer(counters);
  }

  read(): TargetObservation {
    const [start, end] = [this.#starts.shift(), this.#ends.shift()];
    const { replicas, ready } = this.#target;
    const span = end.time - start.time;
    if (span === 0) return { replicas, ready };
    const completed = end.completed - start.completed;
    const served = completed - (end.timedOut - start.timedOut);
    return {
      span,
      rate: (end.arrived - start.arrived) / span,
      throughput: completed / span,
      meanLatency: meanLatencyOf(start, end),
      lateShare: completed > 0 ? (end.late - start.late) / completed : null,
      serviceTime: this.#hasServiceTime && served > 0 ? (end.serviceSeconds - start.serviceSeconds) / served : null,
      inFlight: end.arrived - end.completed,
      replicas,
      ready,
    };
  }
}
