import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createScrapeMonitor } from "../../../src/adapters/monitors/scrape/scrape-monitor.ts";
import { sendText } from "../../../src/util/http-server.ts";
import { scratchFile } from "../../support/files.js";
import { server } from "../../support/servers.js";
import {
  DAY,
  gatewayPage,
  MIXED,
  MIXED_WITHOUT_STATUS,
  mixedCalls,
  near,
  never,
  recorded,
  scraping,
  TRAFFIC,
  target,
  trafficPage,
  UNKNOWN,
} from "./support.js";

const app = target("app", "traffic");
const echo = target("echo", "openfaas");
const messages = (count) => `messages_total ${count}\n`;

async function readings(next, counts) {
  const all = [];
  for (const count of counts) all.push(await next(messages(count)));
  return all;
}

describe("the presets", () => {
  test("the first read has no rate, and the second has all of the application's figures", async () => {
    const { next } = await scraping(app);
    expect(await next(trafficPage(1000))).toEqual({ ...UNKNOWN, inFlight: 7, span: 0, notices: [] });
    const { counters, ...reading } = await next(trafficPage(1005));
    expect(counters).toMatchObject({ ended: 10_050, refused: 0, failed: 0, slow: 2010 });
    expect(reading).toEqual(near({ ...TRAFFIC, span: 5, notices: [] }));
  });

  test.for([
    ["once where the histogram has a status", true, MIXED],
    ["twice where it has none", false, MIXED_WITHOUT_STATUS],
  ])("a slow failure counts as late %s", async ([, codeOnHistogram, truth]) => {
    const { next } = await scraping(echo);
    await next(gatewayPage("echo", mixedCalls(100), { running: 3, codeOnHistogram }));
    const reading = await next(gatewayPage("echo", mixedCalls(105), { running: 3, codeOnHistogram }));
    expect(reading).toMatchObject(near(truth));
  });

  test.for([true, false])(
    "quick refusals do not make a function look fast (status on the histogram: %s)",
    async (codeOnHistogram) => {
      const calls = (seconds) => [
        { count: 2 * seconds, code: 200, seconds: 0.8 },
        { count: 5 * seconds, code: 429, seconds: 0 },
        { count: 3 * seconds, code: 503, seconds: 0 },
      ];
      const { next } = await scraping(echo);
      await next(gatewayPage("echo", calls(100), { codeOnHistogram }));
      const reading = await next(gatewayPage("echo", calls(105), { codeOnHistogram }));
      expect(reading).toMatchObject(near({ meanLatency: 0.16, servedLatency: 0.8, refusedShare: 0.8, failedShare: 0 }));
      expect(reading.histogram.slice(6, 8)).toEqual([
        [0.5, 0],
        [1, 1],
      ]);
    },
  );

  test.for([true, false])(
    "with no success there is no served latency (status on the histogram: %s)",
    async (codeOnHistogram) => {
      const { next } = await scraping(echo);
      const page = (count) => gatewayPage("echo", [{ count, code: 500, seconds: 0.002 }], { codeOnHistogram });
      await next(page(100));
      expect(await next(page(150))).toMatchObject({
        lateShare: 1,
        refusedShare: 0,
        failedShare: 1,
        servedLatency: null,
        histogram: null,
      });
    },
  );

  test("a dropped status is refused, and not a slow success as well when its vehicle gives up", async () => {
    const page = (seconds) =>
      Object.entries({
        messages_total: 40,
        messages_dropped_total: 30,
        function_invocation_seconds_count: 10,
        'message_roundtrip_seconds_bucket{le="1"}': 10,
        'message_roundtrip_seconds_bucket{le="10"}': 10,
        'message_roundtrip_seconds_bucket{le="+Inf"}': 40,
        message_roundtrip_seconds_count: 40,
        message_roundtrip_seconds_sum: 10 * 0.5 + 30 * 10.001,
      })
        .map(([series, rate]) => `${series} ${rate * seconds}\n`)
        .join("");
    const { next } = await scraping(app);
    await next(page(100));
    const truth = { throughput: 40, lateShare: 0.75, refusedShare: 0.75, servedLatency: 0.5 };
    expect(await next(page(105))).toMatchObject(
      near(
        {
          ...truth,
          histogram: [
            [1, 1],
            [10, 1],
          ],
        },
        0.01,
      ),
    );
  });

  // Of six calls, three failed; one of those also took 2 s.
  test.for([
    ["0.18.18", 4 / 6],
    ["0.25.4", 3 / 6],
    ["0.27.14", 3 / 6],
  ])("the recorded page of gateway %s is understood", async ([version, lateShare]) => {
    const { lines } = recorded(`gateway-${version}`).metrics;
    const { next } = await scraping(echo);
    await next(gatewayPage("echo", []));
    const reading = await next(lines.join("\n"));
    expect(reading).toMatchObject(near({ rate: 6 / 5, throughput: 6 / 5, lateShare, inFlight: 0, notices: [] }));
    expect(reading.meanLatency).toBeCloseTo(0.336, 2);
  });

  test("a listed function that was never called is idle, and a first call that still runs is load", async () => {
    const { next } = await scraping(echo);
    await next(gatewayPage("echo", []));
    const idle = { ...UNKNOWN, rate: 0, throughput: 0, inFlight: 0, notices: [] };
    expect(await next(gatewayPage("echo", []))).toMatchObject(idle);
    expect(await next(gatewayPage("echo", [], { running: 1 }))).toMatchObject({ ...idle, rate: 0.1, inFlight: 1 });
  });

  test("a function that the gateway does not list is unknown, and the notice names the series", async () => {
    const { next } = await scraping(echo);
    await next(gatewayPage("echo.other", mixedCalls(1)));
    const reading = await next(gatewayPage("echo.other", mixedCalls(6)));
    expect(reading).toMatchObject(UNKNOWN);
    expect(reading.notices).toEqual([
      expect.stringMatching(/no gateway_function_invocation_started.*"echo".*namespace/),
    ]);
  });

  test("a function is found under its own namespace only", async () => {
    const { next } = await scraping(echo, { namespace: "fn" });
    const page = (seconds) => ["echo.fn", "echo.dev"].map((name) => gatewayPage(name, mixedCalls(seconds))).join("");
    await next(page(1));
    expect((await next(page(6))).rate).toBe(10);
  });

  test("more completions than starts leave nothing in flight", async () => {
    const { next } = await scraping(echo);
    expect((await next(gatewayPage("echo", mixedCalls(1), { running: -2 }))).inFlight).toBe(0);
  });

  test.for([
    [3, 0.1],
    [0.25, 0.6],
    [9, 0],
  ])(
    "an objective of %d s, which is no bucket's bound, is interpolated and comes with the histogram",
    async ([latency, lateShare]) => {
      const { next } = await scraping(target("app", "traffic", { latency }));
      await next(trafficPage(0));
      expect(await next(trafficPage(5))).toMatchObject(near({ lateShare, histogram: TRAFFIC.histogram, notices: [] }));
    },
  );
});

