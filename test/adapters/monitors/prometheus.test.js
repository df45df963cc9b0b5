import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { expand } from "../../../src/adapters/monitors/prometheus/client.ts";
import { sendText } from "../../../src/util/http-server.ts";
import { scratchFile } from "../../support/files.js";
import { server } from "../../support/servers.js";
import { DAY, near, never, prometheusMonitor, recorded, target, UNKNOWN } from "./support.js";

const app = target("app", "traffic");
const custom = (rate) => target("app", "traffic", { queries: { rate } });

const vector = (...points) => ({
  status: 200,
  responseBody: JSON.stringify({
    status: "success",
    data: { resultType: "vector", result: points.map(([metric, value]) => ({ metric, value: [1000, `${value}`] })) },
  }),
});
const refusal = (status, errorType, error) => ({
  status,
  responseBody: JSON.stringify({ status: "error", errorType, error }),
});

/** A server that answers each query with `reply(query)`. */
async function fake(reply, options) {
  const seen = { queries: [], running: 0, mostAtOnce: 0 };
  const { url } = await server(async (request, response) => {
    seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.running);
    const query = new URLSearchParams(await text(request)).get("query");
    seen.queries.push(query);
    await new Promise((resolve) => setTimeout(resolve, 2));
    const { status, responseBody } = reply(query);
    seen.running--;
    sendText(response, status, responseBody, "application/json");
  });
  return { seen, monitor: prometheusMonitor(url, options) };
}

/** The answer to the traffic preset's query: 10 messages a second, with `buckets` as [le, rate]. */
const presetAnswer = ({ buckets = [], latest, scrapes = { inWindow: 4, inPreviousWindow: 4, wasUp: 1 } }) =>
  vector(
    [{ part: "level", name: "messages_total" }, 500],
    [{ part: "rate", name: "messages_total" }, 10],
    [{ part: "rate", name: "message_roundtrip_seconds_count" }, 10],
    ...(latest === undefined ? [] : [[{ part: "latest", name: "messages_total" }, latest]]),
    ...buckets.map(([le, rate]) => [{ part: "rate", name: "message_roundtrip_seconds_bucket", le }, rate]),
    ...Object.entries(scrapes).map(([name, count]) => [{ part: "scrapes", name }, count]),
  );

describe("the recorded replies", () => {
  async function readThrough(name) {
    const exchange = recorded("prometheus-2.42.0").exchanges.find((each) => each.name === name);
    const { monitor } = await fake((query) => (query === "q" ? exchange : vector()));
    return monitor.read(custom("q"), never);
  }

  test.for([
    ["scalar", 2, []],
    ["empty or zero", 0, []],
    ["NaN", null, []],
    ["Inf", null, []],
    ["empty", null, [expect.stringContaining("metrics.queries.rate finds no series")]],
  ])("%s gives the rate %s", async ([name, rate, notices]) => {
    expect(await readThrough(name)).toMatchObject({ rate, notices });
  });

  test.for([
    ["syntax error", /metrics.queries.rate: .*unclosed left parenthesis.*correct the query/],
    ["execution error", /invalid regular expression.*correct the query/],
    ["timeout", /deadline exceeded.*--query.timeout/],
    ["range", /gives a matrix, not a number/],
  ])("%s is explained", async ([name, message]) => {
    await expect(readThrough(name)).rejects.toThrow(message);
  });
});

