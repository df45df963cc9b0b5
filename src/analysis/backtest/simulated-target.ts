import { replicaPlace } from "../../core/model/cluster-net.ts";
import { type CompiledNet, compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { RUNNING, upTo } from "../../qpn/models/parts.ts";
import { type Profile, RESOURCE } from "../../qpn/net.ts";
import { RandomStream } from "../../util/random.ts";
import { berthPlaces, commandedNet, REACH, READY } from "./commanded-net.ts";
import type { Counters } from "./counters.ts";
import { type Plant, serviceOf } from "./plant.ts";

export interface TargetSetup {
  readonly plant: Plant;
  /** Requests a second. They arrive at random, at times that depend on this and the seed alone. */
  readonly load: number | Profile;
  readonly seed: number;
  /** The latency above which a request is late. */
  readonly latency: number;
  /** The replicas that serve from the start, and the most that will be asked for. */
  readonly replicas: { readonly initial: number; readonly max: number };
}

type Berth = ReturnType<typeof berthPlaces> & { readonly number: number; isTaken: boolean };

const lastNets = new WeakMap<
  Plant,
  Pick<TargetSetup, "load"> & { readonly berths: number; readonly net: CompiledNet }
>();

/** A search replays one net many times, and one for 10,000 replicas takes seconds to compile. */
function netFor(plant: Plant, load: TargetSetup["load"], berths: number): CompiledNet {
  const last = lastNets.get(plant);
  if (last?.load === load && last.berths === berths) return last.net;
  const arrivals = { type: "exponential" } as const;
  const net = compile(commandedNet({ ...plant, berths, service: serviceOf(plant), rate: load, arrivals }));
  lastNets.set(plant, { load, berths, net });
  return net;
}

/** A function on a cluster, from time zero: advance it, read it, scale it. */
export class SimulatedTarget {
  readonly #simulation: Simulation;
  readonly #berths: readonly Berth[];
  /** The berths of the replicas that are asked for, oldest first. */
  readonly #taken: Berth[] = [];

  constructor({ plant, load, seed, latency, replicas }: TargetSetup) {
    // Room for each replica to be replaced while it drains.
    const berths = 2 * replicas.max;
    this.#simulation = new Simulation(netFor(plant, load, berths), new RandomStream(seed, 1), {
      sourceRandom: new RandomStream(seed, 0),
      deadline: latency,
    });
    this.#berths = upTo(berths).map((number) => ({ ...berthPlaces(number), number, isTaken: false }));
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
    for (const berth of this.#taken.splice(replicas)) this.#stop(berth);
    while (this.#taken.length < replicas) this.#start();
    const last = this.#taken.reduce((most, { number }) => Math.max(most, number), 0);
    const change = last - this.#simulation.count(REACH);
    if (change > 0) this.#simulation.add(REACH, change, RESOURCE);
    else this.#simulation.remove(REACH, -change);
  }

  /** The replica at `index`, counted from the oldest, dies with the requests that it holds. */
  kill(index: number): void {
    for (const berth of this.#taken.splice(index, 1)) {
      this.#stop(berth);
      this.#simulation.fail(replicaPlace(berth.number));
    }
  }

  #start(): void {
    const simulation = this.#simulation;
    const berth =
      this.#berths.find(({ isTaken, draining }) => !isTaken && simulation.count(draining) === 0) ??
      this.#berths.find(({ isTaken }) => !isTaken);
    if (!berth) throw new RangeError("more replicas were asked for than the maximum");
    // With every berth in use, the new replica inherits a draining one's requests, and its bill.
    if (simulation.count(berth.draining) > 0) simulation.remove(berth.draining, 1);
    else this.#add(RUNNING);
    this.#add(berth.starting);
    berth.isTaken = true;
    this.#taken.push(berth);
  }

  #stop(berth: Berth): void {
    const simulation = this.#simulation;
    if (simulation.count(berth.starting) > 0) simulation.remove(berth.starting, 1);
    else for (const place of [berth.active, READY]) simulation.remove(place, 1);
    this.#add(berth.draining);
    berth.isTaken = false;
  }

  #add(...places: string[]): void {
    for (const place of places) this.#simulation.add(place, 1, RESOURCE);
  }
}
