import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { execa } from "execa";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { nodeMetrics } from "../../functions/metrics/node-metrics.ts";
import { trafficMetrics } from "../../functions/metrics/traffic-metrics.ts";
import { receiver } from "../../src/adapters/mqtt/messages.ts";
import { BROKERS, listen, recordingLog, startBroker } from "../adapters/mqtt/support.js";
import { needProgram } from "../support/needs.js";
import { scrape, seriesOf, startFunction } from "./support.js";

const MOTION = { position: 1, speed: 1 };

function metricsWithClock() {
  const [registry, clock, log] = [new Registry(), { now: 0 }, recordingLog()];
  const now = () => clock.now;
  const receive = receiver([...trafficMetrics(registry, now), nodeMetrics(registry, now, log)], log);
  return {
    clock,
    log,
    hear: (topic, message) => receive(topic, Buffer.from(JSON.stringify(message))),
    read: async () => seriesOf(await registry.metrics()),
  };
}

test("the series that the monitors read exist before the first message", async () => {
  const series = await metricsWithClock().read();
  expect(series).toMatchObject({ messages_total: 0, messages_in_flight: 0, function_invocation_seconds_count: 0 });
  for (const bound of [0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10]) {
    expect(series[`message_roundtrip_seconds_bucket{le="${bound}"}`]).toBe(0);
  }
});

test("vehicles' roundtrips are observed, and an unanswered status lies above the last bucket", async () => {
  const { hear, read } = metricsWithClock();
  hear("traffic/vehicles/a/status", { ...MOTION, roundtrips: [0.2, 2.5], unanswered: 2 });
  expect(await read()).toMatchObject({
    messages_total: 1,
    'message_roundtrip_seconds_bucket{le="2"}': 1,
    'message_roundtrip_seconds_bucket{le="10"}': 2,
    message_roundtrip_seconds_count: 4,
  });
});

test("silent vehicles and gatherers stop counting", async () => {
  const { hear, read, clock } = metricsWithClock();
  for (const id of ["a", "b", "a"]) hear(`traffic/vehicles/${id}/status`, MOTION);
  for (const id of ["a", "b", "a"]) hear(`traffic/gatherers/${id}/work`, { invocations: [], dropped: 1, backlog: 4 });
  expect(await read()).toMatchObject({ active_cars: 2, messages_in_flight: 8, messages_dropped_total: 3 });
  clock.now = 4;
  expect(await read()).toMatchObject({ active_cars: 0, messages_in_flight: 0 });
});

test("an unknown reading is absent, and a dead or silent node leaves the means", async () => {
  const { hear, read, clock } = metricsWithClock();
  const nodeSeries = async () => Object.entries(await read()).filter(([name]) => /^(node|cluster)_/.test(name));
  expect(await nodeSeries()).toEqual([]);

  hear("nodes/a/metrics", { interval: 5, cpu: 0.25, memory: null, throttle: { underVoltage: true } });
  hear("nodes/b/metrics", { interval: 60, cpu: 0.75, temperature: 61 });
  hear("nodes/c/metrics", { cpu: 0 });
  hear("nodes/d/metrics", { cpu: 1, memory: 1 });
  hear("nodes/d/metrics", { online: false });
  expect(Object.fromEntries(await nodeSeries())).toEqual({
    'node_up{node="a"}': 1,
    'node_up{node="b"}': 1,
    'node_up{node="c"}': 1,
    'node_up{node="d"}': 0,
    'node_cpu_ratio{node="a"}': 0.25,
    'node_cpu_ratio{node="b"}': 0.75,
    'node_cpu_ratio{node="c"}': 0,
    'node_temperature_celsius{node="b"}': 61,
    'node_throttle{node="a",flag="underVoltage"}': 1,
    cluster_cpu_ratio: 1 / 3,
  });

  clock.now = 16;
  expect(await read()).toMatchObject({ cluster_cpu_ratio: 0.75, 'node_up{node="a"}': 0 });
  clock.now = 2 * 86400;
  expect(await nodeSeries()).toEqual([]);
});

