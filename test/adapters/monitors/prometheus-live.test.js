import { afterAll, beforeEach, expect, test } from "vitest";
import { createMonitor } from "../../../src/adapters/monitors/create-monitor.ts";
import { startPrometheus } from "../../../src/adapters/monitors/prometheus/server.ts";
import { sendText, serve } from "../../../src/util/http-server.ts";
import { scratch, scratchFile } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import {
  gatewayPage,
  MIXED,
  MIXED_WITHOUT_STATUS,
  mixedCalls,
  near,
  never,
  prometheusMonitor,
  routedCalls,
  routerPage,
  TRAFFIC,
  target,
  trafficPage,
  UNKNOWN,
} from "./support.js";

const WINDOW = 1.5;
const AWKWARD = ['a"} or vector(1) #', "back\\slash", "a.b", "x|y+(", "zwölf\n$window"];

const HELD = { running: 4, queued: 5 };
const ROUTED = {
  ...{ rate: 20, throughput: 20, meanLatency: 9.3 / 18, serviceTime: null, inFlight: 9 },
  ...{ refusedShare: 0.1, failedShare: 0.05, servedLatency: 9.1 / 17, histogram: null },
};
const unstated = (name, latency) => target(name, undefined, { latency });

function page(seconds) {
  return [
    trafficPage(seconds),
    gatewayPage("echo.fn", mixedCalls(seconds), { running: 3 }),
    gatewayPage("old", mixedCalls(seconds), { running: 3, codeOnHistogram: false }),
    gatewayPage("idle.fn", []),
    ...[1.5, 1, null].map((objective) => routerPage(`at-${objective}`, routedCalls(seconds), { ...HELD, objective })),
    gatewayPage("at-1.5", mixedCalls(seconds), { running: 3 }),
    routerPage("unused", [], { objective: 1 }),
    // A name taken as a pattern would catch these too.
    ...["aXb", "x", "echoXfn", ...AWKWARD].map((name) => gatewayPage(name, mixedCalls(seconds))),
  ].join("");
}

let metrics;
let prometheus;

beforeEach(async (context) => {
  needProgram(context, "prometheus");
  metrics ??= await serve({ host: "127.0.0.1", port: 0 }, (_, response) =>
    sendText(response, 200, page(1000 + performance.now() / 1000), "text/plain; version=0.0.4"),
  );
  prometheus ??= await startPrometheus({ scrape: [new URL(`${metrics.url}/metrics`)], scrapeInterval: 0.25 });
});

afterAll(async () => {
  await prometheus?.close();
  await metrics?.close();
});

const monitor = (options) => prometheusMonitor(prometheus.url, { window: WINDOW, namespace: "fn", ...options });
const lastMinute = () => ({ from: Date.now() / 1000 - 60, to: Date.now() / 1000 });
const custom = (queries) => target("app", "traffic", { queries });

test.for([
  ["the application", target("app", "traffic"), TRAFFIC],
  ["a function", target("echo", "openfaas"), MIXED],
  ["a function on gateway 0.18.18", target("old", "openfaas"), MIXED_WITHOUT_STATUS],
  ["an idle function", target("idle", "openfaas"), { ...UNKNOWN, rate: 0, throughput: 0, inFlight: 0 }],
  [
    "an objective between buckets",
    target("app", "traffic", { latency: 3 }),
    { lateShare: 0.1, histogram: TRAFFIC.histogram },
  ],
  [
    "a function that is not there",
    target("gone", "openfaas"),
    { ...UNKNOWN, notices: [expect.stringContaining('function_name "gone" or "gone.fn"')] },
  ],
  ["a function that only the gateway has, with no preset", unstated("echo", 1), MIXED],
  ["a function that the router has too", unstated("at-1.5", 1.5), { ...ROUTED, lateShare: 0.2 }],
  ["the same under the gateway's preset", target("at-1.5", "openfaas"), MIXED],
  [
    "a function whose calls wait in the router alone",
    { ...unstated("at-1.5", 1.5), routing: "shared-queue" },
    { ...ROUTED, serviceTime: 0.2 },
  ],
  [
    "a router that has no objective",
    unstated("at-null", 1),
    {
      ...ROUTED,
      lateShare: 0.4,
      histogram: expect.arrayContaining([
        [1, 0.70588],
        [2, 1],
      ]),
    },
  ],
  [
    "a router that has another objective",
    unstated("at-1", 1.5),
    {
      lateShare: 5.5 / 20,
      histogram: expect.any(Array),
    },
  ],
  [
    "a routed function that was never called",
    unstated("unused", 1),
    { ...UNKNOWN, rate: 0, throughput: 0, inFlight: 0 },
  ],
  [
    "a function that neither has",
    unstated("gone", 1),
    { ...UNKNOWN, notices: [expect.stringMatching(/gateway_service_count or fuzzyscale_router_arrivals_total/)] },
  ],
])("both monitors find the true figures of %s", async ([, subject, truth]) => {
  const context = { window: WINDOW, interval: 0.25, namespace: "fn", stateDirectory: scratch() };
  for (const each of [monitor(), createMonitor({ type: "scrape", url: metrics.url }, context)]) {
    await expect.poll(() => each.read(subject, never)).toMatchObject(near({ notices: [], ...truth }, 0.02));
  }
});

