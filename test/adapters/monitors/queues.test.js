import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createQueueMonitor } from "../../../src/adapters/monitors/queue/queue-monitor.ts";
import { configSchema } from "../../../src/config/config.ts";
import { targetOfLabels } from "../../../src/config/labels.ts";
import { scratch } from "../../support/files.js";
import { natsServer } from "../../support/nats.js";
import { prometheusHolding } from "../../support/prometheus.js";
import { server } from "../../support/servers.js";
import { MIDNIGHT, manualClock, never, prometheusInThePast, scrapes } from "./support.js";

function monitorOf(prometheus) {
  const clock = manualClock();
  const monitor = createQueueMonitor(prometheus, { window: 20, interval: 5, stateDirectory: scratch() }, clock);
  onTestFinished(() => monitor.close());
  // So long an objective that nothing is asked between the reads.
  const read = (queue, name = "jobs") => monitor.read({ name, slo: { latency: 600 }, metrics: { queue } }, never);
  return { clock, monitor, read };
}

test("a JetStream consumer's load is what is published on its own subjects", async (context) => {
  const nats = await natsServer(context);
  const queue = await nats.addConsumer("workers", "jobs.ours");
  const { clock, read, monitor } = monitorOf();
  expect((await read(queue)).rate).toBeNull();
  await nats.publish("jobs.ours", 100);
  await nats.publish("jobs.theirs", 50);
  const consumer = await nats.client.consumers.get(queue.stream, queue.consumer);
  for (let taken = 0; taken < 12; taken++) {
    const message = await consumer.next();
    if (taken < 10) await message.ackAck();
  }
  clock.advance(20);
  await expect.poll(async () => (await consumer.info()).num_ack_pending).toBe(2);
  expect(await read(queue)).toMatchObject({ rate: 5, throughput: 0.5, backlog: 88, inFlight: 90, notices: [] });
  expect(await monitor.calibrate({ name: "jobs" }, 3600, never)).toMatchObject({ median: 5 });

  await expect(read({ ...queue, consumer: "wrokers" })).rejects.toThrow(
    /no consumer "wrokers".*workers.*metrics\.queue\.consumer/,
  );
  await expect(read({ ...queue, stream: "OTHER" })).rejects.toThrow(/no stream "OTHER"/);
  const { url } = await server((_, response) => response.end("<html>"));
  await expect(read({ ...queue, url: `${url}/?token=hush` })).rejects.toThrow(/^(?!.*hush).*must be its http_port/);
});

test("a JetStream message that a worker gives back has failed", async (context) => {
  const nats = await natsServer(context);
  const queue = await nats.addConsumer("workers", "jobs.ours");
  const { clock, read } = monitorOf();
  await read(queue);
  await nats.publish("jobs.ours", 5);
  const consumer = await nats.client.consumers.get(queue.stream, queue.consumer);
  for (let acknowledged = 0; acknowledged < 5; ) {
    const message = await consumer.next();
    if (message.info.deliveryCount < 4) message.nak();
    else acknowledged += Number(await message.ackAck());
  }
  clock.advance(20);
  await expect.poll(async () => (await consumer.info()).num_ack_pending).toBe(0);
  expect(await read(queue)).toMatchObject({ throughput: 1, failedShare: 0.75, lateShare: 0.75 });
});

test("a NATS Streaming channel is read as the real server's replies have it", async () => {
  const replies = JSON.parse(readFileSync("test/fixtures/recorded/nats-streaming.json", "utf8"));
  let reply = replies.before;
  const { url } = await server((_, response) => response.writeHead(reply.status).end(reply.text));
  const queue = { type: "nats-streaming", url, channel: "faas-request", group: "faas" };
  const { clock, read } = monitorOf();
  await read(queue);
  reply = replies.after;
  clock.advance(10);
  // 40 more calls, and the one worker hangs on the first.
  expect(await read(queue)).toMatchObject({ rate: 4, throughput: 0, backlog: 39, inFlight: 40 });
  await expect(read({ ...queue, group: "other" })).rejects.toThrow(/no queue group "other"/);
  reply = replies.missing;
  await expect(read({ ...queue, channel: "other" })).rejects.toThrow(/no channel "other"/);
});

test("any other queue is read by PromQL, with either counter", async (context) => {
  const lines = ["in_total", "out_total", "ready", "unacked"].flatMap((name, index) =>
    scrapes(0, 300).map((time) => `${name} ${[6 * time + 1, 2 * time, 4 * time, 1][index]} ${MIDNIGHT + time}\n`),
  );
  const sparse = scrapes(0, 300).flatMap((time) => (time % 15 === 0 ? `seldom 7 ${MIDNIGHT + time}\n` : []));
  const past = await prometheusInThePast((await prometheusHolding(context, [...lines, ...sparse])).url);
  const { read } = monitorOf({ type: "prometheus", url: past.url });
  const gauges = { type: "promql", waiting: "sum(ready)", working: "sum(unacked)" };
  let readings;
  // The reads are out of step with the scrapes.
  for (let time = 1 + 8 * 5.7; time < 240; time += 5.7) {
    past.clock.now = MIDNIGHT + time;
    readings = [
      await read({ ...gauges, published: "in_total" }, "a"),
      await read({ ...gauges, done: "out_total" }, "b"),
    ];
  }
  for (const reading of readings) {
    expect(reading).toMatchObject({ rate: 6, throughput: 2, serviceTime: 0.5, backlog: 4 * 230 });
    expect(reading.queueWait).toBeCloseTo((2 / 3) * 220, 0);
  }
  await expect(read({ ...gauges, done: "nothing" })).rejects.toThrow("the query metrics.queue.done finds no series");
  await expect(read({ ...gauges, done: "out_total", waiting: "sum(seldom)" })).rejects.toThrow(
    /too few samples.*5s or less/,
  );
});

const jetStream = { type: "jetstream", url: "http://127.0.0.1:1", stream: "JOBS", consumer: "workers" };

test.for([
  [{ queue: { ...jetStream, consumer: undefined } }, "queue.consumer", "is required for a queue of type jetstream"],
  [{ queue: { ...jetStream, channel: "x" } }, "queue.channel", "is no key of a queue of type jetstream"],
  [{ queue: { type: "promql", waiting: "a", working: "b" } }, "queue.published", "or else `done`"],
  [{ queue: jetStream, preset: "openfaas" }, "preset", "cannot be set together with `queue`"],
  [{ preset: "haproxy", service: "a,b" }, "service", "must be one name"],
  [{ service: "web" }, "service", "needs the preset of a proxy"],
])("metrics that cannot work are refused with their key: %j", ([metrics, key, cause]) => {
  const target = JSON.parse(JSON.stringify({ name: "jobs", slo: { latency: 5 }, replicas: { max: 4 }, metrics }));
  const [issue] = configSchema("/").safeParse({ targets: [target] }).error.issues;
  expect([issue.path.join("."), issue.message]).toEqual([`targets.0.metrics.${key}`, expect.stringContaining(cause)]);
});

test("labels name a queue too, and its replicas then share it", () => {
  const keys = Object.entries(jetStream).map(([key, value]) => [`fuzzyscale.metrics.queue.${key}`, value]);
  const labels = { "fuzzyscale.slo.latency": "5s", ...Object.fromEntries(keys) };
  expect(targetOfLabels({ name: "jobs", labels }, 8)).toMatchObject({
    routing: "shared-queue",
    metrics: { queue: jetStream },
  });
});
