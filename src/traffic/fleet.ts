// The vehicles' side of the traffic application, without I/O: what they send, and the totals of the replies.
import { BUCKETS, bucketOfTime, quantile, TIME } from "../qpn/histogram.ts";
import type { Random } from "../util/random.ts";
import { MAX_BATCH, type Outcomes, type Reply, type Status } from "./messages.ts";
import type { Send, VehicleKey } from "./schedule.ts";

/** Each is within 1.6 % of the true value, or null if nothing was timed. */
export type Percentiles = Readonly<Record<"p50" | "p90" | "p95" | "p99", number | null>>;

/** Any number of durations in fixed memory. */
export class Timings {
  readonly #histogram = new Float64Array(BUCKETS);
  #count = 0;
  #sum = 0;
  #max = 0;

  add(seconds: number): void {
    TIME[0] = seconds;
    const bucket = bucketOfTime();
    this.#histogram[bucket] = (this.#histogram[bucket] ?? 0) + 1;
    this.#count++;
    this.#sum += seconds;
    this.#max = Math.max(this.#max, seconds);
  }

  get count(): number {
    return this.#count;
  }

  get mean(): number | null {
    return this.#count > 0 ? this.#sum / this.#count : null;
  }

  get max(): number | null {
    return this.#count > 0 ? this.#max : null;
  }

