import { quote } from "../../util/format.ts";
import type { RandomStream } from "../../util/random.ts";
import { MAX_TOKENS, NetError } from "../check.ts";
import type { Totals } from "../measures.ts";
import { REQUEST, RESOURCE } from "../net.ts";
import { Account } from "./account.ts";
import { Calendar, Timers } from "./calendar.ts";
import type { CompiledNet } from "./compile.ts";
import { NONE } from "./flat.ts";
import { Marking } from "./marking.ts";
import { Sampler } from "./sampler.ts";
import { emptyState, type Place, type Slot, type State, type Transition } from "./state.ts";
import { Stations } from "./stations.ts";
import { emptyLine, Tokens } from "./tokens.ts";

/** Why `advance` returned. `dead`: nothing more can ever happen. */
export type Halt = "time" | "departures" | "dead";

/** Firings at one instant beyond which a loop is taken to be endless. Tokens that were there to be moved add to it. */
const FIRINGS_PER_INSTANT = 1_000_000;
const FIRINGS_PER_TOKEN = 10;

export interface SimulationOptions {
  /** Keeps the time that requests stay in each place, for percentiles, at 20 kB a place. */
  readonly placeHistograms?: boolean;
  /** A stream for the sources alone, so that they fire at the same times whatever else happens in the net. */
  readonly sourceRandom?: RandomStream;
  /** The response time above which a request counts in `late`. */
  readonly deadline?: number;
}

/** One run of a net. It starts at time 0 in the net's initial marking. */
export class Simulation {
  readonly #net: CompiledNet;
  readonly #state: State;
  readonly #calendar: Calendar;
  readonly #tokens = new Tokens();
  readonly #whole = new Account(0, true);
  readonly #timers: Timers;
  readonly #marking: Marking;
  readonly #stations: Stations;
  /** The requests that a firing has taken and not yet put out. */
  readonly #hand = emptyLine();
  #firingsNow = 0;
  #firingLimit = FIRINGS_PER_INSTANT;
  /** Timed events so far. */
  events = 0;
  /** The requests that have departed after the deadline. */
  late = 0;
  readonly #deadline: number = Infinity;

  constructor(net: CompiledNet, random: RandomStream, options: SimulationOptions = {}) {
    const { placeHistograms = false, sourceRandom, deadline = Infinity } = options;
    const sampler = new Sampler(net.distributions, random);
    const calendar = new Calendar(net.delay.length + net.placeKind.length);
    this.#net = net;
    this.#state = emptyState(net, placeHistograms);
    this.#calendar = calendar;
    this.#timers = new Timers(calendar, sampler, sourceRandom ? new Sampler(net.distributions, sourceRandom) : sampler);
    this.#deadline = deadline;
    this.#marking = new Marking(net.conditions, this.#state, this.#timers, sampler);
    this.#stations = new Stations(this.#state, { calendar, sampler, tokens: this.#tokens, whole: this.#whole });
    for (const [slot, count] of net.marking) this.#put(this.#state.slots[slot]!, count);
  }

  get now(): number {
    return this.#calendar.now;
  }

  get departures(): number {
    return this.#whole.left;
  }

  /** The requests that a queue has passed on without service. */
  get timeouts(): number {
    return this.#stations.timeouts;
  }

  /** The sum of their ages by then. */
  get timeoutSeconds(): number {
    return this.#stations.timeoutSeconds;
  }

  /** The service that requests have had, counted when it ends. */
  get servedSeconds(): number {
    return this.#stations.servedSeconds;
  }

  /** The tokens in a place, queued ones included. */
  count(place: string): number {
    return this.#placeOf(place).counter.count;
  }

  /** The totals of a place, or of the net's requests, since the start. */
  totals(place?: string): Totals {
    return this.#accountOf(place).totals(this.#calendar);
  }

  /** A live view of the stays in a place, or of the net's response times, since `clearHistograms`. Empty if not kept. */
  histogram(place?: string): Float64Array {
    return this.#accountOf(place).histogram ?? new Float64Array();
  }

