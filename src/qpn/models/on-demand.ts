// The two strategies in which a request itself calls up an instance: per request (SPR) and by concurrency (CLS).

import type { Net, Transition } from "../net.ts";
import type { Model } from "../runner.ts";
import {
  ARRIVING,
  branch,
  dependencyOf,
  type Fleet,
  fixed,
  isOverloaded,
  netOf,
  RUNNING,
  resource,
  source,
  stock,
  upTo,
  type Workload,
} from "./parts.ts";

/** Instances begin cold. Without this, they are ready at once and paid for only while they work. */
export interface ColdStart {
  /** Seconds that the request that wakes an instance waits for it. */
  readonly startup: number;
  /** Seconds without a request after which an instance goes cold again. */
  readonly idlePeriod: number;
}

export interface OnDemand extends Workload, Fleet {
  readonly coldStart?: ColdStart | undefined;
}

/** A request that finds no free token wakes the first cold instance. `Boot` ranks below every `Join`. */
function coldStartOf({ instances, tokens }: Fleet, { startup, idlePeriod }: ColdStart, i: number): Partial<Net> {
  const [cold, starting, capacity] = [`Cold${i}`, `Starting${i}`, `MaxReq${i}`];
  return {
    places: [stock(cold, 1), { name: starting, queue: { discipline: "is", service: fixed(startup) } }],
    transitions: [
      {
        name: `Boot${i}`,
        priority: -instances - i,
        inputs: [{ place: ARRIVING }, resource(cold)],
        outputs: [{ place: starting }, resource(RUNNING)],
      },
      {
        name: `Started${i}`,
        inputs: [{ place: starting }],
        outputs: [{ place: `FI${i}` }, ...(tokens > 1 ? [resource(capacity, tokens - 1)] : [])],
      },
      {
        name: `Expire${i}`,
        delay: fixed(idlePeriod),
        inputs: [resource(capacity, tokens), resource(RUNNING)],
        outputs: [resource(cold)],
      },
    ],
  };
}

function onDemand(settings: OnDemand, joinOf: (instance: number) => Partial<Transition>): Model {
  const { coldStart, tokens } = settings;
  const branches = upTo(settings.instances).flatMap((i) => [
    branch(settings, i, ARRIVING, { free: coldStart ? 0 : tokens, join: joinOf(i) }),
    coldStart ? coldStartOf(settings, coldStart, i) : {},
  ]);
  return {
    net: netOf(source(settings), dependencyOf(settings), { places: coldStart ? [stock(RUNNING, 0)] : [] }, ...branches),
    overloaded: isOverloaded(settings, settings),
    running: coldStart && RUNNING,
  };
}

/** Scale per request: any free instance takes the request. With cold starts the first does, so that the others can go cold. */
export function spr(settings: OnDemand): Model {
  return onDemand(settings, (i) => (settings.coldStart ? { priority: -i } : {}));
}

/** Scale per request with no limit on instances, which is the M/M/∞ queue under Poisson arrivals. */
export function unlimitedSpr(settings: Workload & Pick<Fleet, "service" | "serviceRate">): Model {
  const service = { ...settings.service, mean: 1 / settings.serviceRate };
  const { instances: _, ...net } = netOf(source(settings), {
    places: [{ name: "FI", queue: { discipline: "is", service } }],
    transitions: [
      { name: "Join", inputs: [{ place: ARRIVING }], outputs: [{ place: "FI" }] },
      { name: "Release", inputs: [{ place: "FI" }] },
    ],
  });
  return { net, running: "FI" };
}

/** Concurrency-level scaling: first fit, since a free token of any earlier instance inhibits `Join`. */
export function cls(settings: OnDemand): Model {
  return onDemand(settings, (i) => ({ inhibitors: upTo(i - 1).map((earlier) => ({ place: `MaxReq${earlier}` })) }));
}
