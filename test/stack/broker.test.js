import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connectAsync } from "mqtt";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/util/files.ts";
import { scratchFile } from "../support/files.js";
import { openSite } from "./site.js";

const NOT_AUTHORIZED = 135;

/** Under MQTT 5 a broker says when it refuses a message. */
async function logIn(site, username, password = site.secrets[`mqtt-${username}-password`]) {
  const options = { protocolVersion: 5, reconnectPeriod: 0, username, password };
  const client = await connectAsync(site.urlOf("mosquitto", "mqtt"), options);
  onTestFinished(() => client.endAsync(true));
  return client;
}

/** The shipped broker with one real device added, as docs/cluster.md adds it. */
async function siteWithDevice(context) {
  const [overlay] = /^# devices\.yml\n[^`]+/m.exec(readFileSync(packagePath("docs/cluster.md"), "utf8"));
  const site = await openSite(context, {}, [scratchFile("devices.yml", overlay)]);
  site.secrets["mqtt-bus-7-password"] = "a-bus's-$ecret";
  return { site, broker: await site.startBroker() };
}

test("the broker refuses a client with no login or a wrong one, and keeps only hashes", async (context) => {
  const { site, broker } = await siteWithDevice(context);
  await expect(logIn(site, undefined)).rejects.toMatchObject({ code: NOT_AUTHORIZED });
  await expect(logIn(site, "node", site.secrets["mqtt-fleet-password"])).rejects.toMatchObject({
    code: NOT_AUTHORIZED,
  });
  expect((await logIn(site, "node")).connected).toBe(true);
  const stored = readFileSync(join(site.rootOf("mosquitto"), "dev/shm/passwords"), "utf8");
  expect(stored).toMatch(/^([\w-]+:\$7\$\S+\n){4}$/);

  broker.child.kill();
  expect((await broker.child).exitCode).toBe(0);
  expect(await broker.isHealthy()).toBe(false);
});

test("each user publishes only its own topics, so a vehicle cannot pass for a node", async (context) => {
  const { site } = await siteWithDevice(context);
  const allowed = {
    "bus-7": ["traffic/vehicles/bus-7/status"],
    fleet: ["traffic/vehicles/bus-7/status", "traffic/vehicles/car-1/status"],
    node: ["nodes/pi-1/metrics", "nodes/bus-7/metrics", "nodes/fleet/metrics", "fuzzyscale/alerts"],
    traffic: ["traffic/vehicles/bus-7/advice", "traffic/gatherers/a/work"],
  };
  const topics = new Set(Object.values(allowed).flat());
  for (const [user, expected] of Object.entries(allowed)) {
    const client = await logIn(site, user);
    const accepted = [];
    for (const topic of topics) {
      await client.publishAsync(topic, "{}", { qos: 1 }).then(
        () => accepted.push(topic),
        (error) => expect(error.code).toBe(NOT_AUTHORIZED),
      );
    }
    expect(accepted, user).toEqual(expected);
  }
});

test("a device hears its own advice and nothing else", async (context) => {
  const { site } = await siteWithDevice(context);
  const device = await logIn(site, "bus-7");
  const heard = [];
  device.on("message", (topic) => heard.push(topic));
  await device.subscribeAsync("#");
  for (const [user, topic] of [
    ["node", "nodes/pi-1/metrics"],
    ["fleet", "traffic/vehicles/car-1/status"],
    ["traffic", "traffic/vehicles/car-1/advice"],
    ["traffic", "traffic/vehicles/bus-7/advice"],
  ]) {
    await (await logIn(site, user)).publishAsync(topic, "{}", { qos: 1 });
  }
  await expect.poll(() => heard).toEqual(["traffic/vehicles/bus-7/advice"]);
});

test.for(["", "two\nlines", "a:b"])("the password %j keeps the broker from starting", async (password, context) => {
  const site = await openSite(context);
  site.secrets["mqtt-node-password"] = password;
  expect(await site.spawnBroker().child).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/mqtt-node-password: expected a password on one line/),
  });
});
