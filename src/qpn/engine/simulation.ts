import { quote } from "../../support/format.ts";
import type { RandomStream } from "../../support/random.ts";
import { MAX_TOKENS, NetError } from "../check.ts";
import { REQUEST } from "../net.ts";
import type { Totals } from "../totals.ts";
import { Calendar } from "./calendar.ts";
import { type CompiledNet, ORDINARY } from "./compile.ts";
import { NONE } from "./flat.ts";
import { Ledger } from "./ledger.ts";
import { Marking } from "./marking.ts";
import { Sampler } from "./sampler.ts";
import { Stations } from "./stations.ts";
import { Timers } from "./timers.ts";
import { Lines, Tokens } from "./tokens.ts";

/** Why `advance` returned. `dead`: nothing more can ever happen. */
export type Halt = "time" | "departures" | "dead";

/** Firings at one instant beyond which a loop is taken to be endless. Tokens that were there to be moved add to it. */
const FIRINGS_PER_INSTANT = 1_000_000;
const FIRINGS_PER_TOKEN = 10;

/** One run of a net. It starts at time 0 in the net's initial marking. */
export class Simulation {
  readonly #net: CompiledNet;
  readonly #calendar: Calendar;
  readonly #tokens = new Tokens();
  readonly #ledger: Ledger;
  readonly #timers: Timers;
  readonly #marking: Marking;
  readonly #stations: Stations;
  /** The requests that can be taken, by slot; and a last line for those that a firing has in hand. */
  readonly #ready: Lines;
  readonly #hand: number;
  #firingsNow = 0;
  #firingLimit = FIRINGS_PER_INSTANT;
  /** Timed events so far. */
  events = 0;

