import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { gatewayDecision } from "../../functions/gatherer/gateway.ts";
import { nodeMetrics } from "../../functions/metrics/node-metrics.ts";
import { trafficMetrics } from "../../functions/metrics/traffic-metrics.ts";
import { assess } from "../../src/adapters/monitors/assess.ts";
import { candidatesOf } from "../../src/adapters/monitors/presets.ts";
import { retryDelay } from "../../src/adapters/mqtt/connection.ts";
import { serveApi } from "../../src/daemon/api/server.ts";
import { ADVICE_TOPICS, STATUS_TOPICS } from "../../src/traffic/messages.ts";
import { exchange } from "../../src/util/http-client.ts";
import { rateLimited } from "../../src/util/http-server.ts";
import { BROKERS, listen, startBroker } from "../adapters/mqtt/support.js";
import { scrape, seriesOf, startFunction } from "../functions/support.js";
import { LOOPBACK, server } from "../support/servers.js";

test("a flood is held to the rate, and starves neither another address nor a dashboard on its own", () => {
  let now = 0;
  const handler = rateLimited(
    100,
    () => true,
    () => now,
  );
  const admits = (socket) => {
    try {
      return handler({ socket }, { setHeader() {} });
    } catch (error) {
      if (error.status !== 429) throw error;
      return false;
    }
  };
  const flood = () => Array.from({ length: 300 }, () => admits({ remoteAddress: "a" })).filter(Boolean).length;
  const dashboard = { remoteAddress: "a" };
  expect([admits(dashboard), flood()]).toEqual([true, 199]);
  for (now = 1; now < 4; now++) {
    expect([flood(), admits(dashboard), admits(dashboard), admits({ remoteAddress: "b" })]).toEqual([
      100,
      true,
      true,
      true,
    ]);
  }
});

test("the daemon's API refuses a flood, and still answers /healthz", async () => {
  const api = await serveApi(
    { config: { api: { listen: LOOPBACK } } },
    { health: { status: () => ({ stalled: false }) } },
  );
  onTestFinished(() => api.close());
  const socket = connect(Number(new URL(api.url).port), LOOPBACK.host);
  const get = (path, extra = "") => `GET ${path} HTTP/1.1\r\nhost: 127.0.0.1\r\n${extra}\r\n`;
  socket.write(get("/status").repeat(1000) + get("/healthz").repeat(99) + get("/healthz", "connection: close\r\n"));
  const replies = (await socket.toArray()).join("").split("HTTP/1.1 ").slice(1);
  expect(replies.find((reply) => reply.startsWith("429"))).toMatch(/retry-after: 1.*more than 100 requests a second/s);
  expect(replies.slice(1000).map((reply) => reply.slice(0, 3))).toEqual(Array(100).fill("200"));
});

test.for([
  ["a GET is sent again", {}, true],
  ["a query is sent again", { method: "POST", isRepeatable: true }, true],
  ["a write is not", { method: "POST" }, false],
])("when a server closes an idle connection just as it is used, %s", async ([, request, isAnswered]) => {
  const used = new WeakSet();
  const gateway = await server(({ socket }, reply) => {
    if (used.has(socket)) return socket.destroy();
    used.add(socket);
    reply.end("fine");
  });
  const call = () => exchange("the gateway", gateway, { ...request, signal: AbortSignal.timeout(20_000) });
  await call();
  const outcome = await call().then(
    ({ text }) => text,
    ({ message }) => message,
  );
  expect(outcome).toMatch(isAnswered ? /^fine$/ : /the connection was dropped/);
});

test("a reply that unpacks to over 16 MiB is refused", async () => {
  const body = gzipSync(Buffer.alloc(17 * 2 ** 20));
  const gateway = await server((_, reply) => reply.setHeader("content-encoding", "gzip").end(body));
  await expect(exchange("the gateway", gateway, { signal: AbortSignal.timeout(20_000) })).rejects.toThrow(
    /the reply of the gateway at .* is larger than 16 MiB/,
  );
});

