import type { Profile } from "../net.ts";
import type { Calendar } from "./calendar.ts";
import type { CompiledNet } from "./compile.ts";
import type { Sampler } from "./sampler.ts";

/** The countdowns of the timed transitions. Transition i is event i. */
export class Timers {
  readonly #delay: Int32Array;
  readonly #speed: readonly (Profile | null)[];
  /** By transition: the first time of its profile that was still to come when it was last started. */
  readonly #cursor: Int32Array;
  readonly #calendar: Calendar;
  readonly #sampler: Sampler;

  constructor({ net, delay }: CompiledNet, calendar: Calendar, sampler: Sampler) {
    this.#delay = delay;
    this.#speed = net.transitions.map(({ speed }) => speed ?? null);
    this.#cursor = new Int32Array(delay.length);
    this.#calendar = calendar;
    this.#sampler = sampler;
  }

  start(transition: number): void {
    const calendar = this.#calendar;
    this.#sampler.draw(this.#delay[transition]!);
    const speed = this.#speed[transition];
    if (speed) this.#runDown(transition, speed);
    else calendar.due = calendar.now + this.#sampler.time;
    if (calendar.due < Infinity) calendar.schedule(transition);
  }

  stop(transition: number): void {
    this.#calendar.cancel(transition);
  }

  /** Finds when the delay that was drawn has run down at a speed that changes. */
  #runDown(transition: number, { times, values }: Profile): void {
    let time = this.#calendar.now;
    let next = this.#cursor[transition]!;
    while (next < times.length && times[next]! <= time) next++;
    this.#cursor[transition] = next;
    let left = this.#sampler.time;
    let speed = next === 0 ? 0 : values[next - 1]!;
    for (; next < times.length && speed * (times[next]! - time) <= left; next++) {
      left -= speed * (times[next]! - time);
      time = times[next]!;
      speed = values[next]!;
    }
    this.#calendar.due = speed > 0 ? time + left / speed : Infinity;
  }
}
