// The real daemon, in this process, scaling the application on a local cluster.

import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import type { Monitor, MonitorSettings } from "../../adapters/monitors/monitor.ts";
import { startPrometheus } from "../../adapters/monitors/prometheus/server.ts";
import { Gateway } from "../../adapters/platforms/openfaas/gateway.ts";
import { type Config, configSchema } from "../../config/config.ts";
import type { Calibration } from "../../core/policies/fuzzy/calibration.ts";
import type { PolicyName, ReplicaRange } from "../../core/settings.ts";
import { type DaemonOptions, startDaemon } from "../../daemon/daemon.ts";
import type { Trace } from "../../traces/trace.ts";
import type { Address } from "../../util/address.ts";
import type { Teardown } from "../../util/async.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import type { LocalCluster } from "./local-cluster.ts";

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
      { name: leader, policy, slo: { latency: objective }, replicas, metrics },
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
