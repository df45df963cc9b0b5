import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { keepConnected } from "../../../src/adapters/mqtt/connection.ts";
import { startMosquitto } from "../../../src/adapters/mqtt/local-brokers.ts";
import { needProgram } from "../../support/needs.js";
import { BROKERS, listen, recordingLog, startBroker } from "./support.js";

const total = (listeners) => listeners.reduce((sum, { heard }) => sum + heard.length, 0);

describe.each(BROKERS)("on %s", (kind) => {
  test("a group's members take turns, while other groups and plain subscribers get everything", async (context) => {
    const broker = await startBroker(context, kind);
    const members = await Promise.all([1, 2, 3].map(() => listen(broker, "$share/a/road/+")));
    const others = [await listen(broker, "$share/b/road/+"), await listen(broker, "road/#")];
    const sender = await listen(broker);
    for (let n = 0; n < 30; n++) sender.publish("road/1", { n });

    await expect.poll(() => [total(members), total(others)]).toEqual([30, 60]);
    expect(members.map(({ heard }) => heard.length)).toEqual([10, 10, 10]);
    expect(new Set(members.flatMap(({ heard }) => heard.map(({ message }) => message.n))).size).toBe(30);
  });

  test("members that leave in mid-stream hear nothing afterwards, and nothing is lost", async (context) => {
    const broker = await startBroker(context, kind);
    const members = await Promise.all([1, 2, 3, 4, 5, 6].map(() => listen(broker, "$share/a/road")));
    const sender = await listen(broker);
    let [sent, sending] = [0, true];
    const stream = (async () => {
      for (; sending; await nextTurn()) for (let burst = 0; burst < 7; burst++) sender.publish("road", { n: sent++ });
    })();
    await expect.poll(() => members.every(({ heard }) => heard.length > 0)).toBe(true);
    const heardOnLeaving = [];
    for (const member of members.slice(1)) {
      await member.unsubscribe();
      heardOnLeaving.push(member.heard.length);
    }
    sending = false;
    await stream;

    await expect.poll(() => total(members)).toBe(sent);
    expect(members.slice(1).map(({ heard }) => heard.length)).toEqual(heardOnLeaving);
  });

  test("a group that has emptied can be joined again", async (context) => {
    const broker = await startBroker(context, kind);
    await (await listen(broker, "$share/a/road")).close();
    const member = await listen(broker, "$share/a/road");
    for (const n of [1, 2]) member.publish("road", { n });
    await expect.poll(() => member.heard.map(({ message }) => message.n)).toEqual([1, 2]);
  });

  test("a service rides out a restart, subscribes again, and keeps nothing from the outage", async (context) => {
    const broker = await startBroker(context, kind);
    const [log, heard] = [recordingLog(), []];
    const subscription = { filters: ["road"], receive: (_, payload) => heard.push(JSON.parse(payload)) };
    const service = keepConnected(broker, { clientId: "service", log, subscription });
    onTestFinished(() => service.close());
    await expect.poll(() => service.ready).toBe(true);

    await broker.close();
    await expect.poll(() => service.ready).toBe(false);
    expect(service.publish("road", { stale: true })).toBe(false);
    await startBroker(context, kind, { port: broker.port });
    await expect.poll(() => service.ready).toBe(true);
    service.publish("road", { stale: false });

    await expect.poll(() => heard).toEqual([{ stale: false }]);
    expect(log.warnings[0]).toContain(`lost the connection to the broker at ${broker.url}`);
    expect(log.infos).toEqual([`connected to the broker at ${broker.url}`]);
  });
});

test("a Mosquitto that cannot start says why", async (context) => {
  needProgram(context, "mosquitto");
  const { port } = await startBroker(context);
  await expect(startMosquitto({ port })).rejects.toThrow(/did not start.*Address already in use/);
});
