import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { COMPUTING, costOf } from "../../functions/gatherer/cost.ts";
import { WorkQueue } from "../../functions/gatherer/gatherer.ts";
import { ADVICE_TOPICS, STATUS_TOPICS, WORK_TOPICS } from "../../src/traffic/messages.ts";
import { runVehicles } from "../../src/traffic/vehicles.ts";
import { readJson, sendJson } from "../../src/util/http-server.ts";
import { BROKERS, listen, recordingLog, startBroker, startLockedBroker } from "../adapters/mqtt/support.js";
import { scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { server } from "../support/servers.js";
import { scrape, spawnFunction, startFunction } from "./support.js";

const sendStatus = (car, seq) => car.publish(STATUS_TOPICS.of("car"), { seq, position: 100, speed: 10 });
const seqs = ({ heard }) => heard.map(({ message }) => message.seq);
const backlogOf = async ({ url }) => (await (await fetch(url)).json()).backlog;

describe.each(BROKERS)("on %s", (kind) => {
  test("scaling down under load loses no message, and the metrics account for each", async (context) => {
    const broker = await startBroker(context, kind);
    const mqtt_url = broker.url;
    const [metrics, , ...leaving] = await Promise.all([
      startFunction("metrics", { mqtt_url }),
      startFunction("gatherer", { mqtt_url }),
      // Too slow for their share, so that each has a queue when it is told to stop.
      startFunction("gatherer", { mqtt_url, message_cost: "20ms" }),
      startFunction("gatherer", { mqtt_url, message_cost: "15ms", cost_mode: "compute" }),
    ]);
    const { signal } = context;
    const options = { load: () => 300, duration: 3, objective: 2, timeout: 20, seed: 1, signal, log: recordingLog() };
    const run = runVehicles({ broker, ...options });
    const exits = leaving.map(async (replica) => {
      await expect.poll(() => backlogOf(replica)).toBeGreaterThan(20);
      return (await replica.stop()).exitCode;
    });

    expect(await Promise.all(exits)).toEqual([0, 0]);
    expect(await run).toMatchObject({ sent: 900, answered: 900 });
    await expect
      .poll(() => scrape(metrics))
      .toMatchObject({ messages_total: 900, function_invocation_seconds_count: 900, messages_in_flight: 0 });
    expect((await scrape(metrics)).message_roundtrip_seconds_count).toBeGreaterThan(0);
  });

  test("a status from mosquitto_pub is answered, after a malformed one was dropped", async (context) => {
    const program = needProgram(context, "mosquitto_pub");
    const broker = await startBroker(context, kind);
    const gatherer = await startFunction("gatherer", { mqtt_url: broker.url });
    const car = await listen(broker, ADVICE_TOPICS.of("007"));
    for (const payload of ['{"speed":10}', '{"position":100,"speed":10}']) {
      const address = ["-h", "127.0.0.1", "-p", String(broker.port)];
      await execa(program, [...address, "-q", "1", "-t", "traffic/vehicles/007/status", "-m", payload]);
    }
    await expect.poll(() => car.heard).toMatchObject([{ message: { seq: null, distance: 300 } }]);
    await expect.poll(gatherer.stderr).toMatch(/malformed message on "traffic\/vehicles\/007\/status": position must/);
  });
});

test("a gatherer is healthy only while it is subscribed, and stops cleanly without a broker", async (context) => {
  const broker = await startBroker(context);
  await broker.close();
  const gatherer = await spawnFunction("gatherer", { mqtt_url: broker.url });
  await expect.poll(gatherer.health).toBe(503);
  await expect.poll(gatherer.stderr).toMatch(/cannot reach the broker .* connection refused/);
  const back = await startBroker(context, BROKERS[0], { port: broker.port });
  await expect.poll(gatherer.health).toBe(200);
  await back.close();
  await expect.poll(gatherer.health).toBe(503);
  expect((await gatherer.stop()).exitCode).toBe(0);
});

test("a gatherer logs in with a secret file", async (context) => {
  const { url } = await startLockedBroker(context, { app: "secret" });
  const mqtt_password_file = scratchFile("mqtt-password", "secret\n");
  const gatherer = await spawnFunction("gatherer", { mqtt_url: url, mqtt_user: "app", mqtt_password_file });
  await expect.poll(gatherer.health).toBe(200);
});

test("a full queue drops statuses, and reports and logs that", async (context) => {
  const broker = await startBroker(context);
  const gatherer = await startFunction("gatherer", { mqtt_url: broker.url, message_cost: "1m", queue_limit: "3" });
  const car = await listen(broker, WORK_TOPICS.filter);
  for (let seq = 0; seq < 10; seq++) sendStatus(car, seq);
  await expect.poll(() => car.heard.reduce((sum, { message }) => sum + message.dropped, 0)).toBe(6);
  expect(car.heard.at(-1).message.backlog).toBe(4);
  expect(gatherer.stderr().match(/raise queue_limit/g)).toHaveLength(1);
});

test("in gateway mode the advice is the decision function's, and a failed call drops only its status", async (context) => {
  const broker = await startBroker(context);
  const decision = await startFunction("decision", { signal_spacing: "1000" });
  const paths = [];
  const gateway = await server(async (request, response) => {
    const body = JSON.stringify(await readJson(request));
    const call = paths.push(request.url);
    if (call === 2) return sendJson(response, 502, "down");
    if (call === 3) return response.destroy();
    sendJson(response, 200, await (await fetch(decision.url, { method: "POST", body })).json());
  });
  const settings = { mqtt_url: broker.url, decision_mode: "gateway", gateway_url: `${gateway.url}/` };
  const gatherer = await startFunction("gatherer", settings);
  const car = await listen(broker, ADVICE_TOPICS.filter);
  for (const seq of [1, 2, 3]) sendStatus(car, seq);

  await expect.poll(() => seqs(car)).toEqual([1, 3]);
  expect(car.heard[0].message.distance).toBe(900);
  expect(paths).toEqual(Array(4).fill("/function/decision"));
  await expect.poll(gatherer.stderr).toMatch(/no advice from .*status 502; check gateway_url/);
});

test.for([
  [{ mqtt_url: "" }, /mqtt_url is not set/],
  [{ mqtt_url: "mqtt://me:hunter2@127.0.0.1:0" }, /mqtt_url holds a login(?!.*hunter2)/],
  [{ message_cost: "fast" }, /message_cost is "fast"; expected a duration/],
  [{ cost_mode: "sleep" }, /expected wait or compute/],
  [{ decision_mode: "gateway" }, /gateway_url is not set/],
  [{ decision_mode: "gateway", gateway_url: "127.0.0.1" }, /gateway_url must look like/],
  [{ signal_green: "2m" }, /shorter than signal_cycle/],
  [{ mqtt_password: "hunter2" }, /set mqtt_user/],
  [{ mqtt_user: "app", mqtt_password_file: "no-such-secret" }, /no-such-secret: cannot read the secret/],
])("the settings %j are refused at the start", async ([settings, message], context) => {
  const broker = await startBroker(context);
  const { exitCode, stderr } = await (await spawnFunction("gatherer", { mqtt_url: broker.url, ...settings })).exited();
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(message);
  expect(stderr.split("\n")).toHaveLength(1);
});

test("the queue works on one item at a time, and when full drops the oldest that waits", async () => {
  const events = [];
  const queue = new WorkQueue(2, async ({ n }) => {
    events.push(`start ${n}`);
    await null;
    events.push(`end ${n}`);
  });
  expect([1, 2, 3, 4].map((n) => queue.add({ n }))).toEqual([true, true, true, false]);
  await queue.finished();
  expect(events).toEqual(["start 1", "end 1", "start 3", "end 3", "start 4", "end 4"]);
  expect(queue.backlog).toBe(0);
});

test.each([0.0003, 0.002, 0.1])("a cost of %d s is the mean although every timer runs over", async (cost) => {
  let now = 0;
  const spend = async (seconds) => {
    now += seconds + 0.0012;
  };
  const spendCost = costOf(cost, { clock: () => now, spend });
  for (let n = 0; n < 1000; n++) await spendCost();
  expect(now / 1000 / cost).toBeCloseTo(1, 2);
});

test("a computed cost uses that much CPU", async () => {
  const before = process.cpuUsage();
  await costOf(0.05, COMPUTING)();
  const { user, system } = process.cpuUsage(before);
  expect(user + system).toBeGreaterThanOrEqual(49_999);
});
