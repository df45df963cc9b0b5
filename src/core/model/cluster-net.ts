// The controller's model: a function's replicas behind a load balancer.

import { ARRIVING, fixed, netOf, resource, source, stock, upTo, type Workload } from "../../qpn/models/parts.ts";
import type { Distribution, Net, Transition } from "../../qpn/net.ts";
import type { Routing } from "../target.ts";

export interface Replicas {
  readonly routing: Routing;
  /** A replica has this many tokens, as in CLS, but each request that holds one takes the whole of `service`. */
  readonly concurrency: number;
  readonly service: Distribution;
  /** A request that has waited this long is dropped. */
  readonly timeout?: number;
}

export interface Cluster extends Workload, Replicas {
  readonly rate: number;
  /** A request that finds its replica full leaves at once. */
  readonly refuses?: boolean;
  /** Replicas that take requests from the start. */
  readonly serving: number;
  /** For each further replica, the seconds until it does, in ascending order. */
  readonly starting: readonly number[];
  /** Further replicas that take no more, but finish those that they have. */
  readonly draining: number;
}

export const replicaPlace = (i: number): string => `Replica${i}`;

/** The places among which a backlog is shared: one for each replica that has been taking requests, or the one queue. */
export function backlogPlaces({ routing, serving, starting, draining }: Cluster): string[] {
  if (routing === "shared-queue") return [ARRIVING];
  return [...upTo(serving), ...upTo(draining).map((i) => serving + starting.length + i)].map(replicaPlace);
}

export function start(i: number, seconds: number, outputs: Transition["outputs"], tokens = 1): Partial<Net> {
  const starting = `Starting${i}`;
  return {
    places: [stock(starting, tokens)],
    transitions: [{ name: `Start${i}`, delay: fixed(seconds), inputs: [resource(starting)], outputs }],
  };
}

/** With one queue it makes no difference whose token a request gets, so all tokens lie in one place. */
function sharedQueue({ concurrency, service, serving, starting, refuses }: Cluster): Partial<Net>[] {
  const pool: Partial<Net> = {
    places: [stock("Free", serving * concurrency), { name: "Serving", queue: { discipline: "is", service } }],
    transitions: [
      { name: "Join", inputs: [{ place: ARRIVING }, resource("Free")], outputs: [{ place: "Serving" }] },
      { name: "Release", inputs: [{ place: "Serving" }], outputs: [resource("Free")] },
      ...(refuses ? [{ name: "Refuse", inputs: [{ place: ARRIVING }], inhibitors: [resource("Free")] }] : []),
    ],
  };
  return [
    pool,
    ...starting.map((seconds, index) => start(serving + index + 1, seconds, [resource("Free", concurrency)])),
  ];
}

export function replica({ concurrency, service, timeout }: Replicas, i: number): Partial<Net> {
  return {
    places: [{ name: replicaPlace(i), queue: { discipline: "fcfs", servers: concurrency, service, timeout } }],
    transitions: [{ name: `Release${i}`, inputs: [{ place: replicaPlace(i) }] }],
  };
}

/** Where a request comes to a replica that may refuse it. */
function gate({ concurrency }: Cluster, i: number): Partial<Net> {
  const inputs = [{ place: `Gate${i}` }];
  const place = replicaPlace(i);
  return {
    places: [{ name: `Gate${i}` }],
    transitions: [
      { name: `Admit${i}`, inputs, inhibitors: [{ place, weight: concurrency }], outputs: [{ place }], priority: 1 },
      { name: `Refuse${i}`, inputs },
    ],
  };
}

/** The refused requests in a run's histogram: they alone take no time at all. */
export function refusalsIn(histogram: Float64Array): number {
  return histogram[0] ?? 0;
}

function route({ routing, serving, starting, arrivals, rate, refuses }: Cluster, i: number): Partial<Net>[] {
  const entry = { place: refuses ? `Gate${i}` : replicaPlace(i) };
  const active = resource(`Active${i}`);
  const isStarting = i > serving;
  const coming = isStarting
    ? [{ places: [stock(active.place, 0)] }, start(i, starting[i - serving - 1] ?? 0, [active])]
    : [];
  if (routing !== "round-robin") {
    const needs = isStarting ? [active] : [];
    const dispatch = {
      name: `Route${i}`,
      inputs: [{ place: ARRIVING }, ...needs],
      outputs: [entry, ...needs],
    };
    return [
      ...coming,
      { transitions: [routing === "least-busy" ? { ...dispatch, shortest: replicaPlace(i) } : dispatch] },
    ];
  }
  const [turn, nextTurn] = [resource(`Turn${i}`), resource(`Turn${(i % (serving + starting.length)) + 1}`)];
  // Replicas come up in order, so the turn goes back to the first as soon as it meets one that is still starting.
  const wrap = isStarting
    ? [{ name: `Wrap${i}`, inputs: [turn], inhibitors: [active], outputs: [resource("Turn1")] }]
    : [];
  // Whoever has the turn is the source. That saves a firing for each request, and the arrivals are the same.
  const taking = {
    name: `Route${i}`,
    delay: { ...arrivals, mean: 1 / rate },
    inputs: [turn],
    outputs: [entry, nextTurn],
  };
  return [...coming, { places: [stock(turn.place, i === 1 ? 1 : 0)], transitions: [taking, ...wrap] }];
}

/** `serving` must be at least 1. */
export function clusterNet(cluster: Cluster): Net {
  if (cluster.routing === "shared-queue") return netOf(source(cluster), ...sharedQueue(cluster));
  const routed = cluster.serving + cluster.starting.length;
  return netOf(
    cluster.routing === "round-robin" ? {} : source(cluster),
    ...upTo(routed + cluster.draining).map((i) => replica(cluster, i)),
    ...upTo(cluster.refuses ? routed : 0).map((i) => gate(cluster, i)),
    ...upTo(routed).flatMap((i) => route(cluster, i)),
  );
}
