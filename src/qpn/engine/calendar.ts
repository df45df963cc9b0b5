import { doubledFloats, doubledInts, NONE } from "./flat.ts";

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
