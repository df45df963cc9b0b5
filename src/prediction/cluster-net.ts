// The controller's model: a function's replicas behind a load balancer.

import { ARRIVING, fixed, netOf, RUNNING, resource, source, stock, upTo, type Workload } from "../qpn/models/parts.ts";
import type { Distribution, Net, Transition } from "../qpn/net.ts";
import type { Routing } from "../terms/settings.ts";

interface Replicas {
  readonly routing: Routing;
  /** A replica has this many tokens, as in CLS, but each request that holds one takes the whole of `service`. */
  readonly concurrency: number;
  readonly service: Distribution;
  /** A request that has waited this long is dropped. */
  readonly timeout?: number;
}

export interface Cluster extends Workload, Replicas {
  readonly rate: number;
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

function start(i: number, seconds: number, outputs: Transition["outputs"], tokens = 1): Partial<Net> {
  const starting = `Starting${i}`;
  return {
    places: [stock(starting, tokens)],
    transitions: [{ name: `Start${i}`, delay: fixed(seconds), inputs: [resource(starting)], outputs }],
  };
}

/** With one queue it makes no difference whose token a request gets, so all tokens lie in one place. */
function sharedQueue({ concurrency, service, serving, starting }: Cluster): Partial<Net>[] {
  const pool: Partial<Net> = {
    places: [stock("Free", serving * concurrency), { name: "Serving", queue: { discipline: "is", service } }],
    transitions: [
      { name: "Join", inputs: [{ place: ARRIVING }, resource("Free")], outputs: [{ place: "Serving" }] },
      { name: "Release", inputs: [{ place: "Serving" }], outputs: [resource("Free")] },
    ],
  };
  return [
    pool,
    ...starting.map((seconds, index) => start(serving + index + 1, seconds, [resource("Free", concurrency)])),
  ];
}

function replica({ concurrency, service, timeout }: Replicas, i: number): Partial<Net> {
  return {
    places: [{ name: replicaPlace(i), queue: { discipline: "fcfs", servers: concurrency, service, timeout } }],
    transitions: [{ name: `Release${i}`, inputs: [{ place: replicaPlace(i) }] }],
  };
}

function route({ routing, serving, starting, arrivals, rate }: Cluster, i: number): Partial<Net>[] {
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
      outputs: [{ place: replicaPlace(i) }, ...needs],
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
    outputs: [{ place: replicaPlace(i) }, nextTurn],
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
    ...upTo(routed).flatMap((i) => route(cluster, i)),
  );
}

/** The same cluster for a whole run, in which replicas come and go on command. */
export interface CommandedCluster extends Workload, Replicas {
  readonly startup: number;
  /** The replicas that can exist at once, draining ones included. */
  readonly berths: number;
}

/** Holds a token for each replica that takes requests. */
export const READY = "Ready";
/** Holds as many tokens as the number of the last berth in use, so that the turn need not pass the empty ones. */
export const REACH = "Reach";

/** A replica's token goes through these places in order. It is put in `starting` and moved to `draining` from outside. */
export function berthPlaces(i: number): Record<"starting" | "active" | "draining", string> {
  return { starting: `Starting${i}`, active: `Active${i}`, draining: `Draining${i}` };
}

function lifeCycle({ startup }: CommandedCluster, i: number): Partial<Net>[] {
  const { active, draining } = berthPlaces(i);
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

function commandedRoute({ routing, concurrency, berths }: CommandedCluster, i: number): Partial<Net> {
  const [active, place] = [resource(berthPlaces(i).active), replicaPlace(i)];
  const dispatch = { name: `Route${i}`, inputs: [{ place: ARRIVING }, active], outputs: [{ place }, active] };
  switch (routing) {
    case "random":
      return { transitions: [dispatch] };
    case "least-busy":
      return { transitions: [{ ...dispatch, shortest: place }] };
    case "shared-queue":
      return { transitions: [{ ...dispatch, inhibitors: [{ place, weight: concurrency }] }] };
    case "round-robin": {
      const [turn, nextTurn, reached] = [resource(`Turn${i}`), resource(`Turn${(i % berths) + 1}`), resource(REACH, i)];
      // With no replica ready the turn rests, or it would go round for ever.
      const someone = resource(READY);
      const transitions: Transition[] = [
        { ...dispatch, inputs: [...dispatch.inputs, turn], outputs: [...dispatch.outputs, nextTurn] },
        {
          name: `Skip${i}`,
          inputs: [turn, reached, someone],
          inhibitors: [active],
          outputs: [nextTurn, reached, someone],
        },
        ...(i > 1 ? [{ name: `Wrap${i}`, inputs: [turn], inhibitors: [reached], outputs: [resource("Turn1")] }] : []),
      ];
      return { places: [stock(turn.place, i === 1 ? 1 : 0)], transitions };
    }
  }
}

/** It starts with no replica. `RUNNING` loses a replica's token when that has drained. */
export function commandedNet(cluster: CommandedCluster): Net {
  return netOf(
    source(cluster),
    { places: [stock(RUNNING, 0), stock(READY, 0), stock(REACH, 0)] },
    ...upTo(cluster.berths).map((i) =>
      netOf(replica(cluster, i), ...lifeCycle(cluster, i), commandedRoute(cluster, i)),
    ),
  );
}