describe("the window", () => {
  test("it grows to its length and then forgets", async () => {
    const all = await readings((await scraping(app)).next, [0, 400, 400, 400, 400, 400]);
    expect(all.map(({ span }) => span)).toEqual([0, 5, 10, 15, 20, 20]);
    expect(all.map(({ rate }) => rate)).toEqual([null, 80, 40, 400 / 15, 20, 0]);
  });

  test("it may be fractional, or shorter than the interval", async () => {
    const fractional = await readings((await scraping(app, { window: 1.5, interval: 0.25 })).next, [
      ...Array(9).keys(),
    ]);
    expect(fractional.at(-1)).toMatchObject({ rate: 4, span: 1.5 });
    const short = await readings((await scraping(app, { window: 1, interval: 5 })).next, [0, 5, 55]);
    expect(short.at(-1)).toMatchObject({ rate: 10, span: 5 });
  });

  test("a gateway's restart, which takes its series away, does not dent the rate", async () => {
    const { next } = await scraping(echo);
    await next(gatewayPage("echo", mixedCalls(100)));
    await next(gatewayPage("echo", mixedCalls(105)));
    for (const calls of [[], mixedCalls(5), mixedCalls(10)]) {
      expect((await next(gatewayPage("echo", calls))).rate).toBe(10);
    }
  });

  test("a status seen for the first time counts in full", async () => {
    const { next } = await scraping(echo);
    const good = { count: 100, code: 200, seconds: 0.1 };
    await next(gatewayPage("echo", [good]));
    const reading = await next(gatewayPage("echo", [good, { count: 50, code: 503, seconds: 0.1 }]));
    expect(reading).toMatchObject({ throughput: 10, lateShare: 1 });
  });

  test("one missed scrape is bridged, but a long outage is not taken for the load now", async () => {
    const { next } = await scraping(app);
    await next(messages(0));
    expect(await next(messages(100), 10)).toMatchObject({ rate: 10, span: 10 });
    expect(await next(messages(200), 3600)).toMatchObject({ rate: null, span: 0 });
    expect(await next(messages(500))).toMatchObject({ rate: 60, span: 5 });
  });

  test("an empty page is unknown load, and the counter's return is no burst", async () => {
    const { next } = await scraping(app);
    await readings(next, [90000, 90150]);
    expect(await next("")).toMatchObject({ rate: null, notices: [expect.stringContaining("no messages_total")] });
    expect((await readings(next, [90450, 90600])).map(({ rate }) => rate)).toEqual([null, 30]);
  });
});