describe("reading", () => {
  test("a preset takes one request, and an empty answer is unknown load", async () => {
    const { monitor, seen } = await fake(() => vector());
    const notices = [expect.stringMatching(/Prometheus has no messages_total.*\/appmetrics is scraped/)];
    expect(await monitor.read(app, never)).toEqual({ ...UNKNOWN, span: 20, notices });
    expect(seen.queries).toHaveLength(1);
  });

  test.for([
    ["Prometheus 3 writes it", [["1.0", 7]]],
    [
      "it changes during an upgrade",
      [
        ["1", 3],
        ["1.0", 4],
      ],
    ],
  ])("a bucket's bound is the objective when %s", async ([, buckets]) => {
    const { monitor } = await fake(() => presetAnswer({ buckets: [...buckets, ["10.0", 9], ["+Inf", 10]] }));
    expect(await monitor.read(app, never)).toMatchObject(near({ lateShare: 0.3, notices: [] }));
  });

  test("a window that began during an outage does not give its own rate, which would read low", async () => {
    const { monitor } = await fake(() => presetAnswer({ scrapes: { inWindow: 2 } }));
    expect(await monitor.read(app, never)).toMatchObject({ rate: null, notices: [] });
  });

  test.for([
    ["after a long outage", { inWindow: 2 }, 30, 30],
    ["when the window begins in a short one", { inWindow: 3, inPreviousWindow: 3 }, 30, 30],
    ["with one inside the window", { inWindow: 2, inPreviousWindow: 4, wasUp: 1 }, 30, 30],
    ["unless it is the lower", { inWindow: 2 }, 4, 10],
    ["only where scrapes are missing", { inWindow: 4, inPreviousWindow: 5, wasUp: 1 }, 30, 10],
  ])("the rate between the last two scrapes stands in %s", async ([, scrapes, latest, rate]) => {
    const { monitor } = await fake(() => presetAnswer({ scrapes, latest }));
    expect(await monitor.read(app, never)).toMatchObject({ rate, notices: [] });
  });

  test.for([
    [2, "scrape_interval to 5s or less"],
    [4, "as after a restart"],
  ])("too few samples are not the load now; with up to %d in a window lately, it says: %s", async ([most, text]) => {
    const { monitor } = await fake((query) =>
      query.includes("max_over_time") ? vector([{}, most]) : presetAnswer({ scrapes: { wasUp: 1 } }),
    );
    expect(await monitor.read(app, never)).toMatchObject({ ...UNKNOWN, notices: [expect.stringContaining(text)] });
  });

  test("a server before 2.33 is sent one negative offset, and is read without from then on", async () => {
    const isNew = (query) => query.includes("offset -");
    const { monitor, seen } = await fake((query) => {
      if (isNew(query)) return refusal(400, "bad_data", "parse error: expected duration");
      return query.includes("node_up") ? vector([{ __name__: "node_up", node: "pi" }, 1]) : presetAnswer({});
    });
    for (let i = 0; i < 2; i++) expect(await monitor.read(app, never)).toMatchObject({ rate: 10, notices: [] });
    expect(await monitor.nodes([app], never)).toMatchObject([{ name: "pi", up: true }]);
    expect(seen.queries.map(isNew)).toEqual([true, false, false, false]);
  });

  test.for([
    [200, "<html></html>", /does not answer like Prometheus \(HTTP 200\)/],
    [200, "null", /does not answer like Prometheus/],
    [404, "404 page not found", /does not answer like Prometheus \(HTTP 404\); monitor.url must be/],
    [503, "Service Unavailable", /is not ready \(HTTP 503\)/],
  ])("HTTP %d with %s is explained", async ([status, responseBody, message]) => {
    const { monitor } = await fake(() => ({ status, responseBody }));
    await expect(monitor.read(app, never)).rejects.toThrow(message);
  });

  test("a refused login names the settings and not the secret", async () => {
    const login = { user: "ada", password: { file: scratchFile("password", "sesame") } };
    const { monitor } = await fake(() => ({ status: 401, responseBody: "sesame is wrong" }), login);
    const { message } = await monitor.read(app, never).catch((error) => error);
    expect(message).toMatch(/refused the login \(HTTP 401\); check monitor.user and monitor.password$/);
    expect(message).not.toContain("sesame");
  });

  test("$window is filled in, except inside strings and comments", () => {
    const untouched = `{a="\\"$window",b='$window',c=\`$window\`}`;
    expect(expand(`rate(x${untouched}[$window]) # $window`, 1.5)).toBe(`rate(x${untouched}[1500ms]) # $window`);
  });
});

describe("calibrating", () => {
  const tooMany = refusal(
    422,
    "execution",
    "query processing would load too many samples into memory in query execution",
  );

  test("the queries of all targets go one after another", async () => {
    const { monitor, seen } = await fake(() => vector([{}, 1]));
    await Promise.all([app, target("b", "openfaas")].map((each) => monitor.calibrate(each, 90 * DAY, never)));
    expect(seen).toMatchObject({ mostAtOnce: 1, queries: { length: 8 } });
  });

  test.for([
    ["too many samples", tooMany],
    ["a timeout", refusal(503, "timeout", "query timed out in expression evaluation")],
  ])("%s leads to a coarser step", async ([, reply]) => {
    const { monitor } = await fake((query) => (/:(20|80)s\]/.test(query) ? reply : vector([{}, 1])));
    expect(await monitor.calibrate(app, 90 * DAY, never)).toMatchObject({ step: 320 });
  });

  test("a server that refuses every step is reported with its limit", async () => {
    const { monitor } = await fake(() => tooMany);
    await expect(monitor.calibrate(app, 90 * DAY, never)).rejects.toThrow(/too many samples.*--query.max-samples/);
  });

  test("no series is no history", async () => {
    const { monitor } = await fake(() => vector());
    expect(await monitor.calibrate(app, 90 * DAY, never)).toBeNull();
  });
});