  get percentiles(): Percentiles {
    const at = (share: number): number | null => {
      const seconds = quantile(this.#histogram, share);
      return seconds === null ? null : Math.min(seconds, this.#max);
    };
    return { p50: at(0.5), p90: at(0.9), p95: at(0.95), p99: at(0.99) };
  }
}

/**
 * The statuses that await a reply, numbered in the order of sending. When a cluster stops answering there can be a
 * million, which take 17 MB in this ring buffer and 85 MB in a Map.
 */
class InFlight<Sender> {
  #senders = new Array<Sender | undefined>(1024);
  #times = new Float64Array(1024);
  #oldest: number;
  #next: number;
  #size = 0;

  constructor(firstSeq: number) {
    this.#oldest = this.#next = firstSeq;
  }

  get size(): number {
    return this.#size;
  }

  /** The sequence number that the next status will have. */
  get next(): number {
    return this.#next;
  }

  /** Returns the status's sequence number. */
  add(sender: Sender, time: number): number {
    if (this.#next - this.#oldest === this.#times.length) this.#grow();
    const slot = this.#next % this.#times.length;
    this.#senders[slot] = sender;
    this.#times[slot] = time;
    this.#size++;
    return this.#next++;
  }

  get(seq: number): { readonly sender: Sender; readonly time: number } | null {
    if (seq < this.#oldest || seq >= this.#next) return null;
    const [sender, time] = [this.#senders[seq % this.#times.length], this.#times[seq % this.#times.length]];
    return sender === undefined || time === undefined ? null : { sender, time };
  }

  /** `seq` must be in flight. */
  delete(seq: number): void {
    this.#senders[seq % this.#times.length] = undefined;
    this.#size--;
  }

  /** Removes those sent before `time`, and gives their senders. */
  *expire(time: number): Generator<Sender> {
    for (; this.#oldest < this.#next; this.#oldest++) {
      const status = this.get(this.#oldest);
      if (!status) continue;
      if (status.time >= time) return;
      this.delete(this.#oldest);
      yield status.sender;
    }
  }

  /** With two copies end to end, every number finds its status in the doubled ring. */
  #grow(): void {
    const times = new Float64Array(2 * this.#times.length);
    times.set(this.#times);
    times.set(this.#times, this.#times.length);
    this.#times = times;
    this.#senders = this.#senders.concat(this.#senders);
  }
}

/** What a run has come to so far. */
export interface Totals {
  readonly sent: number;
  readonly answered: number;
  /** Given up on after the timeout. What is neither this nor answered is still on its way. */
  readonly unanswered: number;
  /** Of the answered and unanswered messages, the share that missed the objective. */
  readonly lateShare: number | null;
  /** The roundtrip time of answered messages. */
  readonly meanLatency: number | null;
  readonly maxLatency: number | null;
}

interface Vehicle {
  readonly id: string;
  readonly outcomes: Outcomes;
  position: number;
  speed: number;
  onRoad: boolean;
}

export interface FleetSettings {
  /** Starts every simulated vehicle's id. */
  readonly name: string;
  readonly firstSeq: number;
  readonly objective: number;
  readonly timeout: number;
  readonly random: Random;
}

const ROAD_METRES = 10_000;

/** The vehicles on the road, and the statuses that they await replies to. Time is passed in. */
export class Fleet {
  readonly #settings: FleetSettings;
  readonly #road = new Map<VehicleKey, Vehicle>();
  /**
   * A status that never left has no sender. It counts as unanswered, but the cluster is not told: an hour without
   * a broker would otherwise reach the autoscaler as a flood of late requests, which no replica could have served.
   */
  readonly #inFlight: InFlight<Vehicle | null>;
  /** The next status carries the outcomes of vehicles that have left. Losing them would hide the slowest replies. */
  readonly #leftBehind: Outcomes = { roundtrips: [], unanswered: 0 };
  readonly #counts = { sent: 0, unanswered: 0, slow: 0 };
  readonly #roundtrips = new Timings();

  constructor(settings: FleetSettings) {
    this.#settings = settings;
    this.#inFlight = new InFlight(settings.firstSeq);
  }

  get inFlight(): number {
    return this.#inFlight.size;
  }

  get totals(): Totals {
    const { sent, unanswered, slow } = this.#counts;
    const answered = this.#roundtrips.count;
    return {
      sent,
      answered,
      unanswered,
      lateShare: answered + unanswered > 0 ? (slow + unanswered) / (answered + unanswered) : null,
      meanLatency: this.#roundtrips.mean,
      maxLatency: this.#roundtrips.max,
    };
  }

  get percentiles(): Percentiles {
    return this.#roundtrips.percentiles;
  }

  leave(key: VehicleKey): void {
    const vehicle = this.#road.get(key);
    if (!vehicle) return;
    this.#road.delete(key);
    vehicle.onRoad = false;
    moveOutcomes(vehicle.outcomes, this.#leftBehind, Infinity);
  }

  /** Drives a vehicle on and hands its status to `publish`, which says whether it went out. */
  report({ vehicle: key, motion }: Send, now: number, publish: (id: string, status: Status) => boolean): void {
    const vehicle = this.#road.get(key) ?? this.#join(key);
    // Centimetres will do, and seventeen digits cost every hop time to print and parse.
    vehicle.position = Math.round(100 * ((vehicle.position + vehicle.speed) % ROAD_METRES)) / 100;
    const seq = this.#inFlight.next;
    this.#counts.sent++;
    const outcomes = { roundtrips: [], unanswered: 0 };
    moveOutcomes(vehicle.outcomes, outcomes, MAX_BATCH);
    moveOutcomes(this.#leftBehind, outcomes, MAX_BATCH);
    const { position, speed } = motion ?? vehicle;
    const { roundtrips, unanswered } = outcomes;
    const status = { seq, position, speed, x: motion?.x, y: motion?.y, roundtrips, unanswered };
    const wentOut = publish(vehicle.id, status);
    this.#inFlight.add(wentOut ? vehicle : null, now);
    if (!wentOut) moveOutcomes(outcomes, vehicle.outcomes, Infinity);
  }

  /** Returns the roundtrip time, or null for a reply that nobody awaits: a repeat, too late, or another fleet's. */
  receive(id: string, reply: Reply, now: number): number | null {
    if (reply.seq === null) return null;
    const status = this.#inFlight.get(reply.seq);
    if (status?.sender?.id !== id || now - status.time > this.#settings.timeout) return null;
    this.#inFlight.delete(reply.seq);
    const roundtrip = now - status.time;
    this.#roundtrips.add(roundtrip);
    if (roundtrip > this.#settings.objective) this.#counts.slow++;
    status.sender.speed = reply.speed;
    this.#outcomesOf(status.sender).roundtrips.push(Math.round(roundtrip * 1e6) / 1e6);
    return roundtrip;
  }

  /** Gives up on the statuses that have waited past the timeout. */
  expire(now: number): void {
    for (const vehicle of this.#inFlight.expire(now - this.#settings.timeout)) {
      this.#counts.unanswered++;
      if (vehicle) this.#outcomesOf(vehicle).unanswered++;
    }
  }

  #join(key: VehicleKey): Vehicle {
    const { name, random } = this.#settings;
    const vehicle = {
      id: typeof key === "string" ? key : `${name}-${key}`,
      position: random() * ROAD_METRES,
      speed: 8 + 6 * random(),
      outcomes: { roundtrips: [], unanswered: 0 },
      onRoad: true,
    };
    this.#road.set(key, vehicle);
    return vehicle;
  }

  #outcomesOf(vehicle: Vehicle): Outcomes {
    return vehicle.onRoad ? vehicle.outcomes : this.#leftBehind;
  }
}

/** Moves outcomes until `to` holds `limit` of each kind. */
function moveOutcomes(from: Outcomes, to: Outcomes, limit: number): void {
  if (from.roundtrips.length > 0) to.roundtrips.push(...from.roundtrips.splice(0, limit - to.roundtrips.length));
  const unanswered = Math.min(from.unanswered, limit - to.unanswered);
  from.unanswered -= unanswered;
  to.unanswered += unanswered;
}
