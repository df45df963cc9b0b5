// The router's metrics while something changes: the objective, the provider's process, or the page that has the load.
import { describe, expect, test } from "vitest";
import { sharedPrometheusHolding } from "../../support/prometheus.js";
import {
  DAY,
  gatewayPage,
  mixedCalls,
  near,
  never,
  prometheusInThePast,
  prometheusMonitor,
  routedCalls,
  routerPage,
  scrapes,
  scraping,
  stamped,
  target,
} from "./support.js";

const unstated = (name) => target(name, undefined, { latency: 1.5 });
/** Of `routedCalls` at 1.5 s. */
const [EXACT, INTERPOLATED] = [4 / 20, 5.5 / 20];
const CHANGE = 100;

/** The provider's page at a second. From `CHANGE` on, the router counts lateness at the target's objective. */
const PAGES = {
  told(second) {
    const since = Math.max(0, second - CHANGE);
    return routerPage("told", routedCalls(second), { objective: second < CHANGE ? null : 1.5, late: 4 * since });
  },
  changed(second) {
    const late = 8 * Math.min(second, CHANGE) + 4 * Math.max(0, second - CHANGE);
    return routerPage("changed", routedCalls(second), { objective: second < CHANGE ? 1 : 1.5, late });
  },
  // It restarted four seconds before that scrape, and was told again just in time for it.
  restarted(second) {
    const [age, counted] = second < CHANGE ? [second, second] : [second - CHANGE + 4, second - CHANGE];
    return routerPage("restarted", routedCalls(age), { objective: 1.5, late: 4 * counted });
  },
};
const upgraded = (second) =>
  gatewayPage("app", mixedCalls(second)) +
  (second < CHANGE ? "" : routerPage("app", routedCalls(second - CHANGE), { objective: 1.5 }));

function testTheCount(readings) {
  test.for(["told", "changed"])("once the objective is %s, the router's count is used a window later", async (name) => {
    const found = await readings(name, PAGES[name]);
    for (const second of scrapes(95, 115))
      expect(found.get(second)).toMatchObject(
        near({ lateShare: INTERPOLATED, histogram: expect.any(Array), notices: [] }),
      );
    expect(found.get(120)).toMatchObject(near({ lateShare: EXACT, histogram: null, notices: [] }));
  });

  test("what a restarted router did not count is left out", async () => {
    const found = await readings("restarted", PAGES.restarted);
    for (const second of scrapes(75, 130)) expect(found.get(second)).toMatchObject(near({ lateShare: EXACT }));
  });
}

describe("scraping", () => {
  async function readings(name, page) {
    const { next } = await scraping(unstated(name));
    const found = new Map();
    for (const second of scrapes(70, 130)) found.set(second, await next(page(second)));
    return found;
  }

  testTheCount(readings);

  test("long calls show in the router's latency, since its service time has no buckets", async () => {
    const calls = (second) => [...routedCalls(second), { count: second, outcome: "ok", seconds: 90 }];
    const found = await readings("long", (second) => routerPage("long", calls(second)));
    expect(found.get(130).slowCalls).toBeGreaterThanOrEqual(60);
  });

  test.for([
    ["async calls wait on disk", { backlog: 8, replicas: 2 }, 0.3],
    ["other calls crowd the replica too", { backlog: 8, replicas: 1 }, null],
    ["calls were held for replicas to start", { replicas: 2 }, null],
  ])("with no stated limit, the service time where %s", async ([, gauges, serviceTime]) => {
    const calls = (second) => [{ count: 6 * second, outcome: "ok", seconds: 2.3, waited: 2 }];
    const lines = Object.entries(gauges).map(
      ([name, value]) => `fuzzyscale_router_${name}{function_name="app"} ${value}\n`,
    );
    const found = await readings("app", (second) => routerPage("app", calls(second)) + lines.join(""));
    expect(found.get(130)).toMatchObject(near({ serviceTime, meanLatency: 2.3 }));
  });

  test("a page that gains the router's metrics makes no leap, and one history holds both", async () => {
    const { next, monitor } = await scraping(unstated("app"));
    const rates = new Set();
    for (const second of scrapes(5, 140)) rates.add((await next(upgraded(second))).rate);
    expect([...rates]).toEqual([null, 10, 20]);
    expect(await monitor.calibrate(unstated("app"), DAY, never)).toMatchObject({ median: 10, max: 20 });
  });
});

describe("Prometheus", () => {
  const START = Math.floor(Date.now() / 1000 / 60) * 60 - DAY;
  /** `long` has three hours behind the gateway, and then one in which only the router is scraped. */
  const long = (second) =>
    second <= 3 * 3600
      ? `gateway_function_invocation_started{function_name="long"} ${10 * second}\n`
      : `fuzzyscale_router_arrivals_total{function_name="long"} ${20 * (second - 3 * 3600)}\n`;
  const prometheus = sharedPrometheusHolding(() => [
    ...scrapes(5, 160).map((second) =>
      stamped([...Object.values(PAGES), upgraded].map((page) => page(second)).join(""), START + second),
    ),
    ...scrapes(5, 4 * 3600).map((second) => stamped(long(second), START + second)),
  ]);

  async function readings(name) {
    const { readAt } = await prometheusInThePast(prometheus.url);
    const found = new Map();
    for (const second of scrapes(75, 130)) found.set(second, await readAt(START + second + 1, unstated(name)));
    return found;
  }

  testTheCount(readings);

  test("the gateway is read until the router gives a rate", async () => {
    const found = await readings("app");
    expect([95, 100, 105, 110].map((second) => found.get(second).rate)).toEqual([10, 10, 20, 20]);
  });

  test("targets that are read together share their queries", async () => {
    const { readAt, clock } = await prometheusInThePast(prometheus.url);
    const readAll = (names) => Promise.all(names.map((name) => readAt(START + 96, unstated(name))));
    await readAll(["app"]);
    const forOne = clock.queries.splice(0).length;
    expect((await readAll(["app", ...Object.keys(PAGES)])).map(({ rate }) => rate)).toEqual([10, 20, 20, 20]);
    expect(clock.queries).toHaveLength(forOne);
  });

  test("the gateway's history and the router's are one, for the calibration and for the past load", async () => {
    const monitor = prometheusMonitor(prometheus.url);
    const { samples, step, ...statistics } = await monitor.calibrate(unstated("long"), 2 * DAY, never);
    expect({ seconds: samples * step, ...statistics }).toMatchObject(
      near({ seconds: 4 * 3600, median: 10, max: 20, stddev: 10 * Math.sqrt(3 / 16) }, 0.01),
    );
    const past = await monitor.history(unstated("long"), { from: START, to: START + 4 * 3600 }, never);
    const requests = past.rates.reduce((sum, rate) => sum + rate * past.step, 0);
    expect({ requests, steps: past.rates.length }).toEqual(near({ requests: 50 * 3600, steps: 720 }, 0.005));
  });
});
