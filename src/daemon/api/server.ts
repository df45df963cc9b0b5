// The daemon's routes. See docs/operations.md.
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
} from "../../support/http-server.ts";
import { rateLimited } from "../../support/rate-limit.ts";
import type { Status } from "../status.ts";
import type { OrderReply } from "./orders.ts";
import { PAGE_FILES, sendPageFile } from "./page.ts";

const REQUESTS_PER_SECOND = 100;
const TARGET_PATH = /^\/targets\/([^/]+)\/([^/]+)$/;
const ORDERS: readonly string[] = ["pause", "pin", "resume"];

/** Answers GET /targets/NAME/KIND?QUERY. */
export type Question = (target: string, query: URLSearchParams) => object | Promise<object>;

export interface ApiSources {
  readonly registry: Registry;
  status(): Status;
  /** Whether the loop turns. A fault outside does not count: restarting the daemon would not mend it. */
  isHealthy(): boolean;
  /** By kind. */
  readonly questions: ReadonlyMap<string, Question>;
  /** Carries out POST /targets/NAME/KIND. */
  order(request: IncomingMessage, target: string, kind: string): Promise<OrderReply>;
}

function nameIn(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw new HttpError(400, "the target's name is not properly percent-encoded");
  }
}

export function serveApi(address: Address, sources: ApiSources): Promise<HttpServer> {
  const { registry, status, isHealthy, questions, order } = sources;
  const routes: Handler = async (request, response) => {
    const path = pathOf(request);
    const [, name = "", kind = ""] = TARGET_PATH.exec(path) ?? [];
    if (ORDERS.includes(kind)) {
      if (request.method !== "POST") throw new HttpError(405, "only POST is served here");
      response.setHeader("www-authenticate", "Bearer");
      return sendJson(response, 200, await order(request, nameIn(name), kind));
    }
    if (request.method !== "GET" && request.method !== "HEAD") throw new HttpError(405, "only GET is served here");
    const question = questions.get(kind);
    if (question) {
      const query = new URLSearchParams(request.url?.slice(path.length));
      return sendJson(response, 200, await question(nameIn(name), query));
    }
    const file = PAGE_FILES.get(path);
    if (file) return sendPageFile(response, file);
    switch (path) {
      case "/healthz":
        return isHealthy()
          ? sendText(response, 200, "ok\n")
          : sendText(response, 503, "the control loop has stalled\n");
      case "/metrics":
        return sendText(response, 200, await registry.metrics(), registry.contentType);
      case "/status":
        return sendJson(response, 200, status());
      default: {
        const kinds = [...questions.keys(), ...ORDERS].join(", ");
        throw new HttpError(404, `no such route; there are /, /status, /metrics, /healthz and /targets/NAME/${kinds}`);
      }
    }
  };
  const limited = rateLimited(REQUESTS_PER_SECOND, routes);
  return serve(address, (request, response) => (pathOf(request) === "/healthz" ? routes : limited)(request, response));
}
