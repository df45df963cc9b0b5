// An OpenFaaS provider whose replicas are child processes, together with the gateway's call route and metrics.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Address } from "../../support/address.ts";
import { HttpError, pathOf, sendText, serve } from "../../support/http-server.ts";
import { rateLimited } from "../../support/rate-limit.ts";
import type { ReplicaStatus } from "../platform.ts";
import { type DeploymentOptions, Deployments } from "./deployments.ts";
import { gatewayMetrics } from "./metrics.ts";
import { type Credentials, providerRoutes } from "./provider.ts";

export interface LocalPlatformOptions extends DeploymentOptions {
  readonly address: Address;
  readonly credentials: Credentials;
}

export interface LocalPlatform {
  readonly url: string;
  /** The summed lifetime of a function's processes, starting and draining ones included. Holds after `close`. */
  replicaSeconds(name: string): number;
  replicas(name: string): ReplicaStatus;
  /** Drains every replica, then stops listening. */
  close(): Promise<void>;
}

/** Calls to functions are the load that is measured, and are not limited. */
const REQUESTS_PER_SECOND = 2000;
const CALL = /^\/function\/([^/?]+)\/?(.*)$/;

export async function startLocalPlatform(options: LocalPlatformOptions): Promise<LocalPlatform> {
  const deployments = new Deployments(options, (): string => server.url);
  const metrics = gatewayMetrics(deployments);
  const manage = providerRoutes(deployments, options.credentials);

  async function invoke(request: IncomingMessage, response: ServerResponse, name: string, path: string): Promise<void> {
    // As in the gateway, the wait is not in the metrics.
    await deployments.wake(name, () => !response.destroyed);
    if (response.destroyed) return;
    // An unknown name is refused before it is counted, or callers could make series without end.
    const upstream = deployments.get(name).pool.next();
    const ended = metrics.started(name);
    let status = 503;
    try {
      if (!upstream) throw new HttpError(status, `no replica of ${name} is ready`);
      status = await upstream.forward(request, response, path);
    } finally {
      ended(status);
    }
  }

  const answer = rateLimited(REQUESTS_PER_SECOND, async (request, response) => {
    const path = pathOf(request);
    if (path.startsWith("/system/")) return manage(request, response);
    if (path !== "/metrics") throw new HttpError(404, "404 page not found");
    sendText(response, 200, await metrics.registry.metrics(), metrics.registry.contentType);
  });

  const server = await serve(options.address, async (request, response) => {
    const [, name, rest] = CALL.exec(request.url ?? "") ?? [];
    if (name) return invoke(request, response, name, `/${rest}`);
    return pathOf(request) === "/healthz" ? sendText(response, 200, "OK\n") : answer(request, response);
  });

  return {
    url: server.url,
    replicaSeconds: (name) => deployments.find(name)?.pool.replicaSeconds ?? 0,
    replicas: (name) => deployments.find(name)?.pool.status ?? { replicas: 0, ready: 0 },
    async close() {
      await deployments.close();
      await server.close();
    },
  };
}
