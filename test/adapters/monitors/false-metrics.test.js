// Pages that cannot be true, through both monitors. Each goes wrong at second 100, and some are mended at 150.
import { describe, expect, test } from "vitest";
import { configSchema } from "../../../src/config/config.ts";
import { createKnowledge } from "../../../src/core/knowledge.ts";
import { step } from "../../../src/core/step.ts";
import { seededRandom } from "../../../src/util/random.ts";
import { examine, found, scrapeMonitor } from "../../setup/doctor/support.js";
import { sharedPrometheusHolding } from "../../support/prometheus.js";
import { server } from "../../support/servers.js";
import { DAY, gatewayPage, near, never, prometheusInThePast, scrapes, scraping, stamped, target } from "./support.js";

const [BROKEN, MENDED, END] = [100, 150, 240];
const STARTED = "gateway_function_invocation_started";

const calls = (name, count, running = 2) => gatewayPage(name, [{ count, code: 200, seconds: 0.05 }], { running });
/** 40 calls a second on a gateway that has run for a while, with `damage` done to its page. */
const damaged = (damage) => (name, second) => {
  const page = calls(name, 100_000 + 40 * second);
  return second >= BROKEN && second < MENDED ? damage(page) : page;
};
const without = (pattern) => damaged((page) => page.replace(new RegExp(`^(${pattern}).*\n`, "gm"), ""));
const startedAs = (value) => damaged((page) => page.replace(new RegExp(`^(${STARTED}\\S+) .*`, "m"), `$1 ${value}`));
/** Two gateways with 10 calls a second each. */
const twoGateways = (apart, isSecond) => (name, second) =>
  calls(name, 3000 + 10 * second + (isSecond(second) ? apart : 0));
const inTurn = (second) => second >= BROKEN && second % 10 === 0;
const random = seededRandom(3);
const BY_CHANCE = new Set(scrapes(BROKEN, END).filter(() => random() < 0.5));

const LOSSES = {
  "arrivals-missing": [without(STARTED), /calls end, but gateway_function_invocation_started is missing/],
  "arrivals-nan": [startedAs("NaN"), /is missing or no number/],
  "arrivals-negative": [startedAs(-1), /is missing or no number/],
  "arrivals-stuck": [startedAs(100_002 + 40 * (BROKEN - 5)), /more calls end than/],
  "completions-missing": [without("gateway_function_invocation_total"), /counts more calls than/],
  "ends-missing": [without("gateway_function_invocation_total|gateway_functions_seconds"), /_total has fallen/],
};
const PAGES = {
  ...Object.fromEntries(Object.entries(LOSSES).map(([name, [page]]) => [name, page])),
  "buckets-missing": without("gateway_functions_seconds_bucket"),
  "in-turn": twoGateways(50_000, inTurn),
  "by-chance": twoGateways(50_000, (second) => BY_CHANCE.has(second)),
  crowd: (name, second) => calls(name, 10 * second + 590 * Math.max(0, second - BROKEN), second > BROKEN ? 300 : 1),
  "quick-crowd": (name, second) => calls(name, 10 * second + 590 * Math.max(0, second - BROKEN)),
  batches: (name, second) => calls(name, 1 + 2000 * Math.floor(second / 50), 0),
  namespaced: (name, second) => calls(name, 50 * second) + calls(`${name}.staging`, second),
  "never-called": (name, second) => calls(name, 50 * second) + gatewayPage(`${name}.staging`, []),
  plain: (name, second) => calls(name, 50 * second),
  aliased: (name, second) => calls(name, 50 * second) + calls(`${name}.openfaas-fn`, second).replace(/^.*\n/, ""),
};

const START = Math.floor(Date.now() / 1000 / 60) * 60 - DAY;
const prometheus = sharedPrometheusHolding(() =>
  scrapes(5, END).map((second) =>
    stamped(
      Object.entries(PAGES)
        .map(([name, page]) => page(name, second))
        .join(""),
      START + second,
    ),
  ),
);

