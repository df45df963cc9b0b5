import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/util/address.ts";

test("ports that are asked for together differ, and none is one that the system hands out", async () => {
  const ports = await Promise.all(Array.from({ length: 20 }, freePort));
  expect(new Set(ports).size).toBe(20);
  expect(Math.max(...ports)).toBeLessThan(32768);
});

test("a port that is in use is passed over", async () => {
  const taken = (await freePort()) + 1;
  // If this fails, someone else holds the port, which does as well.
  const server = createServer().listen(taken, "127.0.0.1");
  await once(server, "listening").catch(() => {});
  onTestFinished(() => void server.close());
  expect(await freePort()).not.toBe(taken);
});
