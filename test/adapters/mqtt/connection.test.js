import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { addressOf } from "../../../src/adapters/mqtt/broker.ts";
import { connect, keepConnected } from "../../../src/adapters/mqtt/connection.ts";
import { scratchFile } from "../../support/files.js";
import { recordingLog, startLockedBroker } from "./support.js";

const connack = (code) => Buffer.from([0x20, 2, 0, code]);

/** The URL of a server that gives each new socket to `greet` once the client has spoken. */
async function fakeBroker(greet) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}).once("data", () => greet(socket)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `mqtt://127.0.0.1:${server.address().port}`;
}

test("a refused login is named once, and a corrected password file takes effect without a restart", async (context) => {
  const { url } = await startLockedBroker(context, { node: "right-secret" });
  const [file, log] = [scratchFile("password", "wrong-secret\n"), recordingLog()];
  const service = keepConnected({ url, user: "node", password: { file } }, { clientId: "service", log });
  onTestFinished(() => service.close());
  await expect.poll(() => log.warnings).toHaveLength(1);
  writeFileSync(file, "right-secret\n");

  await expect.poll(() => service.ready).toBe(true);
  expect(log.warnings).toEqual([expect.stringContaining('refused the login of "node"; check the user and the')]);
  expect(log.warnings[0]).not.toContain("secret");
});

test("repeated refusals are logged once", async () => {
  let attempts = 0;
  const url = await fakeBroker((socket) => {
    attempts++;
    socket.end(connack(5));
  });
  const log = recordingLog();
  const service = keepConnected({ url }, { clientId: "service", log });
  onTestFinished(() => service.close());
  await expect.poll(() => attempts).toBeGreaterThanOrEqual(3);
  expect(log.warnings).toEqual([expect.stringContaining("it wants a user and a password")]);
});

test("a refused subscription is not taken for readiness", async () => {
  const url = await fakeBroker((socket) => {
    socket.write(connack(0));
    socket.once("data", (packet) => socket.write(Buffer.from([0x90, 3, packet[2], packet[3], 0x80])));
  });
  const subscription = { filters: ["road"], receive() {} };
  await expect(connect({ url }, { clientId: "command", log: recordingLog(), subscription })).rejects.toThrow(
    /refused the subscription to road; allow it in its ACL/,
  );
});

test("a port that is no broker's is a clear failure", async () => {
  const url = await fakeBroker((socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n"));
  for (const [scheme, fix] of Object.entries({
    mqtt: "check that it runs",
    mqtts: "does not speak TLS; try mqtt://",
  })) {
    await expect(
      connect({ url: url.replace("mqtt", scheme) }, { clientId: "command", log: recordingLog() }),
    ).rejects.toThrow(new RegExp(`cannot reach the broker at .*${fix}`, "s"));
  }
});

test("a broker that stops reading cannot fill our memory or keep us from closing", async () => {
  const url = await fakeBroker((socket) => socket.pause().write(connack(0)));
  const connection = await connect({ url }, { clientId: "command", log: recordingLog() });
  const megabyte = { padding: "x".repeat(2 ** 20) };
  const accepted = Array.from({ length: 50 }, () => connection.publish("road", megabyte)).filter(Boolean);
  expect(accepted.length).toBeLessThan(25);
  await connection.close();
});

test("a broker's URL gives host, port and transport", () => {
  expect(addressOf("mqtt://pi")).toEqual({ host: "pi", port: 1883, secure: false });
  expect(addressOf("mqtts://pi/")).toEqual({ host: "pi", port: 8883, secure: true });
  expect(addressOf("mqtt://[::1]:99")).toEqual({ host: "::1", port: 99, secure: false });
});

test.each(["mqtt://me:secret@pi", "mqtt://me:secret/@pi", "mqtt://pi?password=secret", "pi:1883", "http://pi", ""])(
  "the URL %j is refused without being repeated",
  (url) => {
    expect(() => addressOf(url, "--broker")).toThrow(/^--broker (?!.*secret)/);
  },
);
