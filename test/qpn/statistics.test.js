import { describe, expect, it } from "vitest";
import { countAbove } from "../../src/qpn/histogram.ts";
import { spr } from "../../src/qpn/models/on-demand.ts";
import { fixed, resource, stock, upTo } from "../../src/qpn/models/parts.ts";
import {
  at,
  erlangResponseTime,
  expectNear,
  exponential,
  fleet,
  forRequests,
  forSeconds,
  sinkOf,
  sourceOf,
  start,
  station,
} from "./nets.js";

const queueAt = (load) => station(load, exponential(1));

describe("confidence intervals", () => {
  it.each([
    { servers: 1, load: 0.5, requests: 2_000, replications: 1 },
    { servers: 1, load: 0.9, requests: 20_000, replications: 1 },
    { servers: 15, load: 0.67, requests: 20_000, replications: 1 },
    { servers: 4, load: 0.8, requests: 20_000, replications: 10 },
  ])(
    "cover M/M/$servers at load $load for 90 % of 200 seeds, with $requests requests in $replications runs",
    ({ servers, load, requests, replications }) => {
      const rate = load * servers;
      const model = station(rate, exponential(1), { servers });
      const reports = upTo(200).map((seed) => forRequests(model, requests, { seed, replications }));
      const responseTime = erlangResponseTime(rate, 1, servers);
      const exact = { responseTime, throughput: rate, population: rate * responseTime, utilisation: load };
      for (const [measure, value] of Object.entries(exact)) {
        const covering = reports.filter(
          ({
            confidence: {
              [measure]: [low, high],
            },
          }) => low <= value && value <= high,
        );
        expect(covering.length, measure).toBeGreaterThanOrEqual(180);
        expect(covering.length, `${measure}: needlessly wide`).toBeLessThan(200);
      }
      expect(reports.filter(({ stable }) => !stable)).toEqual([]);
    },
  );

  it("have no width where nothing is random", () => {
    const { net } = station(1, fixed(0.5));
    const { confidence } = forRequests({ net: { ...net, transitions: [sourceOf("Q", fixed(1)), sinkOf("Q")] } }, 1000);
    expect(confidence.responseTime).toEqual([0.5, 0.5]);
  });
});

describe("a run", () => {
  it("repeats with its seed and differs with another", () => {
    const model = spr(fleet({ instances: 3, rate: 5 }));
    const report = (seed) => forRequests(model, 3000, { seed, replications: 3, seriesStep: 50 });
    expect(report(7)).toEqual(report(7));
    expect(report(7).responseTime).not.toBe(report(8).responseTime);
  });

  it.each([1, 7, 120])("counts exactly the requests asked for in %i replications", (replications) => {
    const shares = [];
    const report = forRequests(queueAt(0.3), 60_001, { replications, onProgress: (share) => shares.push(share) });
    expect(report.requests).toBe(60_001);
    expectNear(report.responseTime, 1 / 0.7, 0.03);
    expect(shares).toEqual(shares.toSorted((a, b) => a - b));
    expect(shares.at(-1)).toBe(1);
  });

  it("leaves the warm-up out", () => {
    const { net } = queueAt(0.5);
    const backlog = { net: { ...net, places: [{ ...net.places[0], tokens: { request: 2000 } }] } };
    expectNear(forRequests(backlog, 1e5).responseTime, 2, 0.05);
    expect(forRequests(backlog, 1e5, { warmUp: 0 }).responseTime).toBeGreaterThan(20);
  });

  it.each([
    [{ requests: 1000 }, 1],
    [{ seconds: 500 }, 5],
  ])("of %o in %i replications goes on to a precision", (length, replications) => {
    const { responseTime, confidence, requests } = forRequests(queueAt(0.5), 0, {
      length,
      replications,
      precision: 0.02,
    });
    for (const end of confidence.responseTime) expectNear(end, responseTime, 0.02);
    expectNear(responseTime, 2, 0.03);
    expect(requests).toBeLessThan(2e6);
  });

  it("gives up a precision when its trace has ended, or the net is overloaded", () => {
    const trace = spr(fleet({ instances: 2, rate: { times: [0, 100], values: [3, 0] } }));
    expect(forSeconds(trace, 110, { precision: 0.001 })).toEqual(forSeconds(trace, 110));
    expect(forRequests(queueAt(2), 5000, { precision: 0.001 }).requests).toBe(5000);
  });

  it("follows a trace's rates, as its time series shows", () => {
    const rate = { times: [100, 200, 300, 400], values: [200, 0, 50, 0] };
    const { series } = forSeconds(spr(fleet({ instances: 1, serviceRate: 1000, rate })), 500, { seriesStep: 100 });
    expect(series.times).toEqual([100, 200, 300, 400, 500]);
    const seen = series.places.Arriving.map(({ throughput }) => throughput);
    for (const [stretch, exact] of [0, 200, 0, 50, 0].entries())
      expect(Math.abs(seen[stretch] - exact)).toBeLessThan(0.05 * exact + 0.05);
  });

  it("counts the late requests", () => {
    const simulation = start(queueAt(0.5).net);
    simulation.advance(Infinity, 3e5);
    expectNear(countAbove(simulation.histogram(), 2) / 3e5, Math.exp(-1));
  });
});

