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
  readonly #timesWork: boolean;
  readonly #starts: Samples;
  readonly #ends: Samples;

  /** A monitor times the whole of a call, its wait included. `timesWork` leaves that out, as a measure of CPU does. */
  constructor(
    target: SimulatedTarget,
    interval: number,
    { averaging, lag, hasServiceTime }: Metering,
    timesWork = false,
  ) {
    this.#timesWork = timesWork;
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
    const growth = (counter: keyof Counters): number => end[counter] - start[counter];
    const completed = growth("completed");
    const served = completed - growth("refused") - growth("failed");
    const share = (count: number): number | null => (completed > 0 ? count / completed : null);
    const mean = (seconds: number): number | null => (served > 0 ? seconds / served : null);
    const callSeconds = growth("serviceSeconds") + (this.#timesWork ? 0 : growth("waitSeconds"));
    return {
      span,
      rate: growth("arrived") / span,
      throughput: completed / span,
      meanLatency: meanLatencyOf(start, end),
      servedLatency: mean(growth("servedLatencySeconds")),
      lateShare: share(growth("late")),
      refusedShare: share(growth("refused")),
      failedShare: share(growth("failed")),
      serviceTime: this.#hasServiceTime ? mean(callSeconds) : null,
      inFlight: end.arrived - end.completed,
      backlog: this.#target.isQueue ? end.backlog : null,
      replicas,
      ready,
    };
  }
}
