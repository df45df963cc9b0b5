// Six messages a second, of 300 ms each, against 5 s: on NATS JetStream with real workers, and as async calls.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { localPlatform, PASSWORD, soon } from "../adapters/platforms/support.js";
import { fuzzyscale } from "../support/cli.js";
import { spawnDaemon } from "../support/daemon.js";
import { scratch, scratchFile } from "../support/files.js";
import { natsServer } from "../support/nats.js";
import { server } from "../support/servers.js";

const [RATE, WORK, OBJECTIVE, MAX] = [6, 0.3, 5, 10];
const [SETTLING, STEADY] = [15, 20];
const WORKER = fileURLToPath(new URL("queue-worker.mjs", import.meta.url));
const now = () => performance.now() / 1000;

async function daemonFor(platform, target, more) {
  const password = { file: scratchFile("password", PASSWORD) };
  const config = {
    interval: "1s",
    window: "4s",
    platform: { type: "openfaas", url: platform.url, user: "admin", password },
    targets: [{ slo: { latency: OBJECTIVE }, replicas: { max: MAX }, ...target }],
    api: { listen: 0, token: password },
    ...more,
  };
  const file = scratchFile("fuzzyscale.yml", stringify(config));
  const { url } = await spawnDaemon(file);
  const status = async () => (await fetch(`${url}/status`)).json();
  return {
    status,
    target: async () => (await status()).targets[target.name],
    command: async (...args) => (await fuzzyscale([...args, "--config", file, "--url", url], { reject: true })).stdout,
  };
}

/** Sends at the rate, and gives the late share of those sent once it has settled. `send` gives a message's id. */
async function steadily(send, doneAt) {
  const sent = [];
  for (const began = now(); now() < began + SETTLING + STEADY; await sleep(1000 / RATE))
    sent.push({ isSettled: now() > began + SETTLING, time: now(), id: await send() });
  await expect.poll(() => sent.filter(({ id }) => !doneAt.has(id))).toEqual([]);
  const settled = sent.filter(({ isSettled }) => isSettled);
  return settled.filter(({ id, time }) => doneAt.get(id) - time > OBJECTIVE).length / settled.length;
}

async function onJetStream(context) {
  const nats = await natsServer(context);
  const queue = await nats.addConsumer("workers", "jobs.work");
  const [doneAt, handled] = [new Map(), []];
  nats.connection.subscribe("handled", {
    callback(_, message) {
      handled.push(Number(message.string()));
      doneAt.set(handled.at(-1), now());
    },
  });
  const { platform, gateway } = await localPlatform({ commandFor: () => [process.execPath, WORKER] });
  const envVars = { nats: nats.address, stream: queue.stream, consumer: queue.consumer, seconds: `${WORK}` };
  await gateway.deploy(
    { service: "worker", image: "worker", envVars, labels: { "com.openfaas.scale.min": "0" } },
    soon(),
  );
  // It has no monitor, and begins asleep.
  const daemon = await daemonFor(platform, { name: "worker", metrics: { queue }, scaleToZero: { after: "1h" } });
  const replicas = () => platform.replicas("worker").replicas;
  await expect.poll(async () => (await daemon.target())?.queue).toEqual({ backlog: 0, wait: null });
  expect(replicas()).toBe(0);
  await nats.publish("jobs.work", 1);
  await expect.poll(() => handled).toEqual([1]);

  expect(await steadily(async () => (await nats.publish("jobs.work", 1))[0], doneAt)).toBeLessThanOrEqual(0.01);

  const last = Math.max(...(await nats.publish("jobs.work", 500)));
  await expect.poll(replicas).toBe(MAX);
  expect(await daemon.command("status")).toMatch(/queue: \d+ waiting, a mean wait of \d/);
  expect(await daemon.command("explain", "worker")).toMatch(/queue: \d+ waiting/);
  // The policy keeps its replicas while a backlog stands, so it takes a pin to remove some that are at work.
  await expect.poll(() => last - handled.length, { timeout: 60_000, interval: 10 }).toBeLessThan(150);
  expect(replicas()).toBe(MAX);
  await daemon.command("pin", "worker", "6");
  await expect.poll(replicas).toBe(6);
  await daemon.command("resume", "worker");
  await expect.poll(() => doneAt.size, { timeout: 60_000 }).toBe(last);
  expect(handled).toHaveLength(last);
  // A worker that was killed at work would have left its message to be delivered again.
  const consumer = await nats.client.consumers.get(queue.stream, queue.consumer);
  await expect.poll(() => consumer.info()).toMatchObject({ num_ack_pending: 0, delivered: { consumer_seq: last } });

  await nats.kill();
  await expect
    .poll(async () => (await daemon.status()).faults)
    .toContainEqual(expect.stringContaining("cannot reach NATS"));
  const held = replicas();
  await sleep(6000);
  expect(held).toBeGreaterThan(1);
  expect(await daemon.target()).toMatchObject({
    replicas: held,
    queue: null,
    decision: { proposal: { kind: "hold" } },
  });
}

async function asAsyncCalls() {
  const doneAt = new Map();
  const callback = await server((request, response) => {
    doneAt.set(request.resume().headers["x-call-id"], now());
    response.end();
  });
  const { platform, start } = await localPlatform({ queue: { directory: scratch() } });
  await start(1);
  const monitor = { type: "scrape", url: `${platform.url}/metrics` };
  const daemon = await daemonFor(platform, { name: "tiny" }, { monitor });
  async function send() {
    const options = { method: "POST", headers: { "x-callback-url": callback.url } };
    return (await fetch(`${platform.url}/async-function/tiny/wait/${1000 * WORK}`, options)).headers.get("x-call-id");
  }
  expect(await steadily(send, doneAt)).toBeLessThanOrEqual(0.01);
  const { replicas, queue } = await daemon.target();
  expect(replicas).toBeGreaterThan(1);
  expect(replicas).toBeLessThan(MAX);
  expect(queue.backlog).toBeLessThan(RATE * OBJECTIVE);
}

test(
  "a queue's workers hold the objective, drain a burst, and keep their count when it is gone",
  { timeout: 240_000 },
  (context) => Promise.all([onJetStream(context), asAsyncCalls()]),
);