  clearHistograms(): void {
    this.#whole.histogram?.fill(0);
    for (const { account } of this.#state.places) account.histogram?.fill(0);
  }

  /** Puts tokens in a place from outside. A request counts as born `age` seconds ago. */
  add(place: string, count: number, colour = REQUEST, age = 0): void {
    const slot = this.#slotOf(place, colour);
    if (!Number.isInteger(count) || count < 0) throw new NetError(`place ${quote(place)}: cannot add ${count} tokens`);
    for (let i = 0; i < count && age > 0 && slot.holdsRequests; i++) {
      const token = this.#bear();
      this.#tokens.born[token]! -= age;
      this.#tokens.push(this.#hand, token);
    }
    this.#put(slot, count);
  }

  /** Takes resources out of a place from outside. */
  remove(place: string, count: number): void {
    const slot = this.#slotOf(place, RESOURCE);
    if (!Number.isInteger(count) || count < 0 || count > slot.counter.count)
      throw new NetError(`place ${quote(place)}: cannot remove ${count} tokens`);
    this.#take(slot, count);
  }

  /** The requests in a first-come queue, which holds nothing else, depart now. They count as timed out, and as late. */
  fail(place: string): void {
    const slot = this.#slotOf(place, REQUEST);
    const count = this.#stations.abort(slot);
    const late = this.late + count;
    this.#marking.change(slot.counter, count);
    this.#take(slot, count);
    const { staySeconds } = this.totals();
    while (this.#hand.head !== NONE) this.#depart(this.#tokens.shift(this.#hand));
    this.#stations.timeoutSeconds += this.totals().staySeconds - staySeconds;
    this.late = late;
  }

  /** Runs until the time `until`, or until so many requests have departed since the start, or for so many events. */
  advance(until: number, departures = Infinity, events = Infinity): Halt | "events" {
    const calendar = this.#calendar;
    const marking = this.#marking;
    const { transitions } = this.#state;
    const lastEvent = this.events + events;
    for (;;) {
      const immediate = marking.nextImmediate();
      if (immediate !== null) {
        this.#fire(immediate);
        continue;
      }
      if (this.#whole.left >= departures) return "departures";
      if (this.events >= lastEvent) return "events";
      const due = calendar.times[0]!;
      if (due > until || due === Infinity) break;
      if (due > calendar.now) this.#firingsNow = 0;
      const event = calendar.next();
      this.events++;
      if (event < transitions.length) this.#expire(transitions[event]!);
      else marking.change(this.#stations.complete(event).counter, 1);
    }
    if (until === Infinity) return "dead";
    if (until > calendar.now) this.#firingsNow = 0;
    calendar.now = Math.max(calendar.now, until);
    return "time";
  }

  #expire(transition: Transition): void {
    transition.isTiming = false;
    this.#fire(transition);
    if (transition.unmet === 0 && !transition.isTiming) this.#timers.start(transition);
  }

  #fire(transition: Transition): void {
    if (++this.#firingsNow > this.#firingLimit) this.#suspectLoop(transition);
    for (let arc = transition.takes; arc !== null; arc = arc.next) this.#take(arc.slot, arc.weight);
    for (let arc = transition.puts; arc !== null; arc = arc.next) this.#put(arc.slot, arc.weight);
    while (this.#hand.head !== NONE) this.#depart(this.#tokens.shift(this.#hand));
  }

  #take({ place, counter, holdsRequests, ready }: Slot, count: number): void {
    const tokens = this.#tokens;
    for (let i = holdsRequests ? count : 0; i > 0; i--) {
      const token = tokens.shift(ready);
      place.account.endStay(this.#calendar, tokens.entered, token);
      tokens.push(this.#hand, token);
    }
    place.account.leave(this.#calendar, count);
    this.#marking.change(counter, -count);
    if (counter !== place.counter) this.#marking.change(place.counter, -count);
  }

  #put(slot: Slot, count: number): void {
    const tokens = this.#tokens;
    const { place, counter, holdsRequests } = slot;
    if (place.counter.count + count > MAX_TOKENS) this.#overflow(place);
    for (let i = holdsRequests || !place.isOrdinary ? count : 0; i > 0; i--) {
      const token = holdsRequests ? this.#nextRequest() : this.#create();
      tokens.entered[token] = this.#calendar.now;
      if (place.isOrdinary) tokens.push(slot.ready, token);
      else this.#stations.enter(slot, token);
    }
    place.account.enter(this.#calendar, count);
    this.#marking.change(place.counter, count);
    if (counter !== place.counter && place.isOrdinary) this.#marking.change(counter, count);
  }

  #nextRequest(): number {
    return this.#hand.head === NONE ? this.#bear() : this.#tokens.shift(this.#hand);
  }

  #create(): number {
    const token = this.#tokens.create();
    if (token >= MAX_TOKENS) this.#overflow(this.#fullestPlace());
    return token;
  }

  #bear(): number {
    const token = this.#create();
    this.#tokens.born[token] = this.#calendar.now;
    this.#whole.enter(this.#calendar, 1);
    return token;
  }

  #depart(token: number): void {
    if (this.#calendar.now - this.#tokens.born[token]! > this.#deadline) this.late++;
    this.#whole.endStay(this.#calendar, this.#tokens.born, token);
    this.#whole.leave(this.#calendar, 1);
    this.#tokens.destroy(token);
  }

  #placeOf(name: string): Place {
    const place = this.#net.placeIndex.get(name);
    if (place === undefined) throw new NetError(`unknown place ${quote(name)}`);
    return this.#state.places[place]!;
  }

  #slotOf(place: string, colour: string): Slot {
    const index = this.#net.slotIndex[this.#placeOf(place).index]!.get(colour);
    if (index === undefined)
      throw new NetError(`place ${quote(place)}: no arc or marking gives it the colour ${quote(colour)}`);
    return this.#state.slots[index]!;
  }

  #accountOf(place: string | undefined): Account {
    return place === undefined ? this.#whole : this.#placeOf(place).account;
  }

  #fullestPlace(): Place {
    return this.#state.places.reduce((a, b) => (b.counter.count > a.counter.count ? b : a));
  }

  #overflow({ index }: Place): never {
    const name = quote(this.#net.net.places[index]!.name);
    throw new NetError(
      `place ${name}: it grows without bound, past the limit of ${MAX_TOKENS} tokens; give it a way out, lower the load or shorten the run`,
    );
  }

  #suspectLoop({ index }: Transition): void {
    const present = this.#state.places.reduce((sum, { counter }) => sum + counter.count, 0);
    const tokens = Math.min(MAX_TOKENS, Math.max(this.#tokens.peak, present));
    this.#firingLimit = FIRINGS_PER_INSTANT + FIRINGS_PER_TOKEN * tokens;
    if (this.#firingsNow <= this.#firingLimit) return;
    const name = quote(this.#net.net.transitions[index]!.name);
    throw new NetError(
      `transition ${name}: it is part of an endless loop of firings in which no time passes; give one of them a delay`,
    );
  }
}
