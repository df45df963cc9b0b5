import type { Timers } from "./calendar.ts";
import type { Conditions } from "./conditions.ts";
import { NONE } from "./flat.ts";
import type { Sampler } from "./sampler.ts";
import type { Condition, Counter, Gate, State, Transition } from "./state.ts";

/** Weights are honoured to one part in this many. */
const ODDS = 2 ** 30;

/** Changes the token counts, and knows which transitions they enable. conditions.ts explains the scheme. */
export class Marking {
  readonly #net: Conditions;
  readonly #counters: readonly Counter[];
  readonly #timers: Timers;
  readonly #sampler: Sampler;
  /** The first `liveCount` are the open gates with a transition waiting. */
  readonly #live: Gate[] = [];
  #liveCount = 0;

  constructor(conditions: Conditions, { counters, transitions }: State, timers: Timers, sampler: Sampler) {
    this.#net = conditions;
    this.#counters = counters;
    this.#timers = timers;
    this.#sampler = sampler;
    for (const transition of transitions) if (transition.unmet === 0) this.#satisfy(transition);
  }

  change(counter: Counter, by: number): void {
    const before = counter.count;
    const after = before + by;
    counter.count = after;
    for (let condition = counter.conditions; condition !== null; condition = condition.next) {
      const { threshold } = condition;
      if (after >= threshold ? before >= threshold : before < threshold) continue;
      if (by < 0 === condition.inhibits) this.#hold(condition);
      else this.#fail(condition);
    }
  }

  /** The immediate transition to fire next. */
  nextImmediate(): Transition | null {
    if (this.#liveCount === 0) return null;
    if (this.#liveCount === 1) {
      const { members, waiting, isEven } = this.#live[0]!;
      if (waiting === 1) return members[0]!;
      if (isEven) return members[this.#sampler.pick(waiting)]!;
    }
    return this.#resolveConflict();
  }

  /** By priority, then the shortest place, then weight. Each candidate takes the lead with its share of the weight so far. */
  #resolveConflict(): Transition | null {
    const { shortest, weight } = this.#net;
    let top = -Infinity;
    for (let i = 0; i < this.#liveCount; i++) top = Math.max(top, this.#live[i]!.priority);
    let chosen: Transition | null = null;
    let fewest = 2 ** 30;
    let weights = 0;
    for (let i = 0; i < this.#liveCount; i++) {
      const { priority, members, waiting } = this.#live[i]!;
      if (priority !== top) continue;
      for (let at = 0; at < waiting; at++) {
        const transition = members[at]!;
        const { index } = transition;
        const tokens = shortest[index] === NONE ? 0 : this.#counters[shortest[index]!]!.count;
        if (tokens > fewest) continue;
        const leads = tokens < fewest;
        fewest = tokens;
        weights = (leads ? 0 : weights) + weight[index]!;
        if (leads || this.#sampler.pick(ODDS) < ODDS * (weight[index]! / weights)) chosen = transition;
      }
    }
    return chosen;
  }

  #hold({ watchers, gates }: Condition): void {
    for (let watcher = watchers; watcher !== null; watcher = watcher.next)
      if (--watcher.transition.unmet === 0) this.#satisfy(watcher.transition);
    for (let gate = gates; gate !== null; gate = gate.next) {
      gate.isOpen = true;
      if (gate.waiting > 0) this.#enliven(gate);
    }
  }

  #fail({ watchers, gates }: Condition): void {
    for (let watcher = watchers; watcher !== null; watcher = watcher.next)
      if (watcher.transition.unmet++ === 0) this.#dissatisfy(watcher.transition);
    for (let gate = gates; gate !== null; gate = gate.next) {
      gate.isOpen = false;
      if (gate.waiting > 0) this.#retire(gate);
    }
  }

  #satisfy(transition: Transition): void {
    const { gate } = transition;
    if (gate === null) {
      this.#timers.start(transition);
      return;
    }
    transition.position = gate.waiting;
    gate.members[gate.waiting++] = transition;
    if (gate.waiting === 1 && gate.isOpen) this.#enliven(gate);
  }

  #dissatisfy(transition: Transition): void {
    const { gate, position } = transition;
    if (gate === null) this.#timers.stop(transition);
    else if (--gate.waiting > 0) {
      const last = gate.members[gate.waiting]!;
      gate.members[position] = last;
      last.position = position;
    } else if (gate.isOpen) this.#retire(gate);
  }

  #enliven(gate: Gate): void {
    gate.position = this.#liveCount;
    this.#live[this.#liveCount++] = gate;
  }

  #retire({ position }: Gate): void {
    if (--this.#liveCount === position) return;
    const last = this.#live[this.#liveCount]!;
    this.#live[position] = last;
    last.position = position;
  }
}
