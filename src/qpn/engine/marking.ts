import type { RandomStream } from "../../support/random.ts";
import type { Conditions } from "./conditions.ts";
import { NONE } from "./flat.ts";
import type { Timers } from "./timers.ts";

/** The token counts, and which transitions they enable. conditions.ts explains the scheme. */
export class Marking {
  readonly counts: Int32Array;
  readonly #net: Conditions;
  readonly #timers: Timers;
  readonly #random: RandomStream;
  /** By transition: how many of the conditions that it watches do not hold, and where it stands behind its gate. */
  readonly #unmet: Int32Array;
  readonly #position: Int32Array;
  /** By gate. The first `waiting[gate]` of its stretch of `members` need nothing but the gate. */
  readonly #isOpen: Uint8Array;
  readonly #waiting: Int32Array;
  readonly #members: Int32Array;
  /** The open gates with a transition waiting. */
  readonly #live: Int32Array;
  readonly #livePosition: Int32Array;
  #liveCount = 0;

  /** Starts empty, when only the inhibiting conditions hold. */
  constructor(conditions: Conditions, timers: Timers, random: RandomStream) {
    const { firstOf, inhibits, watchers, gates, gateOf, priority, members } = conditions;
    this.#net = conditions;
    this.#timers = timers;
    this.#random = random;
    this.counts = new Int32Array(firstOf.length - 1);
    this.#unmet = new Int32Array(gateOf.length);
    this.#position = new Int32Array(gateOf.length);
    this.#isOpen = new Uint8Array(priority.length);
    this.#waiting = new Int32Array(priority.length);
    this.#members = new Int32Array(members.items.length);
    this.#live = new Int32Array(priority.length);
    this.#livePosition = new Int32Array(priority.length);
    for (const [condition, holds] of inhibits.entries()) {
      if (holds)
        for (let i = gates.start[condition]!; i < gates.start[condition + 1]!; i++) this.#isOpen[gates.items[i]!] = 1;
      else
        for (let i = watchers.start[condition]!; i < watchers.start[condition + 1]!; i++)
          this.#unmet[watchers.items[i]!]!++;
    }
    for (const [transition, unmet] of this.#unmet.entries()) if (unmet === 0) this.#satisfy(transition);
  }

  isTimedEnabled(transition: number): boolean {
    return this.#unmet[transition] === 0;
  }

  change(counter: number, by: number): void {
    const { firstOf, threshold, inhibits } = this.#net;
    const before = this.counts[counter]!;
    const after = before + by;
    this.counts[counter] = after;
    for (let condition = firstOf[counter]!, end = firstOf[counter + 1]!; condition < end; condition++) {
      const reached = after >= threshold[condition]!;
      if (reached === before >= threshold[condition]!) continue;
      if (reached === (inhibits[condition] === 0)) this.#hold(condition);
      else this.#fail(condition);
    }
  }

  /** The immediate transition to fire next, or NONE. */
  nextImmediate(): number {
    if (this.#liveCount === 0) return NONE;
    const gate = this.#live[0]!;
    if (this.#liveCount === 1) {
      const first = this.#net.members.start[gate]!;
      const waiting = this.#waiting[gate]!;
      if (waiting === 1) return this.#members[first]!;
      if (this.#net.isEven[gate]) return this.#members[first + ((this.#random.next() * waiting) | 0)]!;
    }
    return this.#resolveConflict();
  }

  /** By priority, then the shortest place, then weight. Each contender takes the lead with its share of the weight so far. */
  #resolveConflict(): number {
    const { priority, members, shortest, weight } = this.#net;
    let top = -Infinity;
    for (let i = 0; i < this.#liveCount; i++) top = Math.max(top, priority[this.#live[i]!]!);
    let chosen = NONE;
    let fewest = 2 ** 30;
    let weights = 0;
    for (let i = 0; i < this.#liveCount; i++) {
      const gate = this.#live[i]!;
      if (priority[gate] !== top) continue;
      for (let at = members.start[gate]!, end = at + this.#waiting[gate]!; at < end; at++) {
        const transition = this.#members[at]!;
        const tokens = shortest[transition] === NONE ? 0 : this.counts[shortest[transition]!]!;
        if (tokens > fewest) continue;
        const leads = tokens < fewest;
        fewest = tokens;
        weights = (leads ? 0 : weights) + weight[transition]!;
        if (leads || this.#random.next() * weights < weight[transition]!) chosen = transition;
      }
    }
    return chosen;
  }

  #hold(condition: number): void {
    const { watchers, gates } = this.#net;
    for (let i = watchers.start[condition]!, end = watchers.start[condition + 1]!; i < end; i++) {
      const transition = watchers.items[i]!;
      if (--this.#unmet[transition]! === 0) this.#satisfy(transition);
    }
    for (let i = gates.start[condition]!, end = gates.start[condition + 1]!; i < end; i++) {
      const gate = gates.items[i]!;
      this.#isOpen[gate] = 1;
      if (this.#waiting[gate]! > 0) this.#enliven(gate);
    }
  }

  #fail(condition: number): void {
    const { watchers, gates } = this.#net;
    for (let i = watchers.start[condition]!, end = watchers.start[condition + 1]!; i < end; i++) {
      const transition = watchers.items[i]!;
      if (this.#unmet[transition]!++ === 0) this.#dissatisfy(transition);
    }
    for (let i = gates.start[condition]!, end = gates.start[condition + 1]!; i < end; i++) {
      const gate = gates.items[i]!;
      this.#isOpen[gate] = 0;
      if (this.#waiting[gate]! > 0) this.#retire(gate);
    }
  }

  #satisfy(transition: number): void {
    const gate = this.#net.gateOf[transition]!;
    if (gate === NONE) {
      this.#timers.start(transition);
      return;
    }
    const waiting = this.#waiting[gate]!++;
    const at = this.#net.members.start[gate]! + waiting;
    this.#members[at] = transition;
    this.#position[transition] = at;
    if (waiting === 0 && this.#isOpen[gate]) this.#enliven(gate);
  }

  #dissatisfy(transition: number): void {
    const gate = this.#net.gateOf[transition]!;
    if (gate === NONE) {
      this.#timers.stop(transition);
      return;
    }
    const waiting = --this.#waiting[gate]!;
    const last = this.#members[this.#net.members.start[gate]! + waiting]!;
    const at = this.#position[transition]!;
    this.#members[at] = last;
    this.#position[last] = at;
    if (waiting === 0 && this.#isOpen[gate]) this.#retire(gate);
  }

  #enliven(gate: number): void {
    this.#livePosition[gate] = this.#liveCount;
    this.#live[this.#liveCount++] = gate;
  }

  #retire(gate: number): void {
    const last = this.#live[--this.#liveCount]!;
    const at = this.#livePosition[gate]!;
    this.#live[at] = last;
    this.#livePosition[last] = at;
  }
}
