// The state of one run. A compiled net is flat and shared; a run unfolds it into records that point at each other,
// because V8 follows a pointer about twice as fast as it checks an index. Short lists are chained through `next`
// for the same reason. Nothing here is made after the start.
import type { Profile } from "../net.ts";
import { Account } from "./account.ts";
import { type CompiledNet, ORDINARY, SHARED } from "./compile.ts";
import type { Conditions } from "./conditions.ts";
import { type Lists, NONE } from "./flat.ts";
import { emptyLine, type Line } from "./tokens.ts";

export interface Counter {
  count: number;
  readonly conditions: Condition | null;
}

export interface Condition {
  readonly threshold: number;
  readonly inhibits: boolean;
  readonly watchers: Watcher | null;
  readonly gates: Gate | null;
  readonly next: Condition | null;
}

interface Watcher {
  readonly transition: Transition;
  readonly next: Watcher | null;
}

export interface Gate {
  readonly priority: number;
  readonly isEven: boolean;
  /** The first `waiting` of them need nothing but the gate. */
  readonly members: Transition[];
  waiting: number;
  isOpen: boolean;
  /** Where it stands among the open gates with a transition waiting. */
  position: number;
  next: Gate | null;
}

export interface Transition {
  readonly index: number;
  /** How many of the conditions that it watches do not hold. */
  unmet: number;
  takes: Arc | null;
  puts: Arc | null;
  /** If it is immediate: its gate, and where it stands behind it. */
  readonly gate: Gate | null;
  position: number;
  /** If it is timed: its distribution, and whether it is counting down. */
  readonly delay: number;
  isTiming: boolean;
  readonly speed: Profile | null;
  /** The first time of `speed` that was still to come when it last began to count down. */
  cursor: number;
}

export interface Arc {
  readonly slot: Slot;
  readonly weight: number;
  readonly next: Arc | null;
}

/** The tokens of one colour that can be taken from a place. */
export interface Slot {
  readonly index: number;
  readonly place: Place;
  readonly counter: Counter;
  readonly holdsRequests: boolean;
  readonly ready: Line;
  readonly service: number;
}

export interface Place {
  readonly index: number;
  readonly counter: Counter;
  readonly account: Account;
  readonly isOrdinary: boolean;
  /** The tokens that wait for a server. */
  readonly waiting: Line;
  readonly sharing: Sharing | null;
  readonly timeout: number | null;
}

/**
 * Under processor sharing all tokens advance alike, so a place keeps one virtual time, the service that a token
 * present throughout would have had by `updated`, and a heap of its tokens by the virtual time at which they end.
 */
export interface Sharing {
  virtual: number;
  updated: number;
  heap: number;
}

export interface State {
  readonly counters: readonly Counter[];
  readonly places: readonly Place[];
  readonly slots: readonly Slot[];
  readonly transitions: readonly Transition[];
}

function tabulate<T>(length: number, make: (index: number) => T): T[] {
  const all: T[] = [];
  for (let index = 0; index < length; index++) all.push(make(index));
  return all;
}

/** Empty counters, with their conditions tied to the gates and transitions, which are set to match. */
function countersOf(net: Conditions, gates: readonly Gate[], transitions: readonly Transition[]): Counter[] {
  function conditionOf(index: number, next: Condition | null): Condition {
    const inhibits = net.inhibits[index] === 1;
    let watchers: Watcher | null = null;
    for (let i = net.watchers.start[index + 1]! - 1; i >= net.watchers.start[index]!; i--) {
      watchers = { transition: transitions[net.watchers.items[i]!]!, next: watchers };
      if (!inhibits) watchers.transition.unmet++;
    }
    let first: Gate | null = null;
    for (let i = net.gates.start[index]!; i < net.gates.start[index + 1]!; i++) {
      const gate = gates[net.gates.items[i]!]!;
      gate.isOpen = inhibits;
      gate.next = first;
      first = gate;
    }
    return { threshold: net.threshold[index]!, inhibits, watchers, gates: first, next };
  }
  return tabulate(net.firstOf.length - 1, (counter) => {
    let conditions: Condition | null = null;
    for (let i = net.firstOf[counter + 1]! - 1; i >= net.firstOf[counter]!; i--)
      conditions = conditionOf(i, conditions);
    return { count: 0, conditions };
  });
}

function arcsOf({ start, items }: Lists, transition: number, slots: readonly Slot[]): Arc | null {
  let next: Arc | null = null;
  for (let i = start[transition + 1]! - 2; i >= start[transition]!; i -= 2)
    next = { slot: slots[items[i]!]!, weight: items[i + 1]!, next };
  return next;
}

/** The state of a net that holds no token. */
export function emptyState(net: CompiledNet, placeHistograms: boolean): State {
  const { conditions } = net;
  const gates = tabulate<Gate>(conditions.priority.length, (gate) => ({
    priority: conditions.priority[gate]!,
    isEven: conditions.isEven[gate] === 1,
    members: [],
    waiting: 0,
    isOpen: false,
    position: 0,
    next: null,
  }));
  const transitions = tabulate<Transition>(net.delay.length, (index) => ({
    index,
    unmet: 0,
    takes: null,
    puts: null,
    gate: net.delay[index] === NONE ? gates[conditions.gateOf[index]!]! : null,
    position: 0,
    delay: net.delay[index]!,
    isTiming: false,
    speed: net.speed[index] ?? null,
    cursor: 0,
  }));
  const counters = countersOf(conditions, gates, transitions);
  const places = tabulate<Place>(net.placeKind.length, (index) => ({
    index,
    counter: counters[index]!,
    account: new Account(net.placeServers[index]!, placeHistograms && net.placeHoldsRequests[index] === 1),
    isOrdinary: net.placeKind[index] === ORDINARY,
    waiting: emptyLine(),
    sharing: net.placeKind[index] === SHARED ? { virtual: 0, updated: 0, heap: NONE } : null,
    timeout: net.net.places[index]!.queue?.timeout ?? null,
  }));
  const slots = tabulate<Slot>(counters.length, (index) => ({
    index,
    place: places[net.slotPlace[index]!]!,
    counter: counters[index]!,
    holdsRequests: net.slotHoldsRequests[index] === 1,
    ready: emptyLine(),
    service: net.slotService[index]!,
  }));
  for (const transition of transitions) {
    transition.takes = arcsOf(net.takes, transition.index, slots);
    transition.puts = arcsOf(net.puts, transition.index, slots);
  }
  return { counters, places, slots, transitions };
}