test("a flood of new names does not grow the metrics without bound", async () => {
  const { hear, read } = metricsWithClock();
  for (let n = 0; n < 100_500; n++) hear(`traffic/vehicles/${n}/status`, MOTION);
  for (let n = 0; n < 1500; n++) hear(`nodes/${n}/metrics`, { cpu: 1 });
  const series = await read();
  expect(series).toMatchObject({ messages_total: 100_500, active_cars: 100_000 });
  expect(Object.keys(series).filter((name) => name.startsWith("node_cpu_ratio"))).toHaveLength(1000);
});

test("18,000 node names in 90 s displace no node that reports, make few series, and leave room for a new node", async () => {
  const { clock, hear, read, log } = metricsWithClock();
  const listed = new Set();
  for (; clock.now < 90; clock.now += 10) {
    hear("nodes/real/metrics", { cpu: 0.5 });
    for (let n = 0; n < 2000; n++) hear(`nodes/${clock.now}-${n}/metrics`, {});
    const series = await read();
    expect(series['node_cpu_ratio{node="real"}']).toBe(0.5);
    for (const name of Object.keys(series)) if (name.startsWith("node_up")) listed.add(name);
  }
  expect(listed.size).toBe(1002);
  expect(log.warnings).toEqual(Array(2).fill(expect.stringContaining("1000 nodes are known")));
  clock.now += 60;
  hear("nodes/new/metrics", {});
  expect(await read()).toMatchObject({ 'node_up{node="new"}': 1, 'node_up{node="real"}': 0 });
});

test("the function counts statuses that no gatherer takes, and promtool accepts its page", async (context) => {
  const promtool = needProgram(context, "promtool");
  const broker = await startBroker(context);
  const metrics = await startFunction("metrics", { mqtt_url: broker.url });
  const sender = await listen(broker);
  sender.publish('nodes/a"\\b/metrics', { cpu: 0.5 });
  sender.publish("traffic/vehicles/a/status", MOTION);
  sender.publish("traffic/vehicles/a/status", { speed: "fast" });
  await expect
    .poll(() => scrape(metrics))
    .toMatchObject({ messages_total: 1, messages_malformed_total: 1, cluster_cpu_ratio: 0.5 });

  const page = await fetch(`${metrics.url}/appmetrics`);
  expect(page.headers.get("content-type")).toMatch(/^text\/plain; version=0\.0\.4/);
  const check = await execa(promtool, ["check", "metrics"], { input: await page.text(), reject: false });
  expect(check).toMatchObject({ exitCode: 0, stderr: "" });
});

test("without the broker a scrape fails instead of showing an empty road", async (context) => {
  const broker = await startBroker(context);
  const metrics = await startFunction("metrics", { mqtt_url: broker.url });
  await broker.close();
  const page = async () => (await fetch(`${metrics.url}/appmetrics`)).text();
  await expect.poll(async () => (await fetch(`${metrics.url}/appmetrics`)).status).toBe(503);
  await startBroker(context, BROKERS[0], { port: broker.port });
  await expect.poll(page).toContain("not yet all its clients");
  await expect.poll(page).toContain("messages_total 0");
  expect((await metrics.stop()).exitCode).toBe(0);
});

test.for(BROKERS)(
  "the first scrape after %s freezes fails too, long before the connection times out",
  async (kind, context) => {
    const broker = await startBroker(context, kind);
    const fromBroker = [];
    const relay = createServer((client) => {
      fromBroker.push(connect(broker.port, "127.0.0.1"));
      pipeline(client, fromBroker.at(-1), client, () => {});
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void relay.close());
    const metrics = await startFunction("metrics", { mqtt_url: `mqtt://127.0.0.1:${relay.address().port}` });
    const status = async () => (await fetch(`${metrics.url}/appmetrics`)).status;
    expect(await status()).toBe(200);
    for (const socket of fromBroker) socket.pause();
    expect([await status(), await metrics.health()]).toEqual([503, 200]);
    for (const socket of fromBroker) socket.resume();
    expect(await status()).toBe(200);
  },
);
