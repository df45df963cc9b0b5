// What the cluster has room for.

import type { NodeObservation } from "./observation.ts";
import type { Reservation } from "./target.ts";

/** Replicas, bytes and cores. As room, what is not known to be limited is Infinity. */
export interface Amount {
  readonly replicas: number;
  readonly memory: number;
  readonly cpu: number;
}

/** The most replicas of all targets together, while every node is sound. */
export interface StatedCapacity {
  readonly replicas?: number | undefined;
}

export interface Capacity {
  /** What the live nodes hold. It is never exceeded for more than the minimums. */
  readonly most: Amount;
  /** The same with slow nodes counting for less. Nothing grows beyond it. */
  readonly sound: Amount;
}

/** Some nodes, and the targets that can run on no others. */
export interface Pool extends Capacity {
  /** Null is all of them. */
  readonly targets: ReadonlySet<string> | null;
}

export const RESOURCES = ["replicas", "memory", "cpu"] as const;

export function amountOf(value: (resource: keyof Amount) => number): Amount {
  return { replicas: value("replicas"), memory: value("memory"), cpu: value("cpu") };
}

export function takenBy(replicas: number, { memory = 0, cpu = 0 }: Reservation = {}): Amount {
  return { replicas, memory: replicas * memory, cpu: replicas * cpu };
}

export function sumOf(amounts: readonly Amount[]): Amount {
  return amountOf((resource) => amounts.reduce((sum, amount) => sum + amount[resource], 0));
}

/** Tenths of a core do not add up exactly. */
const ROUNDING = 1e-9;

export function fits(amount: number, room: number): boolean {
  return amount <= room * (1 + ROUNDING);
}

/** Null if nothing limits it. A replica cannot lie across two nodes, so each gives a whole number of the smallest. */
export function capacityOf(
  stated: StatedCapacity | undefined,
  nodes: readonly NodeObservation[],
  reservations: readonly Reservation[],
  counted: readonly NodeObservation[] = nodes,
): Capacity | null {
  // With every node lost there is nothing to scale, so it is more likely the reports that are lost.
  const isKnown = nodes.some(({ speed }) => speed > 0);
  const live = counted.filter(({ speed }) => speed > 0);
  function room(weightOf: (node: NodeObservation) => number): Amount {
    return amountOf((resource) => {
      if (resource === "replicas") {
        const share = isKnown ? live.reduce((sum, node) => sum + weightOf(node), 0) / Math.max(1, counted.length) : 1;
        return stated?.replicas === undefined ? Infinity : Math.floor(stated.replicas * share + ROUNDING);
      }
      const unit = Math.min(...reservations.map((reservation) => reservation[resource] || Infinity));
      if (unit === Infinity || !isKnown) return Infinity;
      const held = live.map((node) => Math.floor((weightOf(node) * (node[resource] ?? Infinity)) / unit + ROUNDING));
      return unit * held.reduce((sum, count) => sum + count, 0);
    });
  }
  const most = room(({ speed }) => Math.sign(speed));
  return RESOURCES.every((resource) => most[resource] === Infinity)
    ? null
    : { most, sound: room(({ speed }) => speed) };
}

export function nodesFor(target: string, nodes: readonly NodeObservation[]): NodeObservation[] {
  return nodes.filter(({ excludes }) => !excludes?.includes(target));
}

/**
 * What limits the targets, given each one's reservation: a pool for each set of nodes that some target is confined to,
 * smallest first, and last the nodes that any of them may use.
 */
export function poolsOf(
  stated: StatedCapacity | undefined,
  nodes: readonly NodeObservation[],
  reservations: ReadonlyMap<string, Reservation>,
): Pool[] {
  const claims = Array.from(reservations, ([name, reservation]) => ({ name, reservation, own: nodesFor(name, nodes) }));
  const usable = nodes.filter(({ excludes }) => !excludes || claims.some(({ name }) => !excludes.includes(name)));
  const confined = claims.filter(({ own }) => own.length < usable.length);
  const sets = new Map(confined.map(({ own }) => [JSON.stringify(own.map(({ name }) => name)), own]));
  const pools = [...sets.values()]
    .sort((a, b) => a.length - b.length)
    .flatMap((set): Pool[] => {
      const inside = confined.filter(({ own }) => own.every((node) => set.includes(node)));
      const capacity = capacityOf(
        undefined,
        nodes,
        inside.map(({ reservation }) => reservation),
        set,
      );
      return capacity ? [{ ...capacity, targets: new Set(inside.map(({ name }) => name)) }] : [];
    });
  const whole = capacityOf(stated, nodes, [...reservations.values()], usable);
  return whole ? [...pools, { ...whole, targets: null }] : pools;
}

export function isIn({ targets }: Pool, target: string): boolean {
  return targets?.has(target) ?? true;
}

// A node that is hot or under-powered makes its replicas slower, which says nothing about the function.

/** Seconds. A node that stays slow for longer is simply a slow node, and its service time is learned as it is. */
const MAX_TRANSIENT = 1800;
/** Sound time makes up for impaired time at this rate, so that a node which flickers also counts as lasting. */
const RECOVERY = 0.25;

/** Nodes that are hot or under-powered for the moment. */
export interface Impairment {
  readonly nodes: readonly string[];
  /** The mean speed of the live nodes. */
  readonly speed: number;
}

export function impairmentOf(nodes: readonly NodeObservation[]): Impairment | null {
  const live = nodes.filter(({ speed }) => speed > 0);
  const slow = live.filter(({ speed }) => speed < 1);
  if (slow.length === 0) return null;
  return { nodes: slow.map(({ name }) => name), speed: live.reduce((sum, { speed }) => sum + speed, 0) / live.length };
}

/** Keeps count in `state`, and returns the impairment as long as it is a passing one. */
export function transientImpairment(
  state: { impairedFor: number },
  nodes: readonly NodeObservation[],
  elapsed: number,
): Impairment | null {
  const impairment = impairmentOf(nodes);
  const change = impairment ? elapsed : -RECOVERY * elapsed;
  state.impairedFor = Math.min(2 * MAX_TRANSIENT, Math.max(0, state.impairedFor + change));
  return state.impairedFor > MAX_TRANSIENT ? null : impairment;
}
