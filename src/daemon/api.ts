import type { IncomingMessage } from "node:http";
import type { Registry } from "prom-client";
import {
  type Address,
  type Handler,
  HttpError,
  type HttpServer,
  pathOf,
  sendJson,
  sendText,
  serve,
} from "../support/http-server.ts";
import { rateLimited } from "../support/rate-limit.ts";
import { EXPLAIN_PATH, type Explainer } from "./explaining.ts";
import { ORDER_PATH, type OrderReply } from "./orders.ts";

const REQUESTS_PER_SECOND = 100;

export interface ApiSources {
  readonly registry: Registry;
  status(): object;
  /** Whether the loop turns. A fault outside does not count: restarting the daemon would not mend it. */
  isHealthy(): boolean;
  order(request: IncomingMessage, route: RegExpExecArray): Promise<OrderReply>;
  readonly explain: Explainer;
}

export function serveApi(
  address: Address,
  { registry, status, isHealthy, order, explain }: ApiSources,
): Promise<HttpServer> {
  const routes: Handler = async (request, response) => {
    const route = ORDER_PATH.exec(pathOf(request));
    if (route) {
      if (request.method !== "POST") throw new HttpError(405, "only POST is served here");
      response.setHeader("www-authenticate", "Bearer");
      return sendJson(response, 200, await order(request, route));
    }
    if (request.method !== "GET" && request.method !== "HEAD") throw new HttpError(405, "only GET is served here");
    const asked = EXPLAIN_PATH.exec(pathOf(request));
    if (asked) return sendJson(response, 200, await explain(request, asked));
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
        throw new HttpError(
          404,
          "no such route; there are /status, /metrics, /healthz and /targets/NAME/explain, pause, pin and resume",
        );
    }
  };
  const limited = rateLimited(REQUESTS_PER_SECOND, routes);
  return serve(address, (request, response) => (pathOf(request) === "/healthz" ? routes : limited)(request, response));
}
