// Turns a net into flat arrays. The marking is an array of counters: first each place's total, then a "slot" for
// each colour that can be taken from a place. An ordinary place of one colour, the usual case, is its own slot.
import { checkNet } from "../check.ts";
import {
  type Arc,
  coloursOf,
  type Distribution,
  type Net,
  type Profile,
  REQUEST,
  serversOf,
  type Transition,
} from "../net.ts";
import { type Condition, type Conditions, compileConditions } from "./conditions.ts";
import { flatten, type Lists, NONE } from "./flat.ts";
import { compileDistributions, type Distributions } from "./sampler.ts";

export const ORDINARY = 0;
/** `fcfs`, and `is` as its case with no limit on servers. */
const SERVERS = 1;
export const SHARED = 2;

export interface CompiledNet {
  readonly net: Net;
  readonly placeIndex: ReadonlyMap<string, number>;
  /** By place, then by colour. */
  readonly slotIndex: readonly ReadonlyMap<string, number>[];
  readonly placeKind: Uint8Array;
  readonly placeServers: Float64Array;
  readonly placeHoldsRequests: Uint8Array;
  readonly slotPlace: Int32Array;
  readonly slotHoldsRequests: Uint8Array;
  readonly slotService: Int32Array;
  readonly marking: readonly (readonly [slot: number, tokens: number])[];
  /** By transition: pairs of a slot and a number of tokens. */
  readonly takes: Lists;
  readonly puts: Lists;
  /** By transition; NONE for an immediate one. */
  readonly delay: Int32Array;
  readonly speed: readonly (Profile | undefined)[];
  readonly distributions: Distributions;
  readonly conditions: Conditions;
}

/** The colours that each place can hold or is asked for. */
function coloursByPlace({ places, transitions }: Net): Map<string, Set<string>> {
  const colours = new Map(places.map(({ name, tokens = {} }) => [name, new Set(Object.keys(tokens))]));
  for (const { inputs = [], outputs = [], inhibitors = [] } of transitions) {
    for (const { place, colour = REQUEST } of [...inputs, ...outputs]) colours.get(place)?.add(colour);
    for (const { place, colour } of inhibitors) if (colour !== undefined) colours.get(place)?.add(colour);
  }
  return colours;
}

export function compile(net: Net): CompiledNet {
  checkNet(net);
  const { places, transitions } = net;
  const kinds = coloursOf(net);
  const used = coloursByPlace(net);
  const distributions: Distribution[] = [];
  const idOf = (distribution: Distribution | undefined): number =>
    distribution ? distributions.push(distribution) - 1 : NONE;

  const slots = places.map((_, place) => ({ place, holdsRequests: false, service: NONE }));
  const slotIndex = places.map(({ name, queue }, place) => {
    const colours = [...used.get(name)!];
    const services = new Map(Object.entries(queue?.serviceByColour ?? {}));
    return new Map(
      colours.map((colour) => {
        const slot = !queue && colours.length === 1 ? place : slots.length;
        slots[slot] = {
          place,
          holdsRequests: kinds.get(colour) === "request",
          service: idOf(services.get(colour) ?? queue?.service),
        };
        return [colour, slot];
      }),
    );
  });
  const placeIndex = new Map(places.map(({ name }, place) => [name, place]));
  const slotOf = ({ place, colour = REQUEST }: Arc): number => slotIndex[placeIndex.get(place)!]!.get(colour)!;

  function tokensBySlot(arcs: readonly Arc[] = []): Map<number, number> {
    const tokens = new Map<number, number>();
    for (const arc of arcs) tokens.set(slotOf(arc), (tokens.get(slotOf(arc)) ?? 0) + (arc.weight ?? 1));
    return tokens;
  }

  function conditionsOf({ inputs, inhibitors = [] }: Transition): Condition[] {
    const needed = Array.from(tokensBySlot(inputs), ([counter, threshold]) => ({
      counter,
      threshold,
      inhibits: false,
    }));
    const counterOf = (arc: Arc): number => (arc.colour === undefined ? placeIndex.get(arc.place)! : slotOf(arc));
    return [
      ...needed,
      ...inhibitors.map((arc) => ({ counter: counterOf(arc), threshold: arc.weight ?? 1, inhibits: true })),
    ];
  }

  const effects = transitions.map(({ inputs, outputs }) => {
    const [takes, puts] = [tokensBySlot(inputs), tokensBySlot(outputs)];
    // A resource that is taken and put straight back is only looked at, and need not move.
    for (const [slot, taken] of takes) {
      const { holdsRequests, service } = slots[slot]!;
      const kept = holdsRequests || service !== NONE ? 0 : Math.min(taken, puts.get(slot) ?? 0);
      takes.set(slot, taken - kept);
      if (kept > 0) puts.set(slot, puts.get(slot)! - kept);
    }
    const pairs = (tokens: Map<number, number>): number[] => [...tokens].filter(([, count]) => count > 0).flat();
    return { takes: pairs(takes), puts: pairs(puts) };
  });

  const delay = Int32Array.from(transitions, (transition) => idOf(transition.delay));
  return {
    net,
    placeIndex,
    slotIndex,
    placeKind: Uint8Array.from(places, ({ queue }) =>
      queue ? (queue.discipline === "ps" ? SHARED : SERVERS) : ORDINARY,
    ),
    placeServers: Float64Array.from(places, ({ queue }) => (queue ? serversOf(queue) : 0)),
    placeHoldsRequests: Uint8Array.from(slotIndex, (own) =>
      Number([...own.values()].some((slot) => slots[slot]!.holdsRequests)),
    ),
    slotPlace: Int32Array.from(slots, ({ place }) => place),
    slotHoldsRequests: Uint8Array.from(slots, ({ holdsRequests }) => Number(holdsRequests)),
    slotService: Int32Array.from(slots, ({ service }) => service),
    marking: places.flatMap(({ name, tokens = {} }) =>
      Object.entries(tokens).map(([colour, count]) => [slotOf({ place: name, colour }), count] as const),
    ),
    takes: flatten(effects.map(({ takes }) => takes)),
    puts: flatten(effects.map(({ puts }) => puts)),
    delay,
    speed: transitions.map(({ speed }) => speed),
    distributions: compileDistributions(distributions),
    conditions: compileConditions(
      slots.length,
      transitions.map((transition) => ({
        conditions: conditionsOf(transition),
        priority: transition.delay ? null : (transition.priority ?? 0),
        weight: transition.weight ?? 1,
        shortest: transition.shortest === undefined ? NONE : placeIndex.get(transition.shortest)!,
      })),
    ),
  };
}