  /** With `placeHistograms`, the time that requests stay in each place is kept for percentiles, at 20 kB a place. */
  constructor(net: CompiledNet, random: RandomStream, { placeHistograms = false } = {}) {
    const sampler = new Sampler(net.distributions, random);
    this.#net = net;
    this.#calendar = new Calendar(net.delay.length + net.placeKind.length);
    this.#ledger = new Ledger(net, this.#calendar, this.#tokens, placeHistograms);
    this.#timers = new Timers(net, this.#calendar, sampler);
    this.#marking = new Marking(net.conditions, this.#timers, random);
    this.#stations = new Stations(net, {
      calendar: this.#calendar,
      sampler,
      tokens: this.#tokens,
      ledger: this.#ledger,
    });
    this.#hand = net.slotPlace.length;
    this.#ready = new Lines(this.#hand + 1, this.#tokens);
    for (const { name, tokens = {} } of net.net.places) {
      for (const [colour, count] of Object.entries(tokens)) this.add(name, count, colour);
    }
  }

  get now(): number {
    return this.#calendar.now;
  }

  get departures(): number {
    return this.#ledger.departed;
  }

  /** The tokens in a place, queued ones included. */
  count(place: string): number {
    return this.#marking.counts[this.#placeOf(place)]!;
  }

  /** The totals of a place, or of the net's requests, since the start. */
  totals(place?: string): Totals {
    return this.#ledger.totals(place === undefined ? undefined : this.#placeOf(place));
  }

  /** A live view of the stays in a place, or of the net's response times, since `clearHistograms`. */
  histogram(place?: string): Float64Array {
    return this.#ledger.histogram(place === undefined ? undefined : this.#placeOf(place));
  }

  clearHistograms(): void {
    this.#ledger.clearHistograms();
  }

  /** Puts tokens in a place from outside. A request counts as born `age` seconds ago. */
  add(place: string, count: number, colour = REQUEST, age = 0): void {
    const slot = this.#net.slotIndex[this.#placeOf(place)]!.get(colour);
    if (slot === undefined)
      throw new NetError(`place ${quote(place)}: no arc or marking gives it the colour ${quote(colour)}`);
    for (let i = 0; i < count && age > 0 && this.#net.slotHoldsRequests[slot]; i++) {
      const token = this.#bear();
      this.#tokens.born[token]! -= age;
      this.#ready.push(this.#hand, token);
    }
    this.#put(slot, count);
  }

  /** Runs until the time `until`, or until so many requests have departed since the start, or for so many events. */
  advance(until: number, departures = Infinity, events = Infinity): Halt | "events" {
    const calendar = this.#calendar;
    const transitions = this.#net.delay.length;
    const lastEvent = this.events + events;
    for (;;) {
      for (let next = this.#marking.nextImmediate(); next !== NONE; next = this.#marking.nextImmediate())
        this.#fire(next);
      if (this.#ledger.departed >= departures) return "departures";
      if (this.events >= lastEvent) return "events";
      const due = calendar.times[0]!;
      if (due > until || calendar.isEmpty) break;
      if (due > calendar.now) this.#firingsNow = 0;
      const event = calendar.next();
      this.events++;
      if (event >= transitions) this.#deposit(this.#stations.complete(event));
      else {
        this.#fire(event);
        if (this.#marking.isTimedEnabled(event) && !calendar.isScheduled(event)) this.#timers.start(event);
      }
    }
    if (until === Infinity) return "dead";
    if (until > calendar.now) this.#firingsNow = 0;
    calendar.now = Math.max(calendar.now, until);
    return "time";
  }

  #fire(transition: number): void {
    if (++this.#firingsNow > this.#firingLimit) this.#suspectLoop(transition);
    const { takes, puts } = this.#net;
    for (let i = takes.start[transition]!, end = takes.start[transition + 1]!; i < end; i += 2)
      this.#take(takes.items[i]!, takes.items[i + 1]!);
    for (let i = puts.start[transition]!, end = puts.start[transition + 1]!; i < end; i += 2)
      this.#put(puts.items[i]!, puts.items[i + 1]!);
    for (let token = this.#ready.shift(this.#hand); token !== NONE; token = this.#ready.shift(this.#hand)) {
      this.#ledger.departure(token);
      this.#tokens.destroy(token);
    }
  }

  #take(slot: number, count: number): void {
    const place = this.#net.slotPlace[slot]!;
    if (this.#net.slotHoldsRequests[slot]) {
      for (let i = 0; i < count; i++) {
        const token = this.#ready.shift(slot);
        this.#ledger.endStay(place, token);
        this.#ready.push(this.#hand, token);
      }
    }
    this.#ledger.leave(place, count);
    this.#marking.change(slot, -count);
    if (slot !== place) this.#marking.change(place, -count);
  }

  #put(slot: number, count: number): void {
    const place = this.#net.slotPlace[slot]!;
    const holdsRequests = this.#net.slotHoldsRequests[slot] === 1;
    const isOrdinary = this.#net.placeKind[place] === ORDINARY;
    if (this.#marking.counts[place]! + count > MAX_TOKENS) this.#overflow(place);
    if (holdsRequests || !isOrdinary) {
      for (let i = 0; i < count; i++) {
        let token = holdsRequests ? this.#ready.shift(this.#hand) : this.#create();
        if (token === NONE) token = this.#bear();
        this.#tokens.entered[token] = this.#calendar.now;
        if (isOrdinary) this.#ready.push(slot, token);
        else this.#stations.enter(place, slot, token);
      }
    }
    this.#ledger.enter(place, count);
    this.#marking.change(place, count);
    if (isOrdinary && slot !== place) this.#marking.change(slot, count);
  }

  /** Makes a token that has been served available to the transitions. */
  #deposit(token: number): void {
    const slot = this.#tokens.slot[token]!;
    if (this.#net.slotHoldsRequests[slot]) this.#ready.push(slot, token);
    else this.#tokens.destroy(token);
    this.#marking.change(slot, 1);
  }

  #create(): number {
    const token = this.#tokens.create();
    if (token >= MAX_TOKENS) this.#overflow(this.#fullestPlace());
    return token;
  }

  #bear(): number {
    const token = this.#create();
    this.#ledger.birth(token);
    return token;
  }

  #placeOf(name: string): number {
    const place = this.#net.placeIndex.get(name);
    if (place === undefined) throw new NetError(`unknown place ${quote(name)}`);
    return place;
  }

  #placeCounts(): Int32Array {
    return this.#marking.counts.subarray(0, this.#net.placeKind.length);
  }

  #fullestPlace(): number {
    const counts = this.#placeCounts();
    return counts.indexOf(counts.reduce((most, count) => Math.max(most, count), 0));
  }

  #overflow(place: number): never {
    const name = quote(this.#net.net.places[place]!.name);
    throw new NetError(
      `place ${name}: it grows without bound, past the limit of ${MAX_TOKENS} tokens; give it a way out, lower the load or shorten the run`,
    );
  }

  #suspectLoop(transition: number): void {
    const tokens = Math.max(
      this.#tokens.peak,
      this.#placeCounts().reduce((sum, count) => sum + count, 0),
    );
    this.#firingLimit = FIRINGS_PER_INSTANT + FIRINGS_PER_TOKEN * Math.min(tokens, MAX_TOKENS);
    if (this.#firingsNow <= this.#firingLimit) return;
    const name = quote(this.#net.net.transitions[transition]!.name);
    throw new NetError(
      `transition ${name}: it is part of an endless loop of firings in which no time passes; give one of them a delay`,
    );
  }
}
