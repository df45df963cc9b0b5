// The late requests to expect from each number of replicas, over all the loads that the forecast allows.
import { type LateCurves, rowOf, shareIn, TOP_UTILISATION } from "../../model/late-curves.ts";
import type { Forecast } from "./forecast.ts";

/** How a target serves. Loads and risks are counted in replicas' worth of work. */
export interface Service {
  readonly curves: LateCurves;
  /** The requests a second that keep one replica busy. */
  readonly capacity: number;
  /** The seconds that a request may wait and still be in time. */
  readonly slack: number;
  readonly startup: number;
}

/** Seconds that it takes to notice an overload. */
const REACTION = 10;
/** An overload makes all late once it is so steep that the slack is used up in this share of its time. */
const ONSET = 0.2;
/** Each request that is left in a queue makes about this many more late while that drains. */
const KNOCK_ON = 2;
/** Seconds after which a request is taken to be given up, so that no queue grows longer. */
export const LONGEST_WAIT = 30;

export class Risk {
  readonly service: Service;
  readonly forecast: Forecast;
  readonly #expected = new Map<number, number>();

  constructor(service: Service, forecast: Forecast) {
    this.service = service;
    this.forecast = forecast;
  }

  /** The late work at a load that is known. */
  at(load: number, replicas: number): number {
    return load * this.#share(rowOf(this.service.curves, replicas), load / replicas);
  }

  /** The late work to expect one start-up time from now. */
  ahead(replicas: number): number {
    let late = this.#expected.get(replicas);
    if (late === undefined) {
      const { rates, chances, jolt } = this.forecast;
      const row = rowOf(this.service.curves, replicas);
      late = jolt.chance * this.at(jolt.rate / this.service.capacity, replicas);
      for (let i = 0; i < rates.length; i++) {
        const load = (rates[i] ?? 0) / this.service.capacity;
        late += (chances[i] ?? 0) * load * this.#share(row, load / replicas);
      }
      this.#expected.set(replicas, late);
    }
    return late;
  }

  /** An overload lasts until more replicas serve. With the requests that it delays afterwards, its share can pass 1. */
  #share(row: Float32Array, utilisation: number): number {
    const steady = shareIn(row, utilisation);
    if (utilisation <= TOP_UTILISATION) return steady;
    const lasts = this.service.startup + REACTION;
    const absorbed = this.service.slack / lasts;
    const overload = Math.min(1, (utilisation - TOP_UTILISATION) / (1 + absorbed / ONSET - TOP_UTILISATION));
    const queued = Math.min(LONGEST_WAIT / lasts, Math.max(0, utilisation - 1 - absorbed));
    return steady + (1 - steady) * overload + (KNOCK_ON * queued) / utilisation;
  }
}
