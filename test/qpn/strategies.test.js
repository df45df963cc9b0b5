import { describe, expect, it } from "vitest";
import { mbs } from "../../src/qpn/models/mbs.ts";
import { cls, spr } from "../../src/qpn/models/on-demand.ts";
import { upTo } from "../../src/qpn/models/parts.ts";
import { expectNear, fleet, forRequests, forSeconds } from "./nets.js";

const SCALING = { upper: 0.8, lower: 0.3, window: 10, idlePeriod: 0, startup: 0, routing: "round-robin" };
const CLOCKWORK = { arrivals: { type: "deterministic" }, service: { type: "deterministic" } };

const fixedFleet = (settings) => mbs(fleet({ ...SCALING, instances: 3, minInstances: 3, ...settings }));
const scaling = (settings) =>
  mbs(fleet({ ...SCALING, ...CLOCKWORK, instances: 4, minInstances: 1, serviceRate: 100, ...settings }));
const throughputs = ({ places }) => upTo(3).map((i) => places[`FI${i}`].throughput);

/** The times at which a place's tokens change, and what to. Changes must fall on whole seconds. */
function changesOf(place, model, seconds) {
  const counts = forSeconds(model, seconds, { seriesStep: 1 }).series.places[place].map(({ population }) =>
    Math.round(population),
  );
  return Object.fromEntries([...counts.entries()].filter(([second, count]) => count !== counts[second - 1]));
}

describe("MBS with a fixed fleet", () => {
  it("is M/M/1 at each instance under random routing", () => {
    expectNear(forRequests(fixedFleet({ rate: 5.4, routing: "random" }), 4e5).responseTime, 1 / (3 - 1.8));
  });

  it("is Erlang/M/1 at each instance under round-robin routing", () => {
    let waits = 0.5;
    for (let i = 0; i < 200; i++) waits = (5.4 / (5.4 + 3 * (1 - waits))) ** 3;
    expectNear(forRequests(fixedFleet({ rate: 5.4 }), 4e5).responseTime, 1 / (3 * (1 - waits)));
  });

  it.each([
    ["its probabilities", { probabilities: [0.5, 0.3, 0.2] }],
    ["the instances' speeds", { speeds: [2.5, 1.5, 1] }],
  ])("routes probabilistically by %s", (_, settings) => {
    const report = forRequests(fixedFleet({ rate: 4, routing: "probabilistic", ...settings }), 1e5);
    for (const [i, throughput] of throughputs(report).entries()) expectNear(throughput, [2, 1.2, 0.8][i]);
  });

  it("gives an instance of weight zero no requests", () => {
    const report = forRequests(fixedFleet({ rate: 2, routing: "probabilistic", probabilities: [1, 0, 1] }), 1000);
    expect(throughputs(report).map((throughput) => throughput > 0)).toEqual([true, false, true]);
  });

  it("serves at each instance's speed, and pays for all of them", () => {
    const report = forSeconds(fixedFleet({ rate: 3, speeds: [1, 2], routing: "random" }), 4e4);
    for (const [i, exact] of [1 / 3, 1 / 6, 1 / 3].entries())
      expectNear(report.places[`FI${i + 1}`].responseTime, exact);
    expect(report.meanInstances).toBeCloseTo(3);
    expect(report.instanceSeconds).toBeCloseTo(12e4);
  });
});

describe("MBS scaling", () => {
  it.each([
    [79, { 0: 1 }],
    [81, { 0: 1, 10: 2 }],
    [120, { 0: 1, 10: 2 }],
    [170, { 0: 1, 10: 2, 20: 3 }],
    [390, { 0: 1, 10: 2, 20: 3, 30: 4 }],
  ])("adds instances at %i a second until their utilisation is under the upper threshold", (rate, running) => {
    expect(changesOf("Running", scaling({ rate }), 60)).toEqual(running);
  });

  it.each([
    [61, { 0: 1, 10: 2 }],
    [59, { 0: 1, 10: 2, 30: 1 }],
  ])("retires an instance only at the lower threshold, when the load falls to %i", (rate, running) => {
    expect(changesOf("Running", scaling({ rate: { times: [0, 20], values: [90, rate] } }), 60)).toEqual(running);
  });

  it("pays for a retired instance through its idle period", () => {
    const model = scaling({ rate: { times: [0, 20], values: [90, 10] }, idlePeriod: 15 });
    expect(changesOf("Active2", model, 60)).toEqual({ 0: 0, 10: 1, 30: 0 });
    expect(changesOf("Running", model, 60)).toEqual({ 0: 1, 10: 2, 45: 1 });
    expect(forSeconds(model, 60).instanceSeconds).toBeCloseTo(60 + 35, 1);
  });

  it("pays for a starting instance, routes nothing to it and starts no other meanwhile", () => {
    const model = scaling({ rate: 90, startup: 25 });
    expect(changesOf("Running", model, 60)).toEqual({ 0: 1, 10: 2 });
    expect(changesOf("Active2", model, 60)).toEqual({ 0: 0, 35: 1 });
    expect(forSeconds(model, 34).places.FI2.throughput).toBe(0);
  });

  it("takes an idle instance back with no start-up", () => {
    const model = scaling({ rate: { times: [0, 20, 30], values: [90, 10, 90] }, startup: 5, idlePeriod: 100 });
    expect(changesOf("Active2", model, 60)).toEqual({ 0: 0, 15: 1, 30: 0, 40: 1 });
  });
});

describe("SPR and CLS", () => {
  it("spread the load evenly and pack it, respectively", () => {
    const settings = fleet({ instances: 3, rate: 1.5, tokens: 2 });
    for (const throughput of throughputs(forRequests(spr(settings), 5e4))) expectNear(throughput, 0.5, 0.03);
    // The first instance is M/M/1/2 at load ½, which turns away one request in seven.
    expectNear(throughputs(forRequests(cls(settings), 5e4))[0], (1.5 * 6) / 7);
  });

  it("pay for instances only while they work", () => {
    expectNear(forRequests(spr(fleet({ instances: 5, rate: 6 })), 5e4).meanInstances, 2);
  });

  it.each([
    ["spr", spr, 1],
    ["cls", cls, 3],
  ])("make %s start cold exactly when requests are further apart than the idle period", (_, strategy, tokens) => {
    const settings = fleet({ ...CLOCKWORK, instances: 2, tokens, rate: 0.1, serviceRate: 1 });
    const withIdle = (idlePeriod) => forRequests(strategy({ ...settings, coldStart: { startup: 2, idlePeriod } }), 100);
    expect(withIdle(4)).toMatchObject({ responseTime: 3, meanInstances: 0.7 });
    expect(withIdle(9.5)).toMatchObject({ responseTime: 1, meanInstances: 1 });
  });

  it("queue at a shared dependency, as two stations in tandem do", () => {
    const dependency = { servers: 1, serviceRate: 4 };
    const report = forRequests(spr(fleet({ instances: 30, rate: 2, dependency })), 2e5);
    expectNear(report.responseTime, 1 / 3 + 1 / (4 - 2));
    const swamped = forRequests(spr(fleet({ instances: 30, rate: 5, dependency })), 5e4);
    expect(swamped).toMatchObject({ stable: false, growing: ["Arriving"] });
    expectNear(swamped.throughput, 4);
  });
});
