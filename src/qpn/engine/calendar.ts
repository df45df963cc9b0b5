import type { Profile } from "../net.ts";
import { doubledFloats, doubledInts, NONE } from "./flat.ts";
import type { Sampler } from "./sampler.ts";
import type { Transition } from "./state.ts";

/**
 * The clock and the events to come, in a binary heap. An event is a number. The first `cancellable` numbers can be
 * withdrawn, for which their place in the heap is tracked.
 */
export class Calendar {
  now = 0;
  /** When the event that is about to be scheduled is due. */
  due = 0;
  times: Float64Array = new Float64Array(64).fill(Infinity);
  #events: Int32Array = new Int32Array(64);
  #size = 0;
  readonly #cancellable: number = 0;
  readonly #position: Int32Array;

  constructor(cancellable: number) {
    this.#cancellable = cancellable;
    this.#position = new Int32Array(cancellable).fill(NONE);
  }

  schedule(event: number): void {
    if (this.#size + 2 === this.times.length) {
      this.times = doubledFloats(this.times).fill(Infinity, this.#size);
      this.#events = doubledInts(this.#events);
    }
    this.#rise(this.#size++, event);
  }

  cancel(event: number): void {
    const at = this.#position[event]!;
    if (at === NONE) return;
    this.#position[event] = NONE;
    this.#remove(at);
  }

  /** Takes out any events that match, and returns them. Each is searched for, so this is for rare occasions. */
  withdraw(matches: (event: number) => boolean): number[] {
    const events = Array.from(this.#events.subarray(0, this.#size)).filter(matches);
    for (const event of events) {
      if (event < this.#cancellable) this.cancel(event);
      else this.#remove(this.#events.indexOf(event));
    }
    return events;
  }

  /** Moves the clock to the next event, which is due at `times[0]` (infinite if there is none), and returns it. */
  next(): number {
    const event = this.#events[0]!;
    this.now = this.times[0]!;
    if (event < this.#cancellable) this.#position[event] = NONE;
    this.#remove(0);
    return event;
  }

  /** Lets the hole sink to a leaf, then fills it with the last event, which seldom has far to rise. */
  #remove(from: number): void {
    const { times } = this;
    const size = --this.#size;
    const last = this.#events[size]!;
    this.due = times[size]!;
    // Beyond the heap all times are infinite, so a missing right child needs no test.
    times[size] = Infinity;
    if (from === size) return;
    let hole = from;
    for (let child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      child += Number(times[child + 1]! < times[child]!);
      times[hole] = times[child]!;
      this.#place(hole, this.#events[child]!);
      hole = child;
    }
    this.#rise(hole, last);
  }

  #rise(from: number, event: number): void {
    const { times, due } = this;
    let hole = from;
    for (let parent = (hole - 1) >> 1; hole > 0 && times[parent]! > due; parent = (hole - 1) >> 1) {
      times[hole] = times[parent]!;
      this.#place(hole, this.#events[parent]!);
      hole = parent;
    }
    times[hole] = due;
    this.#place(hole, event);
  }

  #place(at: number, event: number): void {
    this.#events[at] = event;
    if (event < this.#cancellable) this.#position[event] = at;
  }
}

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
