import { once } from "node:events";
import { get } from "node:http";
import { onTestFinished } from "vitest";
import { serve } from "../../src/util/http-server.ts";

export const LOOPBACK = { host: "127.0.0.1", port: 0 };

/** An HTTP server on a free loopback port, closed after the test. */
export async function server(handler) {
  const running = await serve(LOOPBACK, handler);
  onTestFinished(() => running.close());
  return running;
}

/** The status of a GET that calls the server `host`, as a browser would after DNS rebinding. */
export async function statusAs(host, url) {
  const [reply] = await once(get(url, { headers: { host }, agent: false }), "response");
  return reply.resume().statusCode;
}
