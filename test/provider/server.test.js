import { once } from "node:events";
import { Agent, get } from "node:http";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { serveProvider } from "../../src/provider/server.ts";
import { LOOPBACK, statusAs } from "../support/servers.js";
import { heldReplica, routed } from "./router-support.js";

test("a provider that stops tells its callers so, and answers a call on a connection that it had kept alive", async () => {
  const { router, add } = await routed();
  const replica = await heldReplica();
  await add(replica);
  const provider = await serveProvider({ address: LOOPBACK, backend: {}, router, registry: new Registry() });
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const connectionAfter = async (path) => {
    const [reply] = await once(get(provider.url + path, { agent }), "response");
    await once(reply.resume(), "end");
    return reply.headers.connection;
  };
  const running = connectionAfter("/function/f");
  await expect.poll(() => replica.calls.length).toBe(1);
  expect(await connectionAfter("/healthz")).toBe("keep-alive");

  const closed = provider.close(30);
  expect(await connectionAfter("/healthz")).toBe("close");
  replica.calls[0].response.end();
  expect(await running).toBe("close");
  await closed;
});

test("a provider on loopback answers only to its own names", async () => {
  const { router } = await routed();
  const provider = await serveProvider({ address: LOOPBACK, backend: {}, router, registry: new Registry() });
  onTestFinished(() => provider.close());
  for (const path of ["/metrics", "/function/f"])
    expect(await statusAs("rebound.example", provider.url + path)).toBe(403);
  expect(await statusAs("localhost:1", `${provider.url}/metrics`)).toBe(200);
});
