import type { Profile } from "../net.ts";
import type { Calendar } from "./calendar.ts";
import type { Sampler } from "./sampler.ts";
import type { Transition } from "./state.ts";

/** The countdowns of the timed transitions. Transition i is event i. */
export class Timers {
  readonly #calendar: Calendar;
  readonly #sampler: Sampler;
  /** For the transitions that take nothing. */
  readonly #sourceSampler: Sampler;

  constructor(calendar: Calendar, sampler: Sampler, sourceSampler: Sampler) {
    this.#calendar = calendar;
    this.#sampler = sampler;
    this.#sourceSampler = sourceSampler;
  }

  start(transition: Transition): void {
    const calendar = this.#calendar;
    transition.isTiming = true;
    const sampler = transition.takes === null ? this.#sourceSampler : this.#sampler;
    sampler.draw(transition.delay);
    if (transition.speed === null) calendar.due = calendar.now + sampler.time;
    else this.#runDown(transition, transition.speed, sampler);
    if (calendar.due < Infinity) calendar.schedule(transition.index);
  }

  stop(transition: Transition): void {
    transition.isTiming = false;
    this.#calendar.cancel(transition.index);
  }

  /** Finds when the delay that was drawn has run down at a speed that changes. */
  #runDown(transition: Transition, { times, values }: Profile, sampler: Sampler): void {
    let time = this.#calendar.now;
    let next = transition.cursor;
    while (next < times.length && times[next]! <= time) next++;
    transition.cursor = next;
    let left = sampler.time;
    let speed = next === 0 ? 0 : values[next - 1]!;
    for (; next < times.length && (speed === 0 || speed * (times[next]! - time) < left); next++) {
      left -= speed * (times[next]! - time);
      time = times[next]!;
      speed = values[next]!;
    }
    this.#calendar.due = speed > 0 ? time + left / speed : Infinity;
  }
}
