import { onTestFinished } from "vitest";
import { serve } from "../../src/util/http-server.ts";

export const LOOPBACK = { host: "127.0.0.1", port: 0 };

/** An HTTP server on a free loopback port, closed after the test. */
export async function server(handler) {
  const running = await serve(LOOPBACK, handler);
  onTestFinished(() => running.close());
  return running;
}
