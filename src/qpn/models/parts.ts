// The pieces that the strategies' nets have in common, named as in the paper's figures 2 to 4.
import {
  type Arc,
  type ColourKind,
  type Distribution,
  type Net,
  type Place,
  type Profile,
  RESOURCE,
  type Transition,
} from "../net.ts";

/** A distribution without its mean. */
export type Shape =
  | { readonly type: "exponential" | "deterministic" | "h2" }
  | { readonly type: "erlang"; readonly phases: number }
  | { readonly type: "lognormal"; readonly cv: number };

export interface Workload {
  /** Requests per second, steady or following a trace. */
  readonly rate: number | Profile;
  readonly arrivals: Shape;
}

export interface Fleet {
  readonly instances: number;
  /** The requests that one instance holds at once. They share it: it completes `serviceRate` a second in all. */
  readonly tokens: number;
  readonly serviceRate: number;
  readonly service: Shape;
  /** Factors on `serviceRate`, instance by instance; the list repeats if it is short. */
  readonly speeds?: readonly number[] | undefined;
  /** A station that every request visits after its instance, whose token it holds meanwhile. */
  readonly dependency?: { readonly servers: number; readonly serviceRate: number } | undefined;
}

export const ARRIVING = "Arriving";
/** Holds a token for each instance that is paid for. */
export const RUNNING = "Running";
const DEPENDENCY = "Dependency";

export function resource(place: string, weight = 1): Arc {
  return { place, colour: RESOURCE, weight };
}

export function stock(name: string, count: number): Place {
  return { name, tokens: { [RESOURCE]: count } };
}

export function fixed(seconds: number): Distribution {
  return { type: "deterministic", mean: seconds };
}

/** The numbers 1 to `count`. */
export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}

export function speedOf({ speeds = [] }: Fleet, instance: number): number {
  return speeds[(instance - 1) % speeds.length] ?? 1;
}

/** Fragments of a net as one. */
export function netOf(...fragments: readonly Partial<Net>[]): Net {
  const colours: Record<string, ColourKind> = Object.assign({}, ...fragments.map((fragment) => fragment.colours));
  return {
    colours,
    places: fragments.flatMap(({ places = [] }) => places),
    transitions: fragments.flatMap(({ transitions = [] }) => transitions),
    instances: fragments.flatMap(({ instances = [] }) => instances),
  };
}

export function source({ rate, arrivals }: Workload): Partial<Net> {
  const timing =
    typeof rate === "number"
      ? { delay: { ...arrivals, mean: 1 / rate } }
      : { delay: { ...arrivals, mean: 1 }, speed: rate };
  return { places: [{ name: ARRIVING }], transitions: [{ name: "Source", ...timing, outputs: [{ place: ARRIVING }] }] };
}

export function dependencyOf({ dependency }: Fleet): Partial<Net> {
  if (!dependency) return {};
  const service = { type: "exponential", mean: 1 / dependency.serviceRate } as const;
  return { places: [{ name: DEPENDENCY, queue: { discipline: "fcfs", servers: dependency.servers, service } }] };
}

/** Instance `i`: `Join` admits a request from the place `from` against a token of `MaxReq`, and `Release` returns it. */
export function branch(
  fleet: Fleet,
  i: number,
  from: string,
  { free = fleet.tokens, join = {} as Partial<Transition> } = {},
): Partial<Net> {
  const [capacity, station] = [`MaxReq${i}`, `FI${i}`];
  const service = { ...fleet.service, mean: 1 / (fleet.serviceRate * speedOf(fleet, i)) };
  // At the shared dependency, a request's colour remembers whose token it holds.
  const calling = { place: DEPENDENCY, colour: `request${i}` };
  const call = fleet.dependency ? [{ name: `Call${i}`, inputs: [{ place: station }], outputs: [calling] }] : [];
  return {
    colours: fleet.dependency ? { [calling.colour]: "request" } : {},
    places: [
      stock(capacity, free),
      { name: station, queue: { discipline: fleet.tokens > 1 ? "ps" : "fcfs", service } },
    ],
    transitions: [
      { name: `Join${i}`, inputs: [{ place: from }, resource(capacity)], outputs: [{ place: station }], ...join },
      ...call,
      { name: `Release${i}`, inputs: [fleet.dependency ? calling : { place: station }], outputs: [resource(capacity)] },
    ],
    instances: [station],
  };
}

/** Whether a steady load reaches what the instances, or their dependency, can complete. */
export function isOverloaded({ rate }: Workload, fleet: Fleet): boolean {
  const capacity = upTo(fleet.instances).reduce((sum, i) => sum + fleet.serviceRate * speedOf(fleet, i), 0);
  return (
    typeof rate === "number" &&
    rate >= Math.min(capacity, fleet.dependency ? fleet.dependency.servers * fleet.dependency.serviceRate : Infinity)
  );
}
