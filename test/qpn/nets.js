// Small nets and exact formulas for the simulator's tests.
import { expect } from "vitest";
import { compile } from "../../src/qpn/engine/compile.ts";
import { Simulation } from "../../src/qpn/engine/simulation.ts";
import { simulate } from "../../src/qpn/simulate.ts";
import { RandomStream } from "../../src/util/random.ts";

export const exponential = (mean) => ({ type: "exponential", mean });
export const at = (place, more) => ({ place, ...more });
export const sourceOf = (place, delay, more) => ({ name: `to${place}`, delay, outputs: [at(place)], ...more });
export const sinkOf = (place) => ({ name: `from${place}`, inputs: [at(place)] });

/** Poisson arrivals at one queueing place, `Q`. */
export function station(rate, service, { discipline = "fcfs", servers = 1 } = {}) {
  const places = [{ name: "Q", queue: { discipline, servers, service } }];
  return { net: { places, transitions: [sourceOf("Q", exponential(1 / rate)), sinkOf("Q")] } };
}

/** Settings for the strategies' nets: Poisson arrivals, and instances that serve 3 a second. */
export function fleet(settings) {
  return {
    arrivals: { type: "exponential" },
    service: { type: "exponential" },
    serviceRate: 3,
    tokens: 1,
    ...settings,
  };
}

export const start = (net, seed = 1) => new Simulation(compile(net), new RandomStream(seed));
export const forRequests = (model, requests, more) => simulate(model, { length: { requests }, seed: 1, ...more });
export const forSeconds = (model, seconds, more) => simulate(model, { length: { seconds }, seed: 1, ...more });

export function expectNear(actual, exact, share = 0.02) {
  expect(Math.abs(actual - exact), `${actual} for ${exact}`).toBeLessThanOrEqual(share * exact);
}

/** The mean response time of M/M/c, by Erlang's C formula. */
export function erlangResponseTime(rate, serviceRate, servers) {
  const load = rate / serviceRate;
  let blocked = 1;
  for (let n = 1; n <= servers; n++) blocked = (load * blocked) / (n + load * blocked);
  const waits = blocked / (1 - (load / servers) * (1 - blocked));
  return 1 / serviceRate + waits / (servers * serviceRate - rate);
}