test("the metrics remember 100,000 vehicles and 1,000 nodes, and count every status", async () => {
  const registry = new Registry();
  const [[statuses], nodes] = [trafficMetrics(registry, () => 0), nodeMetrics(registry, () => 0)];
  for (let n = 0; n < 100_010; n++) statuses.handle(`car-${n}`, { position: 0, speed: 0 });
  for (let n = 0; n < 1010; n++) nodes.handle(`pi-${n}`, {});
  const series = seriesOf(await registry.metrics());
  expect(series).toMatchObject({ active_cars: 100_000, messages_total: 100_010 });
  expect(Object.keys(series).filter((name) => name.startsWith("node_up"))).toHaveLength(1000);
});

test("a gatherer sheds what has waited too long, whatever time it bears, and it stays demand", async (context) => {
  const broker = await startBroker(context);
  const [metrics, gatherer] = await Promise.all([
    startFunction("metrics", { mqtt_url: broker.url }),
    startFunction("gatherer", { mqtt_url: broker.url, message_cost: "800ms", max_wait: "200ms" }),
  ]);
  const car = await listen(broker, ADVICE_TOPICS.filter);
  for (let seq = 0; seq < 10; seq++)
    car.publish(STATUS_TOPICS.of("car"), { seq, position: 1, speed: 1, time: seq * 1e9 });
  await expect
    .poll(() => scrape(metrics))
    .toMatchObject({ messages_total: 10, messages_dropped_total: 9, function_invocation_seconds_count: 1 });
  expect(car.heard).toMatchObject([{ message: { seq: 0 } }]);
  expect(gatherer.stderr().match(/waited over 200 ms; add replicas or raise max_wait/g)).toHaveLength(1);
});

test.each([
  ["no vehicle reports", null, 0.75],
  ["the vehicles have yet to give up", 10, 0.75],
  ["the vehicles report them and more", 1, 0.9],
])("dropped statuses are late, once, when %s", (_, timely, lateShare) => {
  const sample = (name, value, labels = {}) => ({ name, labels, value });
  const rates = [
    sample("messages_total", 40),
    sample("messages_dropped_total", 30),
    sample("function_invocation_seconds_count", 10),
  ];
  if (timely !== null) {
    const bucket = (le, value) => sample("message_roundtrip_seconds_bucket", value, { le });
    rates.push(bucket("2", timely), bucket("+Inf", 10), sample("message_roundtrip_seconds_count", 10));
  }
  const [selection] = candidatesOf({ name: "gatherer", metrics: { preset: "traffic" } });
  expect(selection.counters).toContain("messages_dropped_total");
  const gatherer = { name: "gatherer", slo: { latency: 2 } };
  expect(assess(gatherer, selection, { rates, levels: rates, pileUp: 0 }, "the page").traffic).toMatchObject({
    rate: 40,
    lateShare,
  });
});

test("a decision function that drops every call is asked again for one in ten", async () => {
  let calls = 0;
  const { url } = await server((_, response) => {
    calls++;
    response.destroy();
  });
  const decide = gatewayDecision(url);
  for (let n = 0; n < 30; n++) await expect(decide({ position: 1, speed: 1 })).rejects.toThrow(/no advice/);
  expect(calls).toBe(33);
});

test("the wait before reconnecting doubles up to 2 s, and half of it is chance", () => {
  const waits = (chance) => [0, 1, 2, 3, 5000].map((failures) => retryDelay(failures, () => chance));
  expect([waits(0), waits(1)]).toEqual([
    [0.25, 0.5, 1, 1, 1],
    [0.5, 1, 2, 2, 2],
  ]);
});

test("what is published while the broker is away is not sent when it returns", async (context) => {
  const broker = await startBroker(context);
  const car = await listen(broker, "road");
  await broker.close();
  await expect.poll(() => car.ready).toBe(false);
  expect(car.publish("road", { isStale: true })).toBe(false);
  await startBroker(context, BROKERS[0], { port: broker.port });
  await expect.poll(() => car.ready).toBe(true);
  car.publish("road", { isStale: false });
  await expect.poll(() => car.heard).toEqual([{ topic: "road", message: { isStale: false } }]);
});
