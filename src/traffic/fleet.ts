import type { Random } from "../util/random.ts";
import { Awaited } from "./awaited.ts";
import { MAX_BATCH, type Outcomes, type Reply, type Status } from "./messages.ts";
import type { Send, VehicleKey } from "./schedule.ts";
import { type Percentiles, Timings } from "./timings.ts";

/** What a run has come to so far. */
export interface Tally {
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
   * A status that never left has no sender. It is unanswered in our tally, but the cluster is not told: an hour without
   * a broker would otherwise reach the autoscaler as a flood of late requests, which no replica could have served.
   */
  readonly #awaited: Awaited<Vehicle | null>;
  /** The next status carries the outcomes of vehicles that have left. Losing them would hide the slowest replies. */
  readonly #leftBehind: Outcomes = { roundtrips: [], unanswered: 0 };
  readonly #totals = { sent: 0, unanswered: 0, slow: 0 };
  readonly #roundtrips = new Timings();

  constructor(settings: FleetSettings) {
    this.#settings = settings;
    this.#awaited = new Awaited(settings.firstSeq);
  }

  get awaited(): number {
    return this.#awaited.size;
  }

  get tally(): Tally {
    const { sent, unanswered, slow } = this.#totals;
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
    const seq = this.#awaited.next;
    this.#totals.sent++;
    const outcomes = { roundtrips: [], unanswered: 0 };
    moveOutcomes(vehicle.outcomes, outcomes, MAX_BATCH);
    moveOutcomes(this.#leftBehind, outcomes, MAX_BATCH);
    const { position, speed } = motion ?? vehicle;
    const { roundtrips, unanswered } = outcomes;
    const status = { seq, position, speed, x: motion?.x, y: motion?.y, roundtrips, unanswered };
    const wentOut = publish(vehicle.id, status);
    this.#awaited.add(wentOut ? vehicle : null, now);
    if (!wentOut) moveOutcomes(outcomes, vehicle.outcomes, Infinity);
  }

  /** Returns the roundtrip time, or null for a reply that nobody awaits: a repeat, too late, or another fleet's. */
  receive(id: string, reply: Reply, now: number): number | null {
    if (reply.seq === null) return null;
    const status = this.#awaited.get(reply.seq);
    if (status?.sender?.id !== id || now - status.time > this.#settings.timeout) return null;
    this.#awaited.delete(reply.seq);
    const roundtrip = now - status.time;
    this.#roundtrips.add(roundtrip);
    if (roundtrip > this.#settings.objective) this.#totals.slow++;
    status.sender.speed = reply.speed;
    this.#outcomesOf(status.sender).roundtrips.push(Math.round(roundtrip * 1e6) / 1e6);
    return roundtrip;
  }

  /** Gives up on the statuses that have waited past the timeout. */
  expire(now: number): void {
    for (const vehicle of this.#awaited.expire(now - this.#settings.timeout)) {
      this.#totals.unanswered++;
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
