import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { Registry } from "prom-client";
import { expect, onTestFinished } from "vitest";
import { routerMetrics } from "../../src/provider/router/metrics.ts";
import { DEFAULT_LIMITS, Router } from "../../src/provider/router/router.ts";
import { server } from "../support/servers.js";

/** The value of one series in a page of metrics. */
export function seriesIn(page, name, labels = {}) {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
  const line = page
    .split("\n")
    .find((one) => one.startsWith(`fuzzyscale_router_${name}{`) && pairs.every((pair) => one.includes(pair)));
  return line && Number(line.split(" ").at(-1));
}

/** A replica that keeps each call in `calls` for the test to answer. */
export async function heldReplica() {
  const calls = [];
  const running = await server((request, response) => {
    if (request.url === "/_/health") response.end();
    else calls.push({ request, response, path: request.url });
  });
  return { ...running, calls, port: Number(new URL(running.url).port) };
}

/** A replica that passes its probe, and hands the socket of any other request to `misbehave`. */
export async function rawReplica(misbehave) {
  const sockets = new Set();
  const listener = createServer((socket) => {
    sockets.add(socket.on("error", () => {}));
    socket.on("data", (bytes) => {
      if (String(bytes).startsWith("GET /_/health")) socket.end("HTTP/1.1 200 OK\r\n\r\n");
      else misbehave(socket, String(bytes));
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: listener.address().port };
}

/** A router alone, with the function "f". */
export async function routed(limits = {}) {
  const registry = new Registry();
  const router = new Router({ ...DEFAULT_LIMITS, ...limits }, [routerMetrics(registry)]);
  const { url } = await server((request, response) => router.take(request, response));
  const route = router.open("f", () => {});
  return {
    url,
    router,
    route,
    async add({ port }, concurrency = null, to = route) {
      const upstream = to.add({ host: "127.0.0.1", port, concurrency, healthPath: "/_/health" });
      onTestFinished(() => upstream.retire());
      await expect.poll(() => upstream.isReady).toBe(true);
      return upstream;
    },
    /** Starts a call on a connection of its own, whose body the test writes. */
    open: (path = "f", options = {}) =>
      request(`${url}/function/${path}`, { agent: false, ...options }).on("error", () => {}),
    /** Gives the status, headers and body. */
    async call(path = "f", options = {}) {
      const [reply] = await once(
        request(`${url}/function/${path}`, { agent: false, ...options }).end(options.body),
        "response",
      );
      return { status: reply.statusCode, headers: reply.headers, body: await text(reply) };
    },
    series: async (name, labels) => seriesIn(await registry.metrics(), name, labels),
  };
}
