// The controller's model of a cluster, for a whole run in which replicas come and go on command.
import { type Replicas, replica, replicaPlace, start } from "../../core/model/cluster-net.ts";
import { ARRIVING, netOf, RUNNING, resource, source, stock, upTo, type Workload } from "../../qpn/models/parts.ts";
import type { Net, Transition } from "../../qpn/net.ts";

interface CommandedCluster extends Workload, Replicas {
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
