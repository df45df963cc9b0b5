import { InputError } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import { didYouMean } from "../util/suggest.ts";
import {
  type Arc,
  coloursOf,
  type Distribution,
  type Net,
  type Place,
  type Profile,
  REQUEST,
  type Transition,
} from "./net.ts";

/** The most tokens in a place, and the most requests in a net. Reaching that takes about 200 MB more than an idle process. */
export const MAX_TOKENS = 4_000_000;
const MAX_PHASES = 1000;

/** A net that cannot be simulated. The message names the element. */
export class NetError extends InputError {}

type Demand = (holds: boolean, problem: string) => void;

interface Names {
  readonly places: ReadonlySet<string>;
  readonly colours: ReadonlyMap<string, unknown>;
}

function demandOf(element: string): Demand {
  return (holds, problem) => {
    if (!holds) throw new NetError(`${element}: ${problem}`);
  };
}

const isAmount = (value: number | undefined): boolean => value !== undefined && value >= 0 && value < Infinity;
const isWhole = (value: number, min: number, max = MAX_TOKENS): boolean =>
  Number.isInteger(value) && value >= min && value <= max;

function checkDistribution(distribution: Distribution, demand: Demand): void {
  if (distribution.type === "empirical") {
    demand(
      distribution.values.length > 0 && distribution.values.every(isAmount),
      "empirical times must be numbers of zero or more",
    );
    return;
  }
  demand(isAmount(distribution.mean), `a mean time must be zero or more, not ${distribution.mean}`);
  if (distribution.type === "erlang")
    demand(isWhole(distribution.phases, 1, MAX_PHASES), `phases must be a whole number from 1 to ${MAX_PHASES}`);
  if (distribution.type === "lognormal")
    demand(isAmount(distribution.cv) && distribution.cv <= 100, "cv must be from 0 to 100");
  if (distribution.type === "h2" && distribution.probability !== undefined)
    demand(distribution.probability > 0 && distribution.probability < 1, "the probability must lie between 0 and 1");
}

function unknown(kind: string, name: string, known: { keys(): Iterable<string> }): string {
  return `unknown ${kind} ${quote(name)}${didYouMean(name, known.keys())}`;
}

function checkProfile({ times, values }: Profile, demand: Demand): void {
  demand(times.length === values.length, "its speed needs a value for each time");
  for (let i = 0; i < times.length; i++) {
    if (!isAmount(values[i])) demand(false, `its speed must be zero or more, not ${values[i]}`);
    if (!isAmount((times[i] ?? 0) - (times[i - 1] ?? 0))) demand(false, "the times of its speed must ascend from zero");
  }
}

function checkPlace({ name, tokens = {}, queue }: Place, { colours }: Names): void {
  const demand = demandOf(`place ${quote(name)}`);
  for (const colour of Object.keys({ ...tokens, ...queue?.serviceByColour }))
    if (!colours.has(colour)) demand(false, unknown("colour", colour, colours));
  for (const count of Object.values(tokens))
    demand(isWhole(count, 0), `tokens must be a whole number from 0 to ${MAX_TOKENS}`);
  if (!queue) return;
  demand(isWhole(queue.servers ?? 1, 1), "servers must be a whole number of at least 1");
  if (queue.timeout !== undefined)
    demand(queue.timeout >= 0 && queue.discipline !== "ps", "a timeout must be zero or more, and not under ps");
  for (const service of [queue.service, ...Object.values(queue.serviceByColour ?? {})])
    checkDistribution(service, demand);
}

function checkArc({ place, colour = REQUEST, weight = 1 }: Arc, { places, colours }: Names, demand: Demand): void {
  if (!places.has(place)) demand(false, unknown("place", place, places));
  if (!colours.has(colour)) demand(false, unknown("colour", colour, colours));
  if (!isWhole(weight, 1))
    demand(false, `the weight of its arc with ${quote(place)} must be a whole number from 1 to ${MAX_TOKENS}`);
}

function checkTransition(transition: Transition, names: Names): void {
  const { name, inputs = [], outputs = [], inhibitors = [], delay, speed, priority, weight, shortest } = transition;
  const demand = demandOf(`transition ${quote(name)}`);
  for (const arc of [...inputs, ...outputs, ...inhibitors]) checkArc(arc, names, demand);
  if (delay) {
    checkDistribution(delay, demand);
    if (speed) checkProfile(speed, demand);
    demand(
      (priority ?? weight ?? shortest) === undefined,
      "it is timed, so it can have no priority, weight or shortest place",
    );
    return;
  }
  demand(
    inputs.length + inhibitors.length > 0,
    "it is immediate and nothing can disable it, so it would fire without end; give it a delay or an input",
  );
  demand(!speed, "it is immediate, so it can have no speed");
  demand(Number.isFinite(priority ?? 0), "its priority must be a number");
  demand(isAmount(weight ?? 1) && weight !== 0, "its weight must be above zero");
  if (shortest !== undefined && !names.places.has(shortest)) demand(false, unknown("place", shortest, names.places));
}

function uniqueNames(kind: string, elements: readonly { readonly name: string }[]): Set<string> {
  const names = new Set<string>();
  for (const { name } of elements) {
    if (names.has(name)) throw new NetError(`${kind} ${quote(name)}: the name is used twice`);
    names.add(name);
  }
  return names;
}

/** Throws a `NetError` for the first fault that can be seen without running the net. */
export function checkNet(net: Net): void {
  const names = { places: uniqueNames("place", net.places), colours: coloursOf(net) };
  uniqueNames("transition", net.transitions);
  for (const place of net.places) checkPlace(place, names);
  for (const transition of net.transitions) checkTransition(transition, names);
  const queues = new Set(net.places.filter(({ queue }) => queue && queue.discipline !== "is").map(({ name }) => name));
  for (const name of net.instances ?? [])
    demandOf("instances")(queues.has(name), `${quote(name)} is not an fcfs or ps place`);
}
