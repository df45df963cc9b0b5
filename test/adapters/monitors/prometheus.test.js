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

/** A server at second 1000 that holds these series, each as [labels, value at a second, seconds of its samples]. */
function holding(series, mostScrapes = 4) {
  const result = series.map(([metric, valueAt, seconds = [985, 990, 995, 1000]]) => ({
    metric,
    values: seconds.map((second) => [second, `${valueAt(second)}`]),
  }));
  const matrix = {
    status: 200,
    responseBody: JSON.stringify({ status: "success", data: { resultType: "matrix", result } }),
  };
  return fake((query) => {
    if (query === "time()") return vector([{}, 1000]);
    return query.includes("max_over_time") ? vector([{}, mostScrapes]) : query.startsWith("{") ? matrix : vector();
  });
}
const messages = (rate, seconds, instance = "a") => [
  { __name__: "messages_total", instance },
  (at) => rate * at,
  seconds,
];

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
  test("an empty answer is unknown load", async () => {
    const { monitor } = await fake(() => vector());
    const notices = [expect.stringMatching(/Prometheus has no messages_total.*\/appmetrics is scraped/)];
    expect(await monitor.read(app, never)).toEqual({ ...UNKNOWN, span: 0, notices });
  });

  test("a bucket's bound is the objective as Prometheus 3 writes it", async () => {
    const bucket = (le, rate) => [{ __name__: "message_roundtrip_seconds_bucket", le }, (at) => rate * at];
    const count = [{ __name__: "message_roundtrip_seconds_count" }, (at) => 10 * at];
    const { monitor } = await holding([messages(10), count, bucket("1.0", 7), bucket("10.0", 9), bucket("+Inf", 10)]);
    expect(await monitor.read(app, never)).toMatchObject(near({ lateShare: 0.3, notices: [] }));
  });

  test.for([
    ["a window that began during an outage does not read low", [messages(30, [995, 1000])], 30],
    ["two pages that are scraped out of step add up", [messages(30), messages(10, [982, 987, 992, 997], "b")], 40],
    ["a page that replaces another does not", [messages(30, [975, 980, 985, 990]), messages(30, [995, 1000], "b")], 30],
    [
      "series that are stamped a moment apart are one scrape",
      [
        messages(30),
        [{ __name__: "messages_dropped_total", instance: "a" }, () => 0, [985.01, 990.01, 995.01, 1000.01]],
      ],
      30,
    ],
    [
      "a scrape that has come in only in part waits",
      [messages(30), [{ __name__: "function_invocation_seconds_count", instance: "a" }, (at) => at, [985, 990, 995]]],
      30,
    ],
  ])("%s", async ([, series, rate]) => {
    const { monitor } = await holding(series);
    expect(await monitor.read(app, never)).toMatchObject(near({ rate }));
  });

  test.for([
    [2, "scrape_interval to 5s or less"],
    [4, "as after a restart"],
  ])("too few samples are not the load now; with up to %d in a window lately, it says: %s", async ([most, text]) => {
    const { monitor } = await holding([messages(10, [990])], most);
    expect(await monitor.read(app, never)).toMatchObject({ ...UNKNOWN, notices: [expect.stringContaining(text)] });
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

  /** The series have been there for longer than is asked. */
  function ofOldTarget(query) {
    const data = { resultType: "matrix", result: [{ values: [[1000 - 90 * DAY, "1"]] }] };
    const isSearch = query.startsWith("count(count_over_time(");
    return isSearch
      ? { status: 200, responseBody: JSON.stringify({ status: "success", data }) }
      : vector([{}, query === "time()" ? 1000 : 1]);
  }

  test("the queries of all targets go one after another", async () => {
    const { monitor, seen } = await fake(ofOldTarget);
    await Promise.all([app, target("b", "openfaas")].map((each) => monitor.calibrate(each, 90 * DAY, never)));
    expect(seen).toMatchObject({ mostAtOnce: 1, queries: { length: 14 } });
  });

  test.for([
    ["too many samples", tooMany, 16],
    ["a timeout", refusal(503, "timeout", "query timed out in expression evaluation"), 1],
  ])("%s leads to a coarser step", async ([, reply, partsForPeak]) => {
    const { monitor, seen } = await fake((query) => (/7776000s:(20|80)s\]/.test(query) ? reply : ofOldTarget(query)));
    expect(await monitor.calibrate(app, 90 * DAY, never)).toMatchObject({ step: 320 });
    expect(seen.queries.filter((query) => query.startsWith("max_over_time"))).toHaveLength(partsForPeak);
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
