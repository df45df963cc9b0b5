import type { PolicyTarget } from "../../core/settings.ts";
import { Meter } from "./meter.ts";
import type { Course } from "./scenario.ts";
import { Scorecard } from "./scorecard.ts";
import { SimulatedTarget } from "./simulated-target.ts";

/** As many as the first moment needs, so that no policy is charged for a cold start. */
export function initialReplicas({ demand }: Course, { policy, replicas }: PolicyTarget): number {
  // The alert's replicas come from its notices alone, so any that it had not asked for would stay.
  if (policy === "fixed" || policy === "openfaas-alert") return replicas.min;
  return Math.min(replicas.max, Math.max(replicas.min, demand?.values[0] ?? 0));
}

/** One target in a replay, with the monitor that its policy reads and the scorecard that judges it. */
export class Player {
  readonly simulated: SimulatedTarget;
  readonly meter: Meter;
  readonly scorecard: Scorecard;

  constructor(course: Course, initial: number) {
    const { plant, load, seed, target, interval, metering } = course;
    const replicas = { initial, max: target.replicas.max };
    this.simulated = new SimulatedTarget({ plant, load, seed, replicas, latency: target.slo.latency });
    this.meter = new Meter(this.simulated, interval, metering);
    this.scorecard = new Scorecard(this.simulated, course);
  }

  /** The furthest that the next `advance` may go. */
  get due(): number {
    return Math.min(this.meter.due, this.scorecard.due);
  }

  advance(time: number): void {
    this.simulated.advance(time);
    if (time >= this.meter.due) this.meter.sample();
    if (time >= this.scorecard.due) this.scorecard.sample();
  }
}
