import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { cls, spr, unlimitedSpr } from "../../src/qpn/models/on-demand.ts";
import { erlangResponseTime, expectNear, exponential, fleet, forRequests, station } from "./nets.js";

/** Each with a mean of 1, and its second moment. */
const SERVICES = [
  ["exponential", exponential(1), 2],
  ["deterministic", { type: "deterministic", mean: 1 }, 1],
  ["Erlang", { type: "erlang", mean: 1, phases: 4 }, 1.25],
  ["H2", { type: "h2", mean: 1 }, 1 / 0.4 + 1 / 1.6],
  ["lognormal", { type: "lognormal", mean: 1, cv: 0.8 }, 1.64],
  ["empirical", { type: "empirical", values: [0, 0.5, 2.5] }, 6.5 / 3],
];

describe("the simulator against exact values", () => {
  it.for([
    ["spr", 15, 15],
    ["spr", 5, 5],
    ["cls", 2, 3],
    ["cls", 4, 5],
    ["cls", 6, 10],
  ])("matches the reference row of %s with %i instances at %i a second", ([model, instances, rate]) => {
    const rows = parse(readFileSync("test/fixtures/reference/queues.csv"), { columns: true, cast: true });
    const row = rows.find(
      (r) => r.model === model && r.instances === instances && r.rate === rate && r.arrivals === "h2",
    );
    const settings = fleet({ instances, rate, tokens: row.tokens, arrivals: { type: "h2" } });
    const report = forRequests({ spr, cls }[model](settings), 4e5);
    expectNear(report.population, row.population);
    expectNear(report.responseTime, row.response_time);
    expectNear(report.power, row.power);
    expect(Math.abs(report.waiting - row.waiting)).toBeLessThan(0.01);
  });

  it.each([
    ["a place with four servers", station(8, exponential(1 / 3), { servers: 4 })],
    ["four servers that are shared", station(8, exponential(1 / 3), { servers: 4, discipline: "ps" })],
    ["four SPR branches", spr(fleet({ instances: 4, rate: 8 }))],
    ["four CLS instances of one token", cls(fleet({ instances: 4, rate: 8 }))],
  ])("gives Erlang C's response time for %s", (_, model) => {
    const report = forRequests(model, 3e5);
    expectNear(report.responseTime, erlangResponseTime(8, 3, 4));
    expectNear(report.utilisation, 2 / 3);
    expectNear(report.throughput, 8);
  });

  it.each(SERVICES)("gives the Pollaczek-Khinchine queue for %s service", (_, service, secondMoment) => {
    const report = forRequests(station(0.5, service), 4e5);
    expectNear(report.responseTime, 1 + secondMoment / 2);
    expectNear(report.waiting, secondMoment / 4, 0.04);
  });

  it.each(SERVICES)("gives processor sharing the same mean with %s service", (_, service) => {
    expectNear(forRequests(station(0.5, service, { discipline: "ps" }), 3e5).responseTime, 2);
  });

  it("makes unlimited SPR the M/M/∞ queue", () => {
    const report = forRequests(unlimitedSpr(fleet({ rate: 600 })), 2e5);
    expectNear(report.population, 200);
    expectNear(report.meanInstances, 200);
    expectNear(report.responseTime, 1 / 3);
    expect(report).toMatchObject({ waiting: 0, utilisation: null, stable: true });
  });

  it("gives the percentiles of M/M/1, whose response time is exponential", () => {
    const report = forRequests(station(1, exponential(0.5)), 1e6, { replications: 4 });
    expect(Object.keys(report.percentiles)).toEqual(["p50", "p90", "p95", "p99"]);
    for (const [name, time] of Object.entries(report.percentiles)) expectNear(time, -Math.log(1 - name.slice(1) / 100));
    expect(report.places.Q.percentiles).toEqual(report.percentiles);
  });
});
