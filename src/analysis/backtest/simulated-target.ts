// One function on a cluster, simulated on the controller's own net, with replicas that come and go on command.

import { replicaPlace } from "../../core/model/cluster-net.ts";
import { type CompiledNet, compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { ARRIVING, RUNNING, upTo } from "../../qpn/models/parts.ts";
import { type Profile, RESOURCE } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";
import { commandedNet, FAILED, LAST_SLOT, READY, REFUSED, type Service, slotPlaces, WAITING } from "./commanded-net.ts";

/** What has happened to a target's requests since the start. */
export interface Counters {
  readonly time: number;
  readonly arrived: number;
  /** However they ended. */
  readonly completed: number;
  /** Those that were refused, failed or were slow. */
  readonly late: number;
  readonly refused: number;
  /** Those that failed at once, and those that timed out. */
  readonly failed: number;
  readonly timedOut: number;
  /** Summed over the completed requests, and over those of them that succeeded. */
  readonly latencySeconds: number;
  readonly servedLatencySeconds: number;
  /** Spent in a slot, and in the wait that holds none. */
  readonly serviceSeconds: number;
  readonly waitSeconds: number;
  /** Those that wait now for any replica to take them. */
  readonly backlog: number;
}

export const NO_COUNTS: Counters = {
  time: 0,
  arrived: 0,
  completed: 0,
  late: 0,
  refused: 0,
  failed: 0,
  timedOut: 0,
  latencySeconds: 0,
  servedLatencySeconds: 0,
  serviceSeconds: 0,
  waitSeconds: 0,
  backlog: 0,
};

export function meanLatencyOf(from: Counters, to: Counters): number | null {
  const completed = to.completed - from.completed;
  return completed > 0 ? (to.latencySeconds - from.latencySeconds) / completed : null;
}

/** The mean time that the successes spent waiting for a replica. */
export function queueWaitOf(from: Counters, to: Counters): number | null {
  const waited = (at: Counters): number => at.servedLatencySeconds - at.serviceSeconds - at.waitSeconds;
  const served = (at: Counters): number => at.completed - at.refused - at.failed;
  return served(to) > served(from) ? Math.max(0, waited(to) - waited(from)) / (served(to) - served(from)) : null;
}

export interface TargetSetup {
  readonly service: Service;
  /** Requests a second. They arrive at random, at times that depend on this and the seed alone. */
  readonly load: number | Profile;
  readonly seed: number;
  /** The latency above which a request is late. */
  readonly latency: number;
  /** The replicas that serve from the start, and the most that take requests. Any more are only counted and paid for. */
  readonly replicas: { readonly initial: number; readonly max: number };
}

type Slot = ReturnType<typeof slotPlaces> & { readonly number: number; isTaken: boolean };

const lastNets = new WeakMap<
  Service,
  Pick<TargetSetup, "load"> & { readonly slots: number; readonly net: CompiledNet }
>();

/** A search replays one net many times. */
function netFor(service: Service, load: TargetSetup["load"], slots: number): CompiledNet {
  const last = lastNets.get(service);
  if (last?.load === load && last.slots === slots) return last.net;
  const net = compile(commandedNet(service, load, slots));
  lastNets.set(service, { load, slots, net });
  return net;
}

/** Replicas that take no requests, oldest first. */
class Surplus {
  readonly #readyAt: number[] = [];
  /** The times at which any were removed, less those at which any were added. */
  #moment = 0;

  get count(): number {
    return this.#readyAt.length;
  }

  ready(now: number): number {
    return this.#readyAt.findLastIndex((time) => time <= now) + 1;
  }

  seconds(now: number): number {
    return this.#moment + this.count * now;
  }

  scale(count: number, now: number, startup: number): void {
    this.#moment += (this.count - count) * now;
    this.#readyAt.splice(count);
    while (this.count < count) this.#readyAt.push(now + startup);
  }

  remove(index: number, now: number): void {
    this.#moment += this.#readyAt.splice(index, 1).length * now;
  }
}

/** A function on a cluster, from time zero: advance it, read it, scale it. */
export class SimulatedTarget {
  readonly isQueue: boolean;
  readonly #simulation: Simulation;
  readonly #slots: readonly Slot[];
  /** The slots of the replicas that are asked for, oldest first. */
  readonly #taken: Slot[] = [];
  readonly #surplus = new Surplus();
  readonly #max: number;
  readonly #startup: number;

  constructor({ service, load, seed, latency, replicas }: TargetSetup) {
    // Room for each replica to be replaced while it drains.
    const slots = 2 * replicas.max;
    this.#simulation = new Simulation(netFor(service, load, slots), new RandomStream(seed, 1), {
      sourceRandom: new RandomStream(seed, 0),
      deadline: latency,
    });
    this.#slots = upTo(slots).map((number) => ({ ...slotPlaces(number), number, isTaken: false }));
    this.isQueue = service.isQueue ?? false;
    this.#max = replicas.max;
    this.#startup = service.startup;
    this.#surplus.scale(Math.max(0, replicas.initial - replicas.max), 0, 0);
    this.scale(replicas.initial);
    for (const slot of this.#taken) this.#activate(slot);
  }

  /** Asked for, whether serving or still starting. */
  get replicas(): number {
    return this.#taken.length + this.#surplus.count;
  }

  get ready(): number {
    return this.#simulation.count(READY) + this.#surplus.ready(this.#simulation.now);
  }

  /** A replica is paid for from the moment it is asked for until it has drained. */
  get replicaSeconds(): number {
    return this.#simulation.totals(RUNNING).tokenSeconds + this.#surplus.seconds(this.#simulation.now);
  }

  advance(until: number): void {
    this.#simulation.advance(until);
  }

  counters(): Counters {
    const simulation = this.#simulation;
    const { late, timeouts, timeoutSeconds, servedSeconds } = simulation;
    const { seconds, entered, left, staySeconds } = simulation.totals();
    const [refused, failed] = [simulation.totals(REFUSED).left, simulation.totals(FAILED).left];
    const waitSeconds = simulation.totals(WAITING).staySeconds;
    return {
      time: seconds,
      arrived: entered,
      completed: left,
      // These two take no time, so the engine finds them punctual.
      late: late + refused + failed,
      refused,
      failed: failed + timeouts,
      timedOut: timeouts,
      latencySeconds: staySeconds,
      servedLatencySeconds: staySeconds - timeoutSeconds,
      serviceSeconds: servedSeconds - waitSeconds,
      waitSeconds,
      backlog: simulation.count(ARRIVING),
    };
  }

  /** A decrease takes the newest replicas, so those that are still starting go first. */
  scale(replicas: number): void {
    if (replicas === this.replicas) return;
    const simulated = Math.min(replicas, this.#max);
    this.#surplus.scale(replicas - simulated, this.#simulation.now, this.#startup);
    for (const slot of this.#taken.splice(simulated)) this.#stop(slot);
    while (this.#taken.length < simulated) this.#start();
    this.#markLastSlot();
  }

  /** The replica at `index`, counted from the oldest, dies with the requests that it holds. */
  kill(index: number): void {
    const { now } = this.#simulation;
    const [slot] = this.#taken.splice(index, 1);
    if (slot) {
      this.#stop(slot);
      this.#simulation.fail(replicaPlace(slot.number));
    }
    if (slot && this.#surplus.count > 0) {
      const successor = this.#start();
      if (this.#surplus.ready(now) > 0) this.#activate(successor);
      this.#markLastSlot();
    }
    this.#surplus.remove(Math.max(0, index - this.#max), now);
  }

  #markLastSlot(): void {
    const last = this.#taken.reduce((most, { number }) => Math.max(most, number), 0);
    const change = last - this.#simulation.count(LAST_SLOT);
    if (change > 0) this.#simulation.add(LAST_SLOT, change, RESOURCE);
    else this.#simulation.remove(LAST_SLOT, -change);
  }

  /** Spares a replica its start-up. */
  #activate({ starting, active }: Slot): void {
    this.#simulation.remove(starting, 1);
    this.#add(active, READY);
  }

  #start(): Slot {
    const simulation = this.#simulation;
    const slot =
      this.#slots.find(({ isTaken, draining }) => !isTaken && simulation.count(draining) === 0) ??
      this.#slots.find(({ isTaken }) => !isTaken);
    if (!slot) throw new RangeError("every slot is taken");
    // With every slot in use, the new replica inherits a draining one's requests, and its bill.
    if (simulation.count(slot.draining) > 0) simulation.remove(slot.draining, 1);
    else this.#add(RUNNING);
    this.#add(slot.starting);
    slot.isTaken = true;
    this.#taken.push(slot);
    return slot;
  }

  #stop(slot: Slot): void {
    const simulation = this.#simulation;
    if (simulation.count(slot.starting) > 0) simulation.remove(slot.starting, 1);
    else for (const place of [slot.active, READY]) simulation.remove(place, 1);
    this.#add(slot.draining);
    slot.isTaken = false;
  }

  #add(...places: string[]): void {
    for (const place of places) this.#simulation.add(place, 1, RESOURCE);
  }
}
