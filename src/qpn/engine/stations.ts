import type { Calendar } from "./calendar.ts";
import { type CompiledNet, SHARED } from "./compile.ts";
import { NONE } from "./flat.ts";
import type { Ledger } from "./ledger.ts";
import type { Sampler } from "./sampler.ts";
import { Lines, type Tokens } from "./tokens.ts";

export interface StationParts {
  readonly calendar: Calendar;
  readonly sampler: Sampler;
  readonly tokens: Tokens;
  readonly ledger: Ledger;
}

/**
 * The queues of the queueing places. After the transitions' events come one for each place, which is its next
 * completion under processor sharing, and then one for each token, which is the end of its service.
 */
export class Stations {
  readonly #net: CompiledNet;
  readonly #calendar: Calendar;
  readonly #sampler: Sampler;
  readonly #tokens: Tokens;
  readonly #ledger: Ledger;
  readonly #firstPlaceEvent: number;
  readonly #firstTokenEvent: number;
  readonly #waiting: Lines;
  /**
   * Under processor sharing all tokens advance alike, so a place keeps one virtual time, the service that a token
   * present throughout would have had by `updated`, and a heap of its tokens by the virtual time at which they end.
   */
  readonly #virtual: Float64Array;
  readonly #updated: Float64Array;
  readonly #heap: Int32Array;

  constructor(net: CompiledNet, { calendar, sampler, tokens, ledger }: StationParts) {
    const places = net.placeKind.length;
    this.#net = net;
    this.#calendar = calendar;
    this.#sampler = sampler;
    this.#tokens = tokens;
    this.#ledger = ledger;
    this.#firstPlaceEvent = net.delay.length;
    this.#firstTokenEvent = net.delay.length + places;
    this.#waiting = new Lines(places, tokens);
    this.#virtual = new Float64Array(places);
    this.#updated = new Float64Array(places);
    this.#heap = new Int32Array(places).fill(NONE);
  }

  /** Takes in a token that is bound for `slot`. */
  enter(place: number, slot: number, token: number): void {
    this.#tokens.slot[token] = slot;
    if (this.#net.placeKind[place] === SHARED) this.#share(place, token);
    else if (this.#ledger.inService[place]! < this.#net.placeServers[place]!) this.#serve(place, token);
    else this.#waiting.push(place, token);
  }

  /** Handles an event that is no transition's, and returns the token whose service it ends. */
  complete(event: number): number {
    if (event < this.#firstTokenEvent) return this.#completeShared(event - this.#firstPlaceEvent);
    const token = event - this.#firstTokenEvent;
    const slot = this.#tokens.slot[token]!;
    const place = this.#net.slotPlace[slot]!;
    this.#ledger.endService(place, slot);
    const next = this.#waiting.shift(place);
    if (next !== NONE) this.#serve(place, next);
    return token;
  }

  #serve(place: number, token: number): void {
    const calendar = this.#calendar;
    const slot = this.#tokens.slot[token]!;
    this.#ledger.beginService(place, slot);
    this.#sampler.draw(this.#net.slotService[slot]!);
    calendar.due = calendar.now + this.#sampler.time;
    calendar.schedule(this.#firstTokenEvent + token);
  }

  #share(place: number, token: number): void {
    const tokens = this.#tokens;
    const slot = tokens.slot[token]!;
    const sharing = this.#ledger.inService[place]!;
    const elapsed = this.#calendar.now - this.#updated[place]!;
    // An empty place starts from zero again, which keeps the precision over a long run.
    this.#virtual[place] =
      sharing === 0 ? 0 : this.#virtual[place]! + elapsed * Math.min(1, this.#net.placeServers[place]! / sharing);
    this.#sampler.draw(this.#net.slotService[slot]!);
    tokens.finish[token] = this.#virtual[place]! + this.#sampler.time;
    tokens.next[token] = NONE;
    tokens.other[token] = NONE;
    this.#heap[place] = tokens.merge(this.#heap[place]!, token);
    this.#ledger.beginService(place, slot);
    this.#calendar.cancel(this.#firstPlaceEvent + place);
    this.#scheduleShared(place);
  }

  #completeShared(place: number): number {
    const tokens = this.#tokens;
    const token = this.#heap[place]!;
    this.#virtual[place] = tokens.finish[token]!;
    this.#heap[place] = tokens.merge(tokens.next[token]!, tokens.other[token]!);
    this.#ledger.endService(place, tokens.slot[token]!);
    if (this.#heap[place] !== NONE) this.#scheduleShared(place);
    return token;
  }

  #scheduleShared(place: number): void {
    const calendar = this.#calendar;
    const left = Math.max(0, this.#tokens.finish[this.#heap[place]!]! - this.#virtual[place]!);
    this.#updated[place] = calendar.now;
    calendar.due = calendar.now + left * Math.max(1, this.#ledger.inService[place]! / this.#net.placeServers[place]!);
    calendar.schedule(this.#firstPlaceEvent + place);
  }
}
