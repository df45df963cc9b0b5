// The provider with Swarm tasks for replicas.
import { Registry } from "prom-client";
import { Engine } from "../../adapters/platforms/swarm/engine.ts";
import type { Address } from "../../util/address.ts";
import { pause } from "../../util/async.ts";
import type { Logger } from "../../util/log.ts";
import type { Credentials } from "../api.ts";
import type { AsyncSettings } from "../async/async-calls.ts";
import { routerMetrics } from "../router/metrics.ts";
import { Router, type RouterLimits } from "../router/router.ts";
import { serveProvider } from "../server.ts";
import { SwarmBackend } from "./backend.ts";
import { Docker } from "./docker.ts";
import { Watcher } from "./watcher.ts";

export interface SwarmProviderOptions {
  readonly address: Address;
  readonly credentials: Credentials;
  readonly socket: string;
  readonly limits: RouterLimits;
  readonly log: Logger;
  readonly queue?: AsyncSettings | undefined;
  /** OpenFaaS functions listen on 8080. */
  readonly replicaPort?: number;
}

export interface SwarmProvider {
  readonly url: string;
  /** Stops listening, and lets the open calls finish. The functions run on. */
  close(): Promise<void>;
}

/** For the last bytes of a reply, and the replica's own exit. */
const GRACE_MARGIN_SECONDS = 5;
const FIRST_PROBES_SECONDS = 5;

export async function startSwarmProvider(options: SwarmProviderOptions): Promise<SwarmProvider> {
  const { socket, limits, log, replicaPort = 8080 } = options;
  const graceSeconds = limits.callSeconds + GRACE_MARGIN_SECONDS;
  const shared = { docker: new Docker(new Engine({ socket })), replicaPort, graceSeconds, log };
  const registry = new Registry();
  const router = new Router(limits, [routerMetrics(registry)]);
  const watcher = new Watcher(shared, router);
  await watcher.round();
  const stop = new AbortController();
  const watching = watcher.run(stop.signal);
  const stopWatching = (): Promise<void> => {
    stop.abort();
    return watching;
  };

  // Or the daemon's first look would find functions without a ready replica.
  const isProbed = (): boolean => [...watcher.functions.values()].every((one) => one.isProbed);
  for (let waited = 0; !isProbed() && waited < FIRST_PROBES_SECONDS; waited += 0.05) await pause(0.05);

  const backend = new SwarmBackend(shared, watcher);
  const server = await serveProvider({ ...options, backend, router, registry }).catch(async (error: unknown) => {
    await stopWatching();
    throw error;
  });
  return {
    url: server.url,
    async close() {
      await server.close(graceSeconds);
      await stopWatching();
    },
  };
}
