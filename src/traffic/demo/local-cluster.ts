// The traffic application on one machine: a broker, the local platform with the functions, and a node agent.
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runAgent } from "../../adapters/agent/agent.ts";
import { hostAt } from "../../adapters/agent/sensors.ts";
import { startEmbeddedBroker, startMosquitto } from "../../adapters/mqtt/local-brokers.ts";
import { ensureDeployed } from "../../adapters/platforms/openfaas/deploy.ts";
import { Gateway } from "../../adapters/platforms/openfaas/gateway.ts";
import { readStack } from "../../adapters/platforms/openfaas/stack.ts";
import type { GatewaySettings } from "../../adapters/platforms/platform.ts";
import { bundledFunction } from "../../provider/local/bundled.ts";
import { type LocalPlatform, startLocalPlatform } from "../../provider/local/platform.ts";
import type { Teardown } from "../../util/async.ts";
import { pause, withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import type { Logger } from "../../util/log.ts";

export const BROKERS = { embedded: startEmbeddedBroker, mosquitto: startMosquitto } as const;
export const DECISION_MODES = ["inline", "gateway"] as const;
export type DecisionMode = (typeof DECISION_MODES)[number];

export interface LocalClusterOptions {
  readonly broker: keyof typeof BROKERS;
  readonly decision: DecisionMode;
  /** Seconds that the gatherer waits per message. */
  readonly messageCost: number;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export interface LocalCluster {
  readonly brokerUrl: string;
  readonly platform: LocalPlatform;
  readonly gateway: GatewaySettings;
  /** The application's metrics page. */
  readonly metricsUrl: string;
  /** For files that end with the cluster. */
  readonly directory: string;
}

const START_TIMEOUT = 60;

/** Resolves once a replica of every function serves. What it has started is left to `teardown`, also if it fails. */
export async function startLocalCluster(options: LocalClusterOptions, teardown: Teardown): Promise<LocalCluster> {
  const { log } = options;
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-"));
  teardown.add(() => rm(directory, { recursive: true, force: true }));
  const broker = await BROKERS[options.broker]();
  teardown.add(() => broker.close());

  const stopAgent = new AbortController();
  const host = hostAt("/", "vcgencmd");
  const agent = runAgent({ broker, name: "local", interval: 1, host, signal: stopAgent.signal, log });
  teardown.add(() => {
    stopAgent.abort();
    return agent;
  });

  const credentials = { user: "admin", password: randomBytes(24).toString("hex") };
  const password = { file: join(directory, "password") };
  await writeFile(password.file, credentials.password, { mode: 0o600 });
  const platform = await startLocalPlatform({
    address: { host: "127.0.0.1", port: 0 },
    credentials,
    commandFor: bundledFunction,
    log,
  });
  teardown.add(() => platform.close());

  const gateway: GatewaySettings = { type: "openfaas", url: platform.url, user: credentials.user, password };
  const specs = readStack(packagePath("functions", "stack.yml"), {
    MQTT_URL: broker.url,
    GATEWAY_URL: platform.url,
    DECISION_MODE: options.decision,
    MESSAGE_COST: `${options.messageCost}s`,
    COST_MODE: "wait",
  });
  await withDeadline(START_TIMEOUT, options.signal, async (signal) => {
    for (const spec of specs) await ensureDeployed(new Gateway(gateway), spec, signal);
    for (const { service } of specs) {
      while (platform.replicas(service).ready === 0) {
        if (signal.aborted) throw new Failure(`the function ${service} did not start`);
        await pause(0.02, signal);
      }
    }
  });
  return {
    brokerUrl: broker.url,
    platform,
    gateway,
    metricsUrl: `${platform.url}/function/metrics/appmetrics`,
    directory,
  };
}
