import { setMaxListeners } from "node:events";
import type { Registry } from "prom-client";
import type { Address } from "../util/address.ts";
import { pause } from "../util/async.ts";
import { HttpError, type HttpServer, pathOf, rateLimited, sendText, serve } from "../util/http-server.ts";
import type { Logger } from "../util/log.ts";
import { hostRefusal, isLoopback } from "../util/own-names.ts";
import { type Credentials, managementRoutes } from "./api.ts";
import { type AsyncCalls, type AsyncSettings, startAsyncCalls } from "./async/async-calls.ts";
import type { Backend } from "./backend.ts";
import type { Router } from "./router/router.ts";

export interface ProviderParts {
  readonly address: Address;
  readonly credentials: Credentials;
  readonly backend: Backend;
  readonly router: Router;
  readonly registry: Registry;
  readonly log: Logger;
  /** Without it, there is no /async-function/. */
  readonly queue?: AsyncSettings | undefined;
}

export interface ProviderServer extends HttpServer {
  readonly asyncCalls: AsyncCalls | undefined;
}

/** Calls to functions have limits of their own. */
const REQUESTS_PER_SECOND = 2000;
/** The gateway keeps an idle connection for 90 s, and fails a POST that it sends just as we close one. */
const KEEP_ALIVE_SECONDS = 120;
/** So before we close, each reply says for this long that its connection ends. Few are then left to close unannounced. */
const CLOSE_NOTICE_SECONDS = 1;

/** Serves calls, management and metrics on one port, as the gateway expects of a provider. */
export async function serveProvider({
  address,
  credentials,
  backend,
  router,
  registry,
  log,
  queue,
}: ProviderParts): Promise<ProviderServer> {
  const asyncCalls = queue && (await startAsyncCalls({ ...queue, router, log }));
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const manage = managementRoutes(backend, credentials, closing.signal, asyncCalls !== undefined);
  const answer = rateLimited(REQUESTS_PER_SECOND, async (request, response) => {
    const path = pathOf(request);
    if (path.startsWith("/system/")) return manage(request, response);
    if (asyncCalls && path.startsWith("/async-function/")) return asyncCalls.take(request, response);
    if (path !== "/metrics") throw new HttpError(404, "404 page not found");
    sendText(response, 200, await registry.metrics(), registry.contentType);
  });
  // On a network, functions are there to be called by any name, and the router hands that name on to them.
  const isPrivate = isLoopback(address.host);
  const server = await serve(
    address,
    (request, response) => {
      if (closing.signal.aborted) response.shouldKeepAlive = false;
      const refusal = isPrivate && hostRefusal(request.headers.host, address.host);
      if (refusal) throw new HttpError(403, refusal);
      if (router.take(request, response)) return;
      return pathOf(request) === "/healthz" ? sendText(response, 200, "OK\n") : answer(request, response);
    },
    // The high-water mark is Node 20's. Later ones would buffer four times as much for each queued call.
    { keepAliveTimeout: KEEP_ALIVE_SECONDS * 1000, highWaterMark: 16 * 1024 },
  ).catch(async (error: unknown) => {
    await asyncCalls?.close();
    throw error;
  });
  return {
    url: server.url,
    asyncCalls,
    async close(graceSeconds = 0) {
      closing.abort();
      router.endKeepAlive();
      const finishing = asyncCalls?.close();
      if (graceSeconds > 0) await pause(CLOSE_NOTICE_SECONDS);
      await Promise.all([server.close(graceSeconds), finishing]);
    },
  };
}
