import { describe, expect, test } from "vitest";
import { DAY, never, prometheusInThePast, scraping, target, UNKNOWN } from "../adapters/monitors/support.js";
import { sharedPrometheusHolding } from "../support/prometheus.js";
import { APP, site } from "./adapters-support.js";

const app = target("app", "traffic");
const messages = (count, stamp = "") => `messages_total ${count} ${stamp}\n`;

async function ratesOf(pages) {
  const { next } = await scraping(app);
  const rates = [];
  for (const page of pages) rates.push((await next(page)).rate);
  return rates;
}

describe("by direct scrape", () => {
  test("3. empty result read as no traffic: the replicas are held for 10 minutes, and it is said once", async () => {
    const cluster = await site({ targets: [{ ...APP, policy: "fuzzy", scaleToZero: { after: "1m" } }], replicas: 10 });
    cluster.traffic = () => "";
    for (let minute = 0; minute < 10; minute++) expect((await cluster.round(60)).app.replicas).toBe(10);
    expect(cluster.warnings).toEqual([expect.stringContaining("so the load is unknown")]);
  });

  test("4. counter reset: a restart does not dent the rate", async () => {
    expect(await ratesOf([90000, 90150, 40, 190].map((count) => messages(count)))).toEqual([null, 30, 30, 30]);
  });

  test("4. counter reset: the totals of another page, named in a reload, are no growth", async () => {
    const { next, monitor, clock } = await scraping(app);
    const other = await scraping(null);
    await next(messages(0));
    other.page.text = messages(90000);
    clock.advance(5);
    const moved = { ...app, metrics: { ...app.metrics, url: other.url } };
    expect((await monitor.read(moved, never)).rate).toBeNull();
  });

  test.for([-14 * DAY, 6 * 3600])("11. the clock jumps: by %d s, which changes no rate", async (jump) => {
    const { next, clock } = await scraping(app);
    await next(messages(0, 1000 * clock.wall()));
    clock.jump(jump);
    expect(await next(messages(50, 1000 * clock.wall()))).toMatchObject({ rate: 10, span: 5 });
  });

  test("11. the clock jumps: a page whose timestamps stand still is missing data, and never idle", async () => {
    const pages = [
      messages(0, 1000),
      ...Array(7).fill(messages(150, 6000)),
      messages(9000, 41000),
      messages(9150, 46000),
    ];
    expect(await ratesOf(pages)).toEqual([null, 30, 30, 30, 30, 30, null, null, null, 30]);
  });
});

describe("through a real Prometheus", () => {
  const START = Math.floor(Date.now() / 1000) - DAY;
  const listed = (name) => `gateway_service_count{function_name="${name}"}`;
  const started = (name) => `gateway_function_invocation_started{function_name="${name}"}`;
  const ended = (name) => `gateway_function_invocation_total{code="200",function_name="${name}"}`;
  /** Each series' value by the second, scraped every 5 s from 0 to 300. */
  const SERIES = {
    [listed("asleep")]: () => 0,
    [listed("once")]: () => 0,
    [started("once")]: (second) => (second >= 290 ? 1 : null),
    [ended("once")]: (second) => (second >= 290 ? 1 : null),
    [started("reset")]: (second) => (second < 290 ? 90000 + 30 * second : 40 + 30 * (second - 290)),
    [started("steady")]: (second) => 30 * second,
    [listed("back")]: (second) => (second >= 290 ? 1 : null),
    [started("back")]: (second) => (second >= 290 ? 90000 + 30 * second : null),
    [listed("restarted")]: (second) => (second <= 200 || second === 300 ? 1 : null),
    [listed("sparse")]: (second) => (second % 30 === 0 ? 1 : null),
    'node_up{node="a"}': () => 1,
    'node_memory_bytes{node="a"}': () => 2 ** 30,
    'node_throttle{node="a",flag="underVoltage"}': () => 1,
    'node_up{node="b"}': () => 0,
    up: () => 1,
  };
  const prometheus = sharedPrometheusHolding(() =>
    Object.entries(SERIES).flatMap(([series, valueAt]) =>
      Array.from({ length: 61 }, (_, index) => 5 * index)
        .filter((second) => valueAt(second) !== null)
        .map((second) => `${series} ${valueAt(second)} ${START + second}\n`),
    ),
  );

  const read = async (name, second = 301) =>
    (await prometheusInThePast(prometheus.url)).readAt(START + second, target(name, "openfaas"));
  async function nodesAt(second) {
    const { clock, monitor } = await prometheusInThePast(prometheus.url);
    clock.now = START + second;
    return monitor.nodes([], never);
  }

  test("3. empty result read as no traffic: no series is unknown, and a listed function that was never called is idle", async () => {
    const absent = { ...UNKNOWN, notices: [expect.stringContaining("so the load is unknown")] };
    expect(await read("absent")).toMatchObject(absent);
    expect(await read("asleep")).toMatchObject({ rate: 0, throughput: 0, inFlight: 0, notices: [] });
  });

  test("3. empty result read as no traffic: a function's very first call is load", async () => {
    for (const second of [291, 301])
      expect(await read("once", second)).toMatchObject({ rate: 1 / 20, throughput: 1 / 20 });
  });

  test("4. counter reset: after an outage, a running total is not taken for first calls", async () => {
    expect((await read("back")).rate).toBeCloseTo(30);
  });

  test("a restart of Prometheus is told from scrapes that lie too far apart", async () => {
    expect((await read("restarted")).notices).toMatchObject([expect.stringContaining("after a restart")]);
    expect((await read("sparse", 299)).notices).toMatchObject([expect.stringContaining("scrape_interval")]);
  });

  test("4. counter reset: the dent in rate() is not passed on", async () => {
    expect((await read("steady")).rate).toBeCloseTo(30);
    for (const second of [291, 296, 301]) expect((await read("reset", second)).rate).toBeCloseTo(30);
  });

  test("11. the clock jumps: set back, the server's replay of its past is missing data", async () => {
    const replay = { ...UNKNOWN, notices: [expect.stringContaining("from its own future")] };
    expect(await read("steady", 100)).toMatchObject(replay);
    expect(await nodesAt(100)).toEqual([]);
  });

  test.for([330, 6 * 3600])(
    "11. the clock jumps: set forward to %d s, stale samples are missing data",
    async (second) => {
      for (const name of ["steady", "asleep"]) expect((await read(name, second)).rate).toBeNull();
      expect(await nodesAt(second)).toEqual([]);
    },
  );

  test("13. under-voltage slows a node silently: one query has every node's report", async () => {
    expect((await nodesAt(301)).sort((x, y) => x.name.localeCompare(y.name))).toMatchObject([
      { name: "a", up: true, totalMemory: 2 ** 30, cores: null, throttle: { underVoltage: true, throttled: null } },
      { name: "b", up: false, throttle: null },
    ]);
  });
});
