import { BUCKETS, bucketOfTime, TIME } from "../histogram.ts";
import type { Totals } from "../totals.ts";
import type { Calendar } from "./calendar.ts";
import type { CompiledNet } from "./compile.ts";
import type { Tokens } from "./tokens.ts";

/**
 * The running sums behind all statistics. Every array has an entry for each place and a last one for the whole net,
 * which counts requests only.
 *
 * The integral of a count over time is count × now − Σ change × its time. Keeping that sum, the count's "moment",
 * costs one addition for each change, and nothing for a count that stands still.
 */
export class Ledger {
  readonly inService: Int32Array;
  readonly #net: CompiledNet;
  readonly #calendar: Calendar;
  readonly #tokens: Tokens;
  readonly #whole: number;
  readonly #entered: Float64Array;
  readonly #left: Float64Array;
  readonly #presentMoment: Float64Array;
  readonly #serviceMoment: Float64Array;
  readonly #busyMoment: Float64Array;
  readonly #stays: Float64Array;
  readonly #staySeconds: Float64Array;
  /** `BUCKETS` for the whole net, then as many for each place if they are wanted. */
  readonly #histograms: Float64Array;
  readonly #hasPlaceHistograms: boolean;
  /** Requests that have left the net. */
  departed = 0;

  constructor(net: CompiledNet, calendar: Calendar, tokens: Tokens, placeHistograms: boolean) {
    const rows = net.placeKind.length + 1;
    this.#net = net;
    this.#calendar = calendar;
    this.#tokens = tokens;
    this.#whole = rows - 1;
    this.inService = new Int32Array(rows);
    this.#entered = new Float64Array(rows);
    this.#left = new Float64Array(rows);
    this.#presentMoment = new Float64Array(rows);
    this.#serviceMoment = new Float64Array(rows);
    this.#busyMoment = new Float64Array(rows);
    this.#stays = new Float64Array(rows);
    this.#staySeconds = new Float64Array(rows);
    this.#histograms = new Float64Array((placeHistograms ? rows : 1) * BUCKETS);
    this.#hasPlaceHistograms = placeHistograms;
  }

  enter(place: number, count: number): void {
    this.#entered[place]! += count;
    this.#presentMoment[place]! += count * this.#calendar.now;
  }

  leave(place: number, count: number): void {
    this.#left[place]! += count;
    this.#presentMoment[place]! -= count * this.#calendar.now;
  }

  /** Records how long a request has been in the place that it now leaves. */
  endStay(place: number, token: number): void {
    const seconds = this.#calendar.now - this.#tokens.entered[token]!;
    this.#stays[place]!++;
    this.#staySeconds[place]! += seconds;
    if (!this.#hasPlaceHistograms) return;
    TIME[0] = seconds;
    this.#histograms[(place + 1) * BUCKETS + bucketOfTime()]!++;
  }

  birth(token: number): void {
    this.#tokens.born[token] = this.#calendar.now;
    this.enter(this.#whole, 1);
  }

  departure(token: number): void {
    const seconds = this.#calendar.now - this.#tokens.born[token]!;
    this.departed++;
    this.leave(this.#whole, 1);
    this.#stays[this.#whole]!++;
    this.#staySeconds[this.#whole]! += seconds;
    TIME[0] = seconds;
    this.#histograms[bucketOfTime()]!++;
  }

  beginService(place: number, slot: number): void {
    const { now } = this.#calendar;
    this.#serviceMoment[place]! += now;
    if (this.inService[place]!++ < this.#net.placeServers[place]!) this.#busyMoment[place]! += now;
    if (!this.#net.slotHoldsRequests[slot]) return;
    this.inService[this.#whole]!++;
    this.#serviceMoment[this.#whole]! += now;
  }

  endService(place: number, slot: number): void {
    const { now } = this.#calendar;
    this.#serviceMoment[place]! -= now;
    if (--this.inService[place]! < this.#net.placeServers[place]!) this.#busyMoment[place]! -= now;
    if (!this.#net.slotHoldsRequests[slot]) return;
    this.inService[this.#whole]!--;
    this.#serviceMoment[this.#whole]! -= now;
  }

  /** The totals of a place, or of the whole net, from the start until now. */
  totals(row = this.#whole): Totals {
    const { now } = this.#calendar;
    const inService = this.inService[row]!;
    return {
      seconds: now,
      entered: this.#entered[row]!,
      left: this.#left[row]!,
      tokenSeconds: (this.#entered[row]! - this.#left[row]!) * now - this.#presentMoment[row]!,
      serviceSeconds: inService * now - this.#serviceMoment[row]!,
      busySeconds: Math.min(inService, this.#net.placeServers[row] ?? 0) * now - this.#busyMoment[row]!,
      stays: this.#stays[row]!,
      staySeconds: this.#staySeconds[row]!,
    };
  }

  /** The stays in a place, or the response times of the whole net, since `clearHistograms`. It is a live view. */
  histogram(place = -1): Float64Array {
    return this.#histograms.subarray((place + 1) * BUCKETS, (place + 2) * BUCKETS);
  }

  clearHistograms(): void {
    this.#histograms.fill(0);
  }
}