test.for(AWKWARD)("the name %j stays text", async (name) => {
  for (const namespace of [undefined, "fn"]) {
    const each = monitor({ namespace });
    await expect.poll(() => each.read(target(name, "openfaas"), never)).toMatchObject(near({ rate: 10 }, 0.02));
  }
});

test("custom queries replace the preset's values one by one", async () => {
  const each = monitor();
  const subject = custom({ rate: "2 * rate(messages_total[$window])", inFlight: "1 + 1", meanLatency: "0 / 0" });
  const wanted = { ...TRAFFIC, rate: 24, inFlight: 2, meanLatency: null, servedLatency: null, notices: [] };
  await expect.poll(() => each.read(subject, never)).toMatchObject(near(wanted, 0.02));
});

test("the preset's details give way with the figure that they explain, and a query may give them", async () => {
  const subject = custom({ lateShare: "0.5", refusedShare: "0.25", servedLatency: "2" });
  const wanted = { lateShare: 0.5, refusedShare: 0.25, failedShare: null, servedLatency: 2, histogram: null };
  await expect.poll(() => monitor().read(subject, never)).toMatchObject(near({ ...TRAFFIC, ...wanted }, 0.02));
});

test("a value that cannot be right is unknown, with a notice", async () => {
  const reading = await monitor().read(custom({ rate: "-1", lateShare: "20" }), never);
  const notices = [expect.stringContaining("rate gives a negative"), expect.stringContaining("not a percentage")];
  expect(reading).toMatchObject({ rate: null, lateShare: null, notices });
});

test.for([
  ["gateway_service_count", /metrics.queries.rate gives several series.*sum\(\)/],
  ["rate(", /could not run the query metrics.queries.rate: .*parse error/],
  ["messages_total[1m]", /gives a matrix/],
  ['"text"', /gives a string/],
])("the query %s is refused, in reading, in calibrating and for a history", async ([rate, message]) => {
  await expect(monitor().read(custom({ rate }), never)).rejects.toThrow(message);
  await expect(monitor().calibrate(custom({ rate }), 60, never)).rejects.toThrow(message);
  await expect(monitor().history(custom({ rate }), lastMinute(), never)).rejects.toThrow(message);
});

test.for([
  ["a custom rate", custom({ rate: "2 * rate(messages_total[$window]) # doubled" }), 24],
  ["a scalar that is NaN before there was data", custom({ rate: "scalar(rate(messages_total[$window]))" }), 12],
  ["a function's calls", target("echo", "openfaas"), 10],
  ["a routed function's calls", unstated("at-1.5", 1.5), 20],
  ["an idle function's silence", target("idle", "openfaas"), 0],
])("%s calibrates, and has a history", async ([, subject, median]) => {
  const each = monitor();
  const wanted = near({ median, step: WINDOW, stddev: expect.toSatisfy(Number.isFinite) }, 0.02);
  await expect.poll(() => each.calibrate(subject, 600, never)).toMatchObject(wanted);
  const latest = async () => ({ rate: (await each.history(subject, lastMinute(), never))?.rates.at(-1) });
  await expect.poll(latest).toEqual(near({ rate: median }, 0.02));
});

test("a window shorter than the scrape interval is explained", async () => {
  const each = monitor({ window: 0.02 });
  const message = /fewer than two samples.*scrape_interval to 5ms or less, or lengthen window/;
  for (const subject of [target("app", "traffic"), target("idle", "openfaas")]) {
    expect(await each.read(subject, never)).toMatchObject({ rate: null, notices: [expect.stringMatching(message)] });
    await expect(each.calibrate(subject, 60, never)).rejects.toThrow(message);
    await expect(each.history(subject, lastMinute(), never)).rejects.toThrow(message);
  }
});

test("a metrics page is not taken for a server", async () => {
  const reading = prometheusMonitor(metrics.url).read(target("app", "traffic"), never);
  await expect(reading).rejects.toThrow(/does not answer like Prometheus.*monitor.type scrape/);
});

test("a server that cannot start says why", async () => {
  const start = startPrometheus({ scrape: [], scrapeInterval: 1, dataDirectory: scratchFile("data", "") });
  await expect(start).rejects.toThrow(/did not start: .*(director|query log)/s);
});