/** Each gives a monitor, and what reads the target at a second. */
const MONITORS = {
  async scrape(subject, options) {
    const { next, monitor } = await scraping(subject, options);
    return { monitor, read: (second) => next(PAGES[subject.name](subject.name, second)) };
  },
  async prometheus(subject, options) {
    const { readAt, monitor } = await prometheusInThePast(prometheus.url, options);
    return { monitor, read: (second) => readAt(START + second + 1, subject) };
  },
};

describe.for(Object.keys(MONITORS))("%s", (type) => {
  async function watch(name, { to = 175, ...options } = {}) {
    const subject = target(name, "openfaas");
    const { monitor, read } = await MONITORS[type](subject, options);
    const readings = new Map();
    for (const second of scrapes(70, to)) readings.set(second, await read(second));
    readings.delete(70);
    const ratesFrom = (from) => [...new Set(scrapes(from, to).map((second) => readings.get(second).rate))];
    return { readings, ratesFrom, calibration: () => monitor.calibrate(subject, 600, never) };
  }

  test.for(Object.keys(LOSSES))(
    "%s: the load is unknown, a fault names the target, and the return is no burst",
    async (name) => {
      const { readings, ratesFrom } = await watch(name);
      expect(new Set(ratesFrom(75))).toEqual(new Set([40, null]));
      for (const second of scrapes(BROKEN + 5, MENDED - 5)) {
        const notices = [expect.stringMatching(new RegExp(`^the metrics of ${name} .*${LOSSES[name][1].source}`))];
        expect(readings.get(second)).toMatchObject({ rate: null, inFlight: null, lateShare: null, notices });
      }
      expect(readings.get(MENDED + 5)).toMatchObject({
        rate: 40,
        throughput: 40,
        inFlight: 2,
        lateShare: 0,
        notices: [],
      });
    },
  );

  test("without its arrivals, a function keeps its replicas and its history gains no false load", async () => {
    const { readings, calibration } = await watch("arrivals-missing");
    const app = { name: "app", policy: "fuzzy", slo: { latency: 1 }, replicas: { max: 12 } };
    const [config, knowledge] = [configSchema("/").parse({ targets: [app] }), createKnowledge()];
    let replicas = 6;
    const counts = new Map();
    for (const [time, reading] of readings) {
      const targets = new Map([["app", { ...reading, replicas, ready: replicas }]]);
      replicas = step(config, knowledge, { time, targets }).decision.targets.get("app").replicas;
      counts.set(time, replicas);
    }
    expect(counts.get(MENDED)).toBe(counts.get(BROKEN));
    const { median, max } = await calibration();
    expect({ median, max }).toEqual(near({ median: 40, max: 40 }));
  });

  test("without its buckets, only the late share is unknown", async () => {
    const { readings } = await watch("buckets-missing");
    expect(new Set([...readings.values()].map(({ lateShare }) => lateShare))).toEqual(new Set([0, null]));
    expect(readings.get(120)).toMatchObject({
      rate: 40,
      lateShare: null,
      notices: [expect.stringContaining("_bucket")],
    });
  });

  test("two gateways that answer in turn at one address give no load, and none is stored", async () => {
    const { readings, ratesFrom, calibration } = await watch("in-turn", { to: END });
    expect(ratesFrom(BROKEN)).toEqual([null]);
    expect(readings.get(END).notices).toEqual([expect.stringMatching(/of in-turn .*several processes/)]);
    expect((await calibration()).max).toBeLessThan(11);
  });

  test("arrivals that stand still and then catch up leave no false load in the history", async () => {
    const { median, max } = await (await watch("arrivals-stuck")).calibration();
    expect({ median, max }).toEqual(near({ median: 40, max: 40 }));
  });

  test("a real batch stays in the history", async () => {
    expect((await (await watch("batches", { to: END })).calibration()).max).toBeGreaterThan(90);
  });

  test("two that answer by chance never give more than one of them has", async () => {
    const { readings, ratesFrom } = await watch("by-chance", { to: END });
    expect(new Set(ratesFrom(75))).toEqual(new Set([10, null]));
    expect(scrapes(MENDED, END).filter((second) => readings.get(second).rate !== null)).toEqual([]);
  });

  test("a real crowd counts at once if calls pile up, and otherwise from the next scrape", async () => {
    const [piling, quick] = [await watch("crowd", { to: 125 }), await watch("quick-crowd", { to: 125 })];
    expect(piling.readings.get(105).rate).toBeGreaterThan(150);
    expect(quick.readings.get(105)).toMatchObject({ rate: null, notices: [] });
    expect(quick.readings.get(110).rate).toBeGreaterThan(200);
    expect(quick.readings.get(125).rate).toBe(600);
  });

  test("batches that begin and end between two scrapes count from the second", async () => {
    expect((await watch("batches")).readings.get(150).rate).toBe(100);
  });

  test.for([
    ["namespaced", "staging", 1],
    ["never-called", "staging", 0],
    ["plain", "staging", 50],
    ["aliased", "openfaas-fn", 51],
  ])("%s in the namespace %s has %d calls a second", async ([name, namespace, rate]) => {
    const { ratesFrom, calibration } = await watch(name, { namespace, to: 125 });
    expect(ratesFrom(75)).toEqual([rate]);
    expect((await calibration()).median).toBeCloseTo(rate);
  });
});

