// One function on a cluster, simulated on the controller's own net, with replicas that come and go on command.

import { type Replicas, replica, replicaPlace, start } from "../../core/model/cluster-net.ts";
import type { Routing } from "../../core/settings.ts";
import { type CompiledNet, compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { ARRIVING, netOf, RUNNING, resource, source, stock, upTo, type Workload } from "../../qpn/models/parts.ts";
import { type Distribution, type Net, type Profile, RESOURCE, type Transition } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";

/** How a simulated target serves its requests. A policy is told the routing and the concurrency, and learns the rest. */
export interface Service {
  readonly routing: Routing;
  readonly concurrency: number;
  /** Mean seconds of processing. */
  readonly serviceTime: number;
  /** The service time's deviation divided by its mean. */
  readonly spread: number;
  /** Seconds from asking for a replica until it serves. */
  readonly startup: number;
  /** Seconds of waiting after which a request fails. Not below the objective's latency, so such a request is late. */
  readonly timeout: number;
}

function serviceTimesOf({ serviceTime: mean, spread }: Service): Distribution {
  if (spread === 0) return { type: "deterministic", mean };
  return spread === 1 ? { type: "exponential", mean } : { type: "lognormal", mean, cv: spread };
}

/** The requests a second that one replica completes when it is never idle. */
export function capacityOf({ concurrency, serviceTime }: Pick<Service, "concurrency" | "serviceTime">): number {
  return concurrency / serviceTime;
}

/** What has happened to a target's requests since the start. */
export interface Counters {
  readonly time: number;
  readonly arrived: number;
  /** Those that timed out included, as in `late`. */
  readonly completed: number;
  readonly late: number;
  readonly timedOut: number;
  /** Summed over the completed requests. */
  readonly latencySeconds: number;
  readonly serviceSeconds: number;
}

export const NO_COUNTS: Counters = {
  time: 0,
  arrived: 0,
  completed: 0,
  late: 0,
  timedOut: 0,
  latencySeconds: 0,
  serviceSeconds: 0,
};

export function meanLatencyOf(from: Counters, to: Counters): number | null {
  const completed = to.completed - from.completed;
  return completed > 0 ? (to.latencySeconds - from.latencySeconds) / completed : null;
}

interface CommandedCluster extends Workload, Replicas {
  readonly startup: number;
  /** The replicas that can exist at once, draining ones included. */
  readonly slots: number;
}

/** Holds a token for each replica that takes requests. */
const READY = "Ready";
/** Holds as many tokens as the number of the last slot in use, so that the turn need not pass the empty ones. */
const LAST_SLOT = "LastSlot";

/** A replica's token goes through these places in order. It is put in `starting` and moved to `draining` from outside. */
function slotPlaces(i: number): Record<"starting" | "active" | "draining", string> {
  return { starting: `Starting${i}`, active: `Active${i}`, draining: `Draining${i}` };
}

function lifeCycle({ startup }: CommandedCluster, i: number): Partial<Net>[] {
  const { active, draining } = slotPlaces(i);
  const stop = {
    name: `Stop${i}`,
    inputs: [resource(draining), resource(RUNNING)],
    inhibitors: [{ place: replicaPlace(i) }],
  };
  return [
    start(i, startup, [resource(active), resource(READY)], 0),
    { places: [stock(active, 0), stock(draining, 0)], transitions: [stop] },
  ];
}

function commandedRoute({ routing, concurrency, slots }: CommandedCluster, i: number): Partial<Net> {
  const [active, place] = [resource(slotPlaces(i).active), replicaPlace(i)];
  const dispatch = { name: `Route${i}`, inputs: [{ place: ARRIVING }, active], outputs: [{ place }, active] };
  switch (routing) {
    case "random":
      return { transitions: [dispatch] };
    case "least-busy":
      return { transitions: [{ ...dispatch, shortest: place }] };
    case "shared-queue":
      return { transitions: [{ ...dispatch, inhibitors: [{ place, weight: concurrency }] }] };
    case "round-robin": {
      const [turn, nextTurn, inUse] = [
        resource(`Turn${i}`),
        resource(`Turn${(i % slots) + 1}`),
        resource(LAST_SLOT, i),
      ];
      // With no replica ready the turn rests, or it would go round for ever.
      const someone = resource(READY);
      const transitions: Transition[] = [
        { ...dispatch, inputs: [...dispatch.inputs, turn], outputs: [...dispatch.outputs, nextTurn] },
        {
          name: `Skip${i}`,
          inputs: [turn, inUse, someone],
          inhibitors: [active],
          outputs: [nextTurn, inUse, someone],
        },
        ...(i > 1 ? [{ name: `Wrap${i}`, inputs: [turn], inhibitors: [inUse], outputs: [resource("Turn1")] }] : []),
      ];
      return { places: [stock(turn.place, i === 1 ? 1 : 0)], transitions };
    }
  }
}

/** It starts with no replica. `RUNNING` loses a replica's token when that has drained. */
function commandedNet(cluster: CommandedCluster): Net {
  return netOf(
    source(cluster),
    { places: [stock(RUNNING, 0), stock(READY, 0), stock(LAST_SLOT, 0)] },
    ...upTo(cluster.slots).map((i) => netOf(replica(cluster, i), ...lifeCycle(cluster, i), commandedRoute(cluster, i))),
  );
}

export interface TargetSetup {
  readonly service: Service;
  /** Requests a second. They arrive at random, at times that depend on this and the seed alone. */
  readonly load: number | Profile;
  readonly seed: number;
  /** The latency above which a request is late. */
  readonly latency: number;
  /** The replicas that serve from the start, and the most that will be asked for. */
  readonly replicas: { readonly initial: number; readonly max: number };
}

type Slot = ReturnType<typeof slotPlaces> & { readonly number: number; isTaken: boolean };

const lastNets = new WeakMap<
  Service,
  Pick<TargetSetup, "load"> & { readonly slots: number; readonly net: CompiledNet }
>();

/** A search replays one net many times, and one for 10,000 replicas takes seconds to compile. */
function netFor(service: Service, load: TargetSetup["load"], slots: number): CompiledNet {
  const last = lastNets.get(service);
  if (last?.load === load && last.slots === slots) return last.net;
  const arrivals = { type: "exponential" } as const;
  const net = compile(commandedNet({ ...service, slots, service: serviceTimesOf(service), rate: load, arrivals }));
  lastNets.set(service, { load, slots, net });
  return net;
}

/** A function on a cluster, from time zero: advance it, read it, scale it. */
export class SimulatedTarget {
  readonly #simulation: Simulation;
  readonly #slots: readonly Slot[];
  /** The slots of the replicas that are asked for, oldest first. */
  readonly #taken: Slot[] = [];

  constructor({ service, load, seed, latency, replicas }: TargetSetup) {
    // Room for each replica to be replaced while it drains.
    const slots = 2 * replicas.max;
    this.#simulation = new Simulation(netFor(service, load, slots), new RandomStream(seed, 1), {
      sourceRandom: new RandomStream(seed, 0),
      deadline: latency,
    });
    this.#slots = upTo(slots).map((number) => ({ ...slotPlaces(number), number, isTaken: false }));
    this.scale(replicas.initial);
    for (const { starting, active } of this.#taken) {
      this.#simulation.remove(starting, 1);
      this.#add(active, READY);
    }
  }

  /** Asked for, whether serving or still starting. */
  get replicas(): number {
    return this.#taken.length;
  }

  get ready(): number {
    return this.#simulation.count(READY);
  }

  /** A replica is paid for from the moment it is asked for until it has drained. */
  get replicaSeconds(): number {
    return this.#simulation.totals(RUNNING).tokenSeconds;
  }

  advance(until: number): void {
    this.#simulation.advance(until);
  }

  counters(): Counters {
    const { late, timeouts, servedSeconds } = this.#simulation;
    const { seconds, entered, left, staySeconds } = this.#simulation.totals();
    return {
      time: seconds,
      arrived: entered,
      completed: left,
      late,
      timedOut: timeouts,
      latencySeconds: staySeconds,
      serviceSeconds: servedSeconds,
    };
  }

  /** A decrease takes the newest replicas, so those that are still starting go first. */
  scale(replicas: number): void {
    if (replicas === this.#taken.length) return;
    for (const slot of this.#taken.splice(replicas)) this.#stop(slot);
    while (this.#taken.length < replicas) this.#start();
    const last = this.#taken.reduce((most, { number }) => Math.max(most, number), 0);
    const change = last - this.#simulation.count(LAST_SLOT);
    if (change > 0) this.#simulation.add(LAST_SLOT, change, RESOURCE);
    else this.#simulation.remove(LAST_SLOT, -change);
  }

  /** The replica at `index`, counted from the oldest, dies with the requests that it holds. */
  kill(index: number): void {
    for (const slot of this.#taken.splice(index, 1)) {
      this.#stop(slot);
      this.#simulation.fail(replicaPlace(slot.number));
    }
  }

  #start(): void {
    const simulation = this.#simulation;
    const slot =
      this.#slots.find(({ isTaken, draining }) => !isTaken && simulation.count(draining) === 0) ??
      this.#slots.find(({ isTaken }) => !isTaken);
    if (!slot) throw new RangeError("more replicas were asked for than the maximum");
    // With every slot in use, the new replica inherits a draining one's requests, and its bill.
    if (simulation.count(slot.draining) > 0) simulation.remove(slot.draining, 1);
    else this.#add(RUNNING);
    this.#add(slot.starting);
    slot.isTaken = true;
    this.#taken.push(slot);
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
