import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compile } from "../../src/qpn/engine/compile.ts";
import { Marking } from "../../src/qpn/engine/marking.ts";
import { Sampler } from "../../src/qpn/engine/sampler.ts";
import { emptyState } from "../../src/qpn/engine/state.ts";
import { RandomStream } from "../../src/util/random.ts";
import { at, exponential, sinkOf, sourceOf, start } from "./nets.js";

const NAMES = ["P0", "P1", "P2", "P3", "P4"];
const between = (min, max) => fc.integer({ min, max });
const sum = (values) => values.reduce((total, value) => total + value, 0);
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const mean = between(1, 10).map((tenths) => tenths / 10);
const distribution = fc.oneof(
  fc.record({ type: fc.constantFrom("exponential", "deterministic", "h2"), mean }),
  fc.record({ type: fc.constant("erlang"), mean, phases: between(1, 4) }),
  fc.record({ type: fc.constant("lognormal"), mean, cv: mean }),
  fc.record({ type: fc.constant("empirical"), values: fc.array(mean, { minLength: 1 }) }),
);
const queue = fc.record({
  discipline: fc.constantFrom("fcfs", "ps", "is"),
  servers: between(1, 3),
  service: distribution,
});
const marking = fc.record({ request: between(0, 6), resource: between(0, 6) });
const places = fc.tuple(
  ...NAMES.map((name) => fc.record({ name: fc.constant(name), tokens: marking, queue: optional(queue) })),
);
const name = fc.constantFrom(...NAMES);
const colour = fc.constantFrom("request", "resource");
const arc = fc.record({ place: name, colour, weight: between(1, 3) });
const inhibitors = fc.array(fc.record({ place: name, colour: optional(colour), weight: between(1, 8) }), {
  maxLength: 2,
});
const named = (transitions) => transitions.map((transition, index) => ({ name: `T${index}`, ...transition }));

/** It puts out what it takes. It is immediate only if all tokens move to later places, so that no loop is endless. */
const conserving = fc
  .tuple(fc.array(fc.tuple(arc, name), { minLength: 1, maxLength: 2 }), inhibitors, distribution, between(0, 2))
  .map(([moves, inhibitors, delay, priority]) => ({
    inputs: moves.map(([input]) => input),
    outputs: moves.map(([input, place]) => ({ ...input, place })),
    inhibitors,
    ...(moves.every(([input, place]) => input.place < place) ? { priority } : { delay }),
  }));
const closedNet = fc.record({ places, transitions: fc.array(conserving, { minLength: 3, maxLength: 12 }).map(named) });

describe("a random net", () => {
  it("conserves the tokens that its transitions conserve, and its accounts agree with its marking", () => {
    fc.assert(
      fc.property(closedNet, fc.nat(), (net, seed) => {
        const simulation = start(net, seed);
        const tokens = (colour) => sum(net.places.map((place) => place.tokens[colour]));
        const all = tokens("request") + tokens("resource");
        for (const time of [0, 0.7, 5, 40]) {
          simulation.advance(time);
          const [counts, totals] = [
            NAMES.map((place) => simulation.count(place)),
            NAMES.map((place) => simulation.totals(place)),
          ];
          expect(sum(counts)).toBe(all);
          expect(Math.min(...counts)).toBeGreaterThanOrEqual(0);
          expect(totals.map(({ entered, left }) => entered - left)).toEqual(counts);
          expect(sum(totals.map(({ tokenSeconds }) => tokenSeconds))).toBeCloseTo(all * time, 6);
          expect(simulation.totals()).toMatchObject({ entered: tokens("request"), left: 0 });
        }
      }),
    );
  });

  it("obeys Little's law exactly, in each place and as a whole, once it has drained", () => {
    const route = fc.tuple(name, name, optional(distribution), between(1, 2)).map(([from, to, delay, weight]) => ({
      inputs: [at(from, { weight })],
      outputs: [at(to)],
      delay: from < to ? delay : (delay ?? exponential(1)),
    }));
    const exits = NAMES.map((place) => ({ ...sinkOf(place), delay: exponential(1) }));
    const source = sourceOf("P0", exponential(1), { speed: { times: [0, 30], values: [3, 0] } });
    fc.assert(
      fc.property(places, fc.array(route, { maxLength: 8 }), fc.nat(), (places, routes, seed) => {
        const simulation = start(
          {
            places: places.map((place) => ({ ...place, tokens: { request: place.tokens.request } })),
            transitions: [source, ...named(routes), ...exits],
          },
          seed,
        );
        expect(simulation.advance(Infinity)).toBe("dead");
        expect(simulation.departures).toBeGreaterThan(40);
        for (const place of [undefined, ...NAMES]) {
          const { entered, stays, tokenSeconds, staySeconds, serviceSeconds } = simulation.totals(place);
          expect(stays).toBe(entered);
          expect(tokenSeconds).toBeCloseTo(staySeconds, 5);
          expect(serviceSeconds).toBeLessThan(tokenSeconds + 1e-5);
        }
      }),
    );
  });

  it("enables through its gates just what a look at every arc does", () => {
    const timing = fc.oneof(
      fc.record({ priority: between(0, 1), weight: between(1, 2) }),
      fc.constant({ delay: exponential(1) }),
    );
    const transition = fc
      .tuple(fc.array(arc, { minLength: 1, maxLength: 3 }), inhibitors, timing)
      .map(([inputs, inhibitors, timing]) => ({ inputs, inhibitors, ...timing }));
    const changes = fc.array(fc.tuple(name, colour, between(0, 4)), { minLength: 30, maxLength: 60 });
    fc.assert(
      fc.property(fc.array(transition, { minLength: 6, maxLength: 14 }).map(named), changes, (transitions, changes) => {
        const net = compile({
          places: NAMES.map((name) => ({ name, tokens: { request: 0, resource: 0 } })),
          transitions,
        });
        const state = emptyState(net, false);
        const timing = new Set();
        const timers = { start: ({ index }) => timing.add(index), stop: ({ index }) => timing.delete(index) };
        const marking = new Marking(net.conditions, state, timers, new Sampler(net.distributions, new RandomStream(1)));

        const counts = Object.fromEntries(NAMES.map((place) => [place, { request: 0, resource: 0 }]));
        const count = ({ place, colour }) => (colour ? counts[place][colour] : sum(Object.values(counts[place])));
        const needed = (inputs, { place, colour }) =>
          sum(inputs.filter((arc) => arc.place === place && arc.colour === colour).map((arc) => arc.weight));
        const isEnabled = ({ inputs, inhibitors }) =>
          inputs.every((arc) => count(arc) >= needed(inputs, arc)) &&
          inhibitors.every((arc) => count(arc) < arc.weight);
        const indicesOf = (some) => new Set(some.map((one) => transitions.indexOf(one)));

        for (const [place, colour, tokens] of changes) {
          const slot = state.slots[net.slotIndex[NAMES.indexOf(place)].get(colour)];
          for (const counter of [slot.counter, slot.place.counter])
            marking.change(counter, tokens - counts[place][colour]);
          counts[place][colour] = tokens;
          const enabled = transitions.filter(isEnabled);
          const top = Math.max(...enabled.map(({ priority = -1 }) => priority));
          const contenders = indicesOf(enabled.filter(({ priority }) => priority === top));
          const drawn = Array.from({ length: 1 + 40 * contenders.size }, () => marking.nextImmediate()?.index ?? []);
          expect(new Set(drawn.flat())).toEqual(contenders);
          expect(timing).toEqual(indicesOf(enabled.filter(({ delay }) => delay)));
        }
      }),
    );
  });
});
