import type { Registry } from "prom-client";
import { type Address, HttpError, type HttpServer, pathOf, sendJson, sendText, serve } from "../support/http-server.ts";

export interface ApiSources {
  readonly registry: Registry;
  status(): object;
  /** Whether the loop turns. A fault outside does not count: restarting the daemon would not mend it. */
  isHealthy(): boolean;
}

export function serveApi(address: Address, { registry, status, isHealthy }: ApiSources): Promise<HttpServer> {
  return serve(address, async (request, response) => {
    if (request.method !== "GET" && request.method !== "HEAD") throw new HttpError(405, "only GET is served");
    switch (pathOf(request)) {
      case "/healthz":
        return isHealthy()
          ? sendText(response, 200, "ok\n")
          : sendText(response, 503, "the control loop has stalled\n");
      case "/metrics":
        return sendText(response, 200, await registry.metrics(), registry.contentType);
      case "/status":
        return sendJson(response, 200, status());
      default:
        throw new HttpError(404, "no such route; there are /status, /metrics and /healthz");
    }
  });
}