test("two gateways with equal counters are told apart by when they started", async () => {
  const { next } = await scraping(target("app", "openfaas"));
  const readings = [];
  for (const second of scrapes(0, 30))
    readings.push(await next(`${calls("app", 10 * second)}process_start_time_seconds ${1.7e9 + (second % 10) / 10}\n`));
  expect(readings.map(({ rate }) => rate)).toEqual(Array(7).fill(null));
  expect(readings.at(-1).notices).toEqual([expect.stringContaining("several processes")]);
});

test("a query for the rate stands in for arrivals that are missing", async () => {
  const { readAt } = await prometheusInThePast(prometheus.url);
  const subject = target("arrivals-missing", "openfaas", { queries: { rate: "40" } });
  expect(await readAt(START + 141, subject)).toMatchObject(
    near({ rate: 40, meanLatency: 0.05, inFlight: null, notices: [] }),
  );
});

test("what the application's page missed while it could not answer does not lower the rate", async () => {
  const { next, page } = await scraping(target("app", "traffic"));
  for (const count of [0, 200, 400]) await next(`messages_total ${count}\n`);
  page.status = 503;
  await expect(next("")).rejects.toThrow("503");
  page.status = 200;
  for (const count of [450, 650]) expect((await next(`messages_total ${count}\n`)).rate).toBe(40);
});

describe("doctor", () => {
  const finding = (cause) => [found("series", `app: the metrics of app in`, cause)];

  test("finds the missing arrivals on a page", async () => {
    const monitor = await scrapeMonitor(PAGES["arrivals-missing"]("app", BROKEN));
    expect((await examine({ monitor })).findings).toEqual(finding("no series dropped"));
  });

  test("finds two gateways at one address", async () => {
    let second = BROKEN;
    const { url } = await server((_, response) => {
      second += 5;
      response.end(PAGES["in-turn"]("app", second));
    });
    expect((await examine({ monitor: { type: "scrape", url } })).findings).toEqual(finding("at its own address"));
  });

  test("finds the missing arrivals in Prometheus", async () => {
    const { url, clock } = await prometheusInThePast(prometheus.url);
    clock.now = START + 131;
    const targets = [{ name: "arrivals-missing", slo: { latency: 1 }, replicas: { max: 8 } }];
    const { of } = await examine({ monitor: { type: "prometheus", url }, targets });
    expect(of("series")).toEqual([expect.stringMatching(/^finding: arrivals-missing: .*cannot be true/)]);
  });
});
