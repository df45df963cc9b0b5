// The traffic application on one machine: a broker, the local platform with the functions, a node agent, and the
// real daemon in this process.
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runAgent } from "../adapters/agent/agent.ts";
import { hostAt } from "../adapters/agent/host.ts";
import { withoutThermometer } from "../adapters/agent/sensors.ts";
import { monitorFor } from "../adapters/monitors/create-monitor.ts";
import type { Monitor, MonitorSettings } from "../adapters/monitors/monitor.ts";
import { startPrometheus } from "../adapters/monitors/prometheus/server.ts";
import { startEmbeddedBroker, startMosquitto } from "../adapters/mqtt/local-brokers.ts";
import { ensureDeployed } from "../adapters/platforms/openfaas/deploy.ts";
import { Gateway } from "../adapters/platforms/openfaas/gateway.ts";
import { readStack } from "../adapters/platforms/openfaas/stack.ts";
import type { GatewaySettings, PlatformSettings } from "../adapters/platforms/platform.ts";
import { type Config, configSchema } from "../config/config.ts";
import type { Calibration } from "../core/calibration.ts";
import type { PolicyName, ReplicaRange } from "../core/settings.ts";
import { type DaemonOptions, startDaemon } from "../daemon/daemon.ts";
import { bundledFunction, type LocalPlatform, startLocalPlatform } from "../provider/local/platform.ts";
import type { Trace } from "../traces/trace.ts";
import type { Address } from "../util/address.ts";
import { pause, type Teardown, withDeadline } from "../util/async.ts";
import { Failure } from "../util/errors.ts";
import { packagePath } from "../util/files.ts";
import type { Logger } from "../util/log.ts";
import { SYSTEM_CLOCK } from "../util/time.ts";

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
  readonly gateway: PlatformSettings & GatewaySettings;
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
  const host = withoutThermometer(hostAt("/", "vcgencmd"));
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

  const gateway: PlatformSettings & GatewaySettings = {
    type: "openfaas",
    url: platform.url,
    user: credentials.user,
    password,
  };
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

export interface ScalerOptions extends Pick<DaemonOptions, "log" | "onRound"> {
  readonly policy: PolicyName;
  /** How the decision function is scaled: not at all, with the gatherer as in the paper, or by its own calls. */
  readonly decisionScaling: "none" | "group" | "policy";
  readonly monitor: MonitorSettings["type"];
  /** The gatherer's. */
  readonly replicas: ReplicaRange;
  readonly objective: number;
  readonly window: number;
  readonly interval: number;
  /** Where the dashboard is served. By default, on any free loopback port. */
  readonly listen?: Address | undefined;
  /** These two stand in for the history that a cluster this young does not have. Each message is one decision. */
  readonly calibration: Calibration | null;
  /** The load up to the wall time `end`. Without it, the monitor's own is used. */
  pastLoad?(end: number): Trace;
}

/** The part of the roundtrip's objective that is left for the call to the decision function. */
const DECISION_SHARE = 1 / 8;

function configFor(options: ScalerOptions, cluster: LocalCluster): Config {
  const { policy, decisionScaling, replicas, objective, window, interval } = options;
  const leader = "gatherer";
  const metrics = { preset: "traffic", url: options.monitor === "scrape" ? cluster.metricsUrl : undefined };
  const decision = { name: "decision", replicas: { max: 2 } };
  const decisions = {
    none: [],
    group: [{ ...decision, group: { leader, defaultScale: 0.25 } }],
    // Its calls pass the router, whose metrics need no setting.
    policy: [{ ...decision, policy, slo: { latency: DECISION_SHARE * objective } }],
  };
  const config = configSchema(cluster.directory).parse({
    interval,
    window,
    calibration: { minimum: 0 },
    api: { listen: 0 },
    targets: [
      { name: leader, policy, concurrency: 1, slo: { latency: objective }, replicas, metrics },
      { name: "calc", replicas: { min: 0, max: 2 }, group: { leader, inverse: true, defaultScale: 0.25 } },
      ...decisions[decisionScaling],
    ],
  });
  return { ...config, api: { ...config.api, listen: options.listen ?? config.api.listen } };
}

async function startMonitor(
  { calibration, pastLoad, monitor: type }: ScalerOptions,
  config: Config,
  cluster: LocalCluster,
  teardown: Teardown,
): Promise<Monitor> {
  let url = `${cluster.platform.url}/metrics`;
  if (type === "prometheus") {
    const prometheus = await startPrometheus({ scrape: [url, cluster.metricsUrl], scrapeInterval: config.window / 5 });
    teardown.add(() => prometheus.close());
    url = prometheus.url;
  }
  const began = SYSTEM_CLOCK.wall();
  const live = monitorFor(config, { type, url });
  return {
    read: (target, signal) => live.read(target, signal),
    nodes: live.nodes?.bind(live),
    calibrate: async () => calibration,
    history: async (target, range, signal) => pastLoad?.(began) ?? live.history(target, range, signal),
    close: () => live.close(),
  };
}

/** Returns the daemon's URL. Stopping it is left to `teardown`. */
export async function startScaler(options: ScalerOptions, cluster: LocalCluster, teardown: Teardown): Promise<string> {
  const { log, onRound } = options;
  const config = configFor(options, cluster);
  const monitor = await startMonitor(options, config, cluster, teardown);
  const stop = new AbortController();
  const platform = new Gateway(cluster.gateway);
  const daemon = await startDaemon({ config, monitor, platform, log, onRound }, stop.signal);
  teardown.add(() => {
    stop.abort();
    return daemon.stopped;
  });
  return daemon.url;
}
