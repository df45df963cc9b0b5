// The provider with child processes for replicas. It stands in for the gateway too.

import { Registry } from "prom-client";
import type { FunctionSpec } from "../../adapters/platforms/openfaas/function.ts";
import type { ReplicaStatus } from "../../adapters/platforms/platform.ts";
import type { Address } from "../../util/address.ts";
import { packagePath } from "../../util/files.ts";
import type { Credentials } from "../api.ts";
import type { AsyncSettings } from "../async/async-calls.ts";
import { routerMetrics } from "../router/metrics.ts";
import { DEFAULT_LIMITS, Router, type RouterLimits } from "../router/router.ts";
import { serveProvider } from "../server.ts";
import { LocalBackend, type LocalOptions } from "./backend.ts";
import { gatewayMetrics } from "./gateway-metrics.ts";

export interface LocalPlatformOptions extends LocalOptions {
  readonly address: Address;
  readonly credentials: Credentials;
  readonly limits?: Partial<RouterLimits>;
  readonly queue?: AsyncSettings | undefined;
}

export interface LocalPlatform {
  readonly url: string;
  readonly natsPort: number | undefined;
  /** The summed lifetime of a function's processes, starting and draining ones included. Holds after `close`. */
  replicaSeconds(name: string): number;
  replicas(name: string): ReplicaStatus;
  /** Drains every replica, then stops listening. */
  close(): Promise<void>;
}

export async function startLocalPlatform(options: LocalPlatformOptions): Promise<LocalPlatform> {
  const registry = new Registry();
  const counters = [routerMetrics(registry), gatewayMetrics(registry, () => backend.list())];
  const router = new Router({ ...DEFAULT_LIMITS, ...options.limits }, counters);
  const backend: LocalBackend = new LocalBackend(options, router, () => server.url);
  const server = await serveProvider({ ...options, backend, router, registry });
  return {
    url: server.url,
    natsPort: server.asyncCalls?.natsPort,
    replicaSeconds: (name) => backend.poolOf(name)?.replicaSeconds ?? 0,
    replicas: (name) => backend.poolOf(name)?.status ?? { replicas: 0, ready: 0 },
    async close() {
      await Promise.all([server.asyncCalls?.close(), backend.close()]);
      await server.close();
    },
  };
}

const BUNDLED_IMAGE = /^(?:\S+\/)?fuzzyscale-(gatherer|decision|calc|metrics|fuzzy)(?::[\w.-]+)?$/;

/** A `commandFor` that runs the image `[REGISTRY/]fuzzyscale-NAME[:TAG]` from this package's own bundle. */
export function bundledFunction({ image }: FunctionSpec): string[] | null {
  const name = BUNDLED_IMAGE.exec(image)?.[1];
  return name ? [process.execPath, packagePath("dist", "functions", `${name}.mjs`)] : null;
}
