import type { Account } from "./account.ts";
import type { Calendar } from "./calendar.ts";
import { NONE } from "./flat.ts";
import type { Sampler } from "./sampler.ts";
import type { Place, Sharing, Slot, State } from "./state.ts";
import type { Tokens } from "./tokens.ts";

export interface StationParts {
  readonly calendar: Calendar;
  readonly sampler: Sampler;
  readonly tokens: Tokens;
  /** The account of the net's requests. */
  readonly whole: Account;
}

/**
 * The queues of the queueing places. After the transitions' events come one for each place, which is its next
 * completion under processor sharing, and then one for each token, which is the end of its service.
 */
export class Stations {
  readonly #places: readonly Place[];
  readonly #slots: readonly Slot[];
  readonly #calendar: Calendar;
  readonly #sampler: Sampler;
  readonly #tokens: Tokens;
  readonly #whole: Account;
  readonly #firstPlaceEvent: number = 0;
  readonly #firstTokenEvent: number = 0;
  timeouts = 0;
  timeoutSeconds = 0;
  servedSeconds = 0;

  constructor({ places, slots, transitions }: State, { calendar, sampler, tokens, whole }: StationParts) {
    this.#places = places;
    this.#slots = slots;
    this.#calendar = calendar;
    this.#sampler = sampler;
    this.#tokens = tokens;
    this.#whole = whole;
    this.#firstPlaceEvent = transitions.length;
    this.#firstTokenEvent = transitions.length + places.length;
  }

  /** Takes in a token that is bound for `slot`. */
  enter(slot: Slot, token: number): void {
    const { account, sharing, waiting } = slot.place;
    this.#tokens.slot[token] = slot.index;
    if (sharing !== null) this.#share(slot, sharing, token);
    else if (account.inService < account.servers) this.#serve(slot, token);
    else this.#tokens.push(waiting, token);
  }

  /** Handles an event that is no transition's: ends a token's service, and returns the slot where it now lies. */
  complete(event: number): Slot {
    const tokens = this.#tokens;
    const isShared = event < this.#firstTokenEvent;
    const token = isShared ? this.#popShared(event) : event - this.#firstTokenEvent;
    const slot = this.#slots[tokens.slot[token]!]!;
    const { place } = slot;
    place.account.endService(this.#calendar);
    if (slot.holdsRequests) {
      this.#whole.endService(this.#calendar);
      this.servedSeconds += tokens.work[token]!;
      tokens.push(slot.ready, token);
    } else tokens.destroy(token);
    if (place.sharing !== null) this.#scheduleShared(place, place.sharing);
    else if (place.waiting.head !== NONE) {
      const next = tokens.shift(place.waiting);
      this.#serve(this.#slots[tokens.slot[next]!]!, next);
    }
    return slot;
  }

  /** Moves the requests of a first-come queue to `slot` without service, both the waiting and the served. */
  abort({ place, ready, index }: Slot): number {
    const tokens = this.#tokens;
    const first = this.#firstTokenEvent;
    const served = this.#calendar.withdraw((event) => event >= first && tokens.slot[event - first] === index);
    for (const event of served) {
      place.account.endService(this.#calendar);
      this.#whole.endService(this.#calendar);
      tokens.push(ready, event - first);
    }
    let count = served.length;
    for (; place.waiting.head !== NONE; count++) tokens.push(ready, tokens.shift(place.waiting));
    this.timeouts += count;
    return count;
  }

  #beginService(slot: Slot, token: number): void {
    slot.place.account.beginService(this.#calendar);
    if (slot.holdsRequests) this.#whole.beginService(this.#calendar);
    this.#sampler.draw(slot.service);
    this.#tokens.work[token] = this.#sampler.time;
  }

  #serve(slot: Slot, token: number): void {
    const calendar = this.#calendar;
    this.#beginService(slot, token);
    const { timeout } = slot.place;
    if (timeout !== null && slot.holdsRequests && calendar.now - this.#tokens.born[token]! > timeout) {
      this.#tokens.work[token] = 0;
      this.timeouts++;
      this.timeoutSeconds += calendar.now - this.#tokens.born[token]!;
    }
    calendar.due = calendar.now + this.#tokens.work[token]!;
    calendar.schedule(this.#firstTokenEvent + token);
  }

  #share(slot: Slot, sharing: Sharing, token: number): void {
    const tokens = this.#tokens;
    const { place } = slot;
    const { inService, servers } = place.account;
    const elapsed = this.#calendar.now - sharing.updated;
    // An empty place starts from zero again, which keeps the precision over a long run.
    sharing.virtual = inService === 0 ? 0 : sharing.virtual + elapsed * Math.min(1, servers / inService);
    this.#beginService(slot, token);
    tokens.finish[token] = sharing.virtual + this.#sampler.time;
    tokens.next[token] = NONE;
    tokens.other[token] = NONE;
    sharing.heap = tokens.merge(sharing.heap, token);
    this.#calendar.cancel(this.#firstPlaceEvent + place.index);
    this.#scheduleShared(place, sharing);
  }

  #popShared(event: number): number {
    const tokens = this.#tokens;
    const sharing = this.#places[event - this.#firstPlaceEvent]!.sharing!;
    const token = sharing.heap;
    sharing.virtual = tokens.finish[token]!;
    sharing.heap = tokens.merge(tokens.next[token]!, tokens.other[token]!);
    return token;
  }

  #scheduleShared({ index, account }: Place, sharing: Sharing): void {
    if (sharing.heap === NONE) return;
    const calendar = this.#calendar;
    const left = Math.max(0, this.#tokens.finish[sharing.heap]! - sharing.virtual);
    sharing.updated = calendar.now;
    calendar.due = calendar.now + left * Math.max(1, account.inService / account.servers);
    calendar.schedule(this.#firstPlaceEvent + index);
  }
}