describe("stability", () => {
  it.each([
    { load: 3, requests: 500, replications: 1 },
    { load: 1.1, requests: 20_000, replications: 1 },
    { load: 1.02, requests: 400_000, replications: 1 },
    { load: 1.5, requests: 20_000, replications: 20 },
  ])(
    "is denied to a queue at load $load after $requests requests in $replications runs",
    ({ load, requests, replications }) => {
      for (const seed of upTo(3))
        expect(forRequests(queueAt(load), requests, { seed, replications })).toMatchObject({
          stable: false,
          growing: ["Q"],
        });
    },
  );

  it.each([
    { load: 0.97, requests: 20_000, replications: 1 },
    { load: 0.9, requests: 1000, replications: 1 },
    { load: 0.95, requests: 20_000, replications: 100 },
  ])(
    "is granted to a queue at load $load after $requests requests in $replications runs",
    ({ load, requests, replications }) => {
      for (const seed of upTo(30))
        expect(forRequests(queueAt(load), requests, { seed, replications }).growing).toEqual([]);
    },
  );

  it("is denied to a net that mints resources, or leaves served tokens where they are", () => {
    const places = [stock("Mint", 5), { name: "Done", queue: { discipline: "is", service: fixed(1) } }];
    const transitions = [sourceOf("Done", exponential(1), { outputs: [at("Done"), resource("Mint")] })];
    expect(forSeconds({ net: { places, transitions } }, 500).growing).toEqual(["Mint", "Done"]);
  });

  it("is denied to a strategy at exactly its capacity, however short the run", () => {
    expect(forRequests(spr(fleet({ instances: 2, rate: 6 })), 50).stable).toBe(false);
  });

  it.each([
    ["rises", (step) => 20 * step],
    ["falls", (step) => 420 - 20 * step],
  ])("is granted to a fleet with room while its load %s", (_, rateAt) => {
    const rate = { times: upTo(20).map((step) => 10 * (step - 1)), values: upTo(20).map(rateAt) };
    const places = [
      stock("Free", 2000),
      { name: "In" },
      { name: "FI", queue: { discipline: "is", service: exponential(2) } },
    ];
    const transitions = [
      sourceOf("In", exponential(1), { speed: rate }),
      { name: "Join", inputs: [at("In"), resource("Free")], outputs: [at("FI")] },
      { name: "Release", inputs: [at("FI")], outputs: [resource("Free")] },
    ];
    expect(forSeconds({ net: { places, transitions } }, 200).growing).toEqual([]);
  });
});
