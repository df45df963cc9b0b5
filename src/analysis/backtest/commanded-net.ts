// The net of a simulated function: the controller's own replicas, which here come and go on command.
import { type Replicas, replica, replicaPlace, start } from "../../core/model/cluster-net.ts";
import type { Routing } from "../../core/settings.ts";
import { ARRIVING, netOf, RUNNING, resource, stock, upTo } from "../../qpn/models/parts.ts";
import type { Arc, Distribution, Net, Profile, Transition } from "../../qpn/net.ts";

/** How a simulated target serves its requests. A policy is told only the routing, and what its config states. */
export interface Service {
  readonly routing: Routing;
  readonly concurrency: number;
  /** Mean seconds of processing, during which a request holds one of its replica's `concurrency` slots. */
  readonly serviceTime: number;
  /** The service time's deviation divided by its mean. */
  readonly spread: number;
  /** Seconds from asking for a replica until it serves. */
  readonly startup: number;
  /** Seconds of waiting after which a request fails. Not below the objective's latency, so such a request is late. */
  readonly timeout: number;
  /** Mean seconds that a request waits besides, as for a database, without holding a slot. It has the same spread. */
  readonly wait?: number;
  /** Whether a full replica turns a request away, as with 429, and does not queue it. */
  readonly refuses?: boolean;
  /** Whether the requests are messages in a durable queue, whose backlog a policy is told. */
  readonly isQueue?: boolean;
  /** The share of the requests that fail at once, whatever the load. */
  readonly failureShare?: number;
}

function timesOf(mean: number, spread: number): Distribution {
  if (spread === 0) return { type: "deterministic", mean };
  return spread === 1 ? { type: "exponential", mean } : { type: "lognormal", mean, cv: spread };
}

/** The requests a second that one replica completes when it is never idle. */
export function capacityOf({ concurrency, serviceTime }: Pick<Service, "concurrency" | "serviceTime">): number {
  return concurrency / serviceTime;
}

/** Requests pass through these as they end in that way, so that they can be counted. */
export const REFUSED = "Refused";
export const FAILED = "Failed";
/** Where a request spends its `wait`. */
export const WAITING = "Waiting";

interface CommandedCluster extends Replicas {
  readonly startup: number;
  readonly refuses: boolean;
  /** Where a request goes when its replica has served it. */
  readonly exits: readonly Arc[];
  /** The replicas that can exist at once, draining ones included. */
  readonly slots: number;
}

/** Holds a token for each replica that takes requests. */
export const READY = "Ready";
/** Holds as many tokens as the number of the last slot in use, so that the turn need not pass the empty ones. */
export const LAST_SLOT = "LastSlot";

/** A replica's token goes through these places in order. It is put in `starting` and moved to `draining` from outside. */
export function slotPlaces(i: number): Record<"starting" | "active" | "draining", string> {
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

const gatePlace = (i: number): string => `Gate${i}`;

/** Where a request comes to a replica that refuses it if it is full. */
function gate({ concurrency }: CommandedCluster, i: number): Partial<Net> {
  const [inputs, place] = [[{ place: gatePlace(i) }], replicaPlace(i)];
  return {
    places: [{ name: gatePlace(i) }],
    transitions: [
      { name: `Admit${i}`, inputs, inhibitors: [{ place, weight: concurrency }], outputs: [{ place }], priority: 1 },
      { name: `Refuse${i}`, inputs, outputs: [{ place: REFUSED }] },
    ],
  };
}

function commandedReplica(cluster: CommandedCluster, i: number): Partial<Net>[] {
  const { places, transitions = [] } = replica(cluster, i);
  const serving = { places, transitions: transitions.map((release) => ({ ...release, outputs: cluster.exits })) };
  return [serving, cluster.refuses ? gate(cluster, i) : {}];
}

function commandedRoute({ routing, concurrency, slots, refuses }: CommandedCluster, i: number): Partial<Net> {
  const [active, place] = [resource(slotPlaces(i).active), replicaPlace(i)];
  const entry = { place: refuses ? gatePlace(i) : place };
  const dispatch = { name: `Route${i}`, inputs: [{ place: ARRIVING }, active], outputs: [entry, active] };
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

/** A share of the requests, arriving at random. */
function source(place: string, load: number | Profile, share: number): Partial<Net> {
  const [mean, speed] = typeof load === "number" ? [1 / (load * share), undefined] : [1 / share, load];
  const delay = { type: "exponential", mean } as const;
  return { transitions: share > 0 ? [{ name: `Source${place}`, delay, speed, outputs: [{ place }] }] : [] };
}

/** A place from which requests go on to `outputs`, or else depart. */
function passage(place: Net["places"][number], outputs: readonly Arc[] = []): Partial<Net> {
  return { places: [place], transitions: [{ name: `Leave${place.name}`, inputs: [{ place: place.name }], outputs }] };
}

/** It starts with no replica. `RUNNING` loses a replica's token when that has drained. */
export function commandedNet(service: Service, load: number | Profile, slots: number): Net {
  const { routing, serviceTime, spread, wait = 0, failureShare = 0 } = service;
  // One queue holds a request back until a replica has room.
  const refuses = service.refuses === true && routing !== "shared-queue";
  // The order makes no difference to a success. This way a refusal is quick, and a timeout is a request's end.
  const [waitsFirst, waitsLast] = [wait > 0 && !refuses, wait > 0 && refuses];
  const exits = waitsLast ? [{ place: WAITING }] : [];
  const cluster = { ...service, refuses, exits, slots, service: timesOf(serviceTime, spread) };
  const queue = wait > 0 ? ({ discipline: "is", service: timesOf(wait, spread) } as const) : undefined;
  return netOf(
    source(waitsFirst ? WAITING : ARRIVING, load, 1 - failureShare),
    source(FAILED, load, failureShare),
    passage({ name: WAITING, queue }, waitsFirst ? [{ place: ARRIVING }] : []),
    passage({ name: REFUSED }),
    passage({ name: FAILED }),
    { places: [{ name: ARRIVING }, stock(RUNNING, 0), stock(READY, 0), stock(LAST_SLOT, 0)] },
    ...upTo(slots).map((i) =>
      netOf(...commandedReplica(cluster, i), ...lifeCycle(cluster, i), commandedRoute(cluster, i)),
    ),
  );
}