describe("the page", () => {
  test("targets that share it cause one fetch a round", async () => {
    const { monitor, page, clock } = await scraping(echo);
    const names = ["a", "b", "c"];
    const round = (seconds) => {
      page.text = names.map((name, index) => gatewayPage(name, mixedCalls(seconds * (index + 1)))).join("");
      clock.advance(5);
      return Promise.all(names.map((name) => monitor.read(target(name, "openfaas"), never)));
    };
    await round(5);
    expect((await round(10)).map(({ rate }) => rate)).toEqual([10, 20, 30]);
    expect(page.requests).toHaveLength(2);
  });

  test("a target that comes in the middle of a round is not taken for absent", async () => {
    const { monitor, page } = await scraping(echo);
    page.text = gatewayPage("a", []) + gatewayPage("b", [], { running: 2 });
    await monitor.read(target("a", "openfaas"), never);
    expect(await monitor.read(target("b", "openfaas"), never)).toMatchObject({ inFlight: 2, notices: [] });
  });

  test.for([
    ["stops coming", (response) => response.write("messages_total 1\n"), /no answer in time/],
    [
      "breaks off",
      (response) => response.write("messages_total 1\n", () => response.destroy()),
      /connection was dropped/,
    ],
    ["is too large", (response) => response.end(`# ${"x".repeat(17 * 2 ** 20)}`), /larger than 16 MiB/],
    [
      "has too many series of one target",
      (response) => response.end(Array.from({ length: 2001 }, (_, n) => `messages_total{n="${n}"} 1\n`).join("")),
      /more than 2000 series/,
    ],
  ])("one that %s gives no reading", async ([name, answer, message]) => {
    const { url } = await server((_, response) => answer(response));
    const monitor = createScrapeMonitor({ url }, (await scraping(app)).context);
    await expect(monitor.read(app, name === "stops coming" ? AbortSignal.timeout(200) : never)).rejects.toThrow(
      message,
    );
  });

  test("the monitor's token goes to its own host and to no other", async () => {
    const login = { token: { file: scratchFile("token", "sesame") } };
    const { monitor, page, url } = await scraping(app, { login });
    const elsewhere = [];
    const other = await server((request, response) => {
      elsewhere.push(request.headers.authorization);
      sendText(response, 200, messages(1));
    });
    await monitor.read(target("near", "traffic", { url: `${url}/appmetrics` }), never);
    await monitor.read(target("far", "traffic", { url: other.url }), never);
    expect(page.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer sesame"]);
    expect(elsewhere).toEqual([undefined]);
  });

  test.for([
    [401, /refused the login \(HTTP 401\); set monitor.user/],
    [404, /answered HTTP 404; check the URL/],
    [502, /answered HTTP 502; check that the service behind it runs/],
  ])("HTTP %d is explained, and the next round tries again", async ([status, message]) => {
    const { next, page } = await scraping(app);
    page.status = status;
    await expect(next("")).rejects.toThrow(message);
    page.status = 200;
    expect((await next(trafficPage(1))).inFlight).toBe(7);
  });
});

test("what one monitor saved on closing calibrates the next, whatever the target's name", async () => {
  const odd = target("..", "traffic");
  const { next, monitor, url, context, clock } = await scraping(odd);
  expect(await monitor.calibrate(odd, DAY, never)).toBeNull();
  await readings(
    next,
    Array.from({ length: 20 }, (_, index) => 50 * index),
  );
  await monitor.close();
  expect(readdirSync(join(context.stateDirectory, "history"))).toEqual(["%2E."]);
  const calibration = await createScrapeMonitor({ url }, context, clock).calibrate(odd, DAY, never);
  expect(calibration).toEqual({ samples: 5, step: 20, median: 10, stddev: 0, max: 10 });
});
