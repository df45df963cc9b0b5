import { type Config, configSchema } from "../../config/config.ts";
import type { PolicyName } from "../../control/settings.ts";
import { monitorFor } from "../../daemon/adapters.ts";
import { startDaemon } from "../../daemon/daemon.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import type { Monitor, MonitorSettings } from "../../monitors/monitor.ts";
import { startPrometheus } from "../../monitors/prometheus-server.ts";
import { Gateway } from "../../platforms/openfaas/gateway.ts";
import { monotonicSeconds } from "../../support/clock.ts";
import { type Teardown, withTeardown } from "../../support/teardown.ts";
import { type LocalCluster, type LocalClusterOptions, startLocalCluster } from "../local-cluster.ts";
import { runVehicles, type Tally } from "../vehicles.ts";
import { type DemoPlan, MESSAGE_COST, OBJECTIVE, REPLICAS } from "./plan.ts";

export interface DemoOptions extends Omit<LocalClusterOptions, "messageCost"> {
  readonly plan: DemoPlan;
  readonly policy: PolicyName;
  readonly monitor: MonitorSettings["type"];
  /** Called once everything runs, with the daemon's URL. */
  onStart(url: string): void;
  /** Called with the gatherer's status after each step. */
  onStep(elapsed: number, status: TargetStatus): void;
}

/** All of it is about the gatherer. */
export interface DemoResult extends Tally {
  readonly replicas: { readonly min: number; readonly max: number };
  readonly scaleUps: number;
  readonly scaleDowns: number;
  /** The summed lifetime of its processes, starting and draining included, over `seconds`. */
  readonly replicaSeconds: number;
  /** From the first message to the last reply. */
  readonly seconds: number;
}

/** Seconds that a vehicle waits for a reply. */
const REPLY_TIMEOUT = 10;

function configFor({ plan, policy, decision }: DemoOptions, cluster: LocalCluster): Config {
  const leader = "gatherer";
  return configSchema(cluster.directory).parse({
    interval: plan.interval,
    window: plan.window,
    calibration: { minimum: 0 },
    api: { listen: 0 },
    targets: [
      {
        name: leader,
        policy,
        slo: { latency: OBJECTIVE },
        replicas: REPLICAS,
        metrics: { preset: "traffic" },
      },
      { name: "calc", replicas: { min: 0, max: 2 }, group: { leader, inverse: true, defaultScale: 0.25 } },
      ...(decision === "gateway"
        ? [{ name: "decision", replicas: { max: 2 }, group: { leader, defaultScale: 0.25 } }]
        : []),
    ],
  });
}

/** Reads the live application, but takes its history from the trace. */
async function startMonitor(
  { plan, monitor: type }: DemoOptions,
  config: Config,
  cluster: LocalCluster,
  teardown: Teardown,
): Promise<Monitor> {
  let url = cluster.metricsUrl;
  if (type === "prometheus") {
    const prometheus = await startPrometheus({ scrape: [url], scrapeInterval: plan.window / 5 });
    teardown.add(() => prometheus.close());
    url = prometheus.url;
  }
  const live = monitorFor(config, { type, url });
  return {
    read: (target, signal) => live.read(target, signal),
    calibrate: async () => plan.calibration,
    close: () => live.close(),
  };
}

function summarise(counts: readonly number[]): Pick<DemoResult, "replicas" | "scaleUps" | "scaleDowns"> {
  const changes = counts.slice(1).map((count, index) => count - (counts[index] ?? count));
  return {
    replicas: { min: Math.min(...counts), max: Math.max(...counts) },
    scaleUps: changes.filter((change) => change > 0).length,
    scaleDowns: changes.filter((change) => change < 0).length,
  };
}

/** Plays the plan's load against the real functions while the real daemon scales them. */
export function runDemo(options: DemoOptions): Promise<DemoResult> {
  const { plan, log, signal } = options;
  return withTeardown(async (teardown) => {
    const cluster = await startLocalCluster({ ...options, messageCost: MESSAGE_COST }, teardown);
    const config = configFor(options, cluster);
    const monitor = await startMonitor(options, config, cluster, teardown);

    const began = { time: monotonicSeconds(), replicaSeconds: cluster.platform.replicaSeconds("gatherer") };
    const counts = [cluster.platform.replicas("gatherer").replicas];
    const stop = new AbortController();
    const daemon = await startDaemon(
      {
        config,
        monitor,
        platform: new Gateway(cluster.gateway),
        log,
        onRound({ targets: { gatherer } }) {
          if (!gatherer || gatherer.replicas === null) return;
          if (gatherer.replicas !== counts.at(-1)) counts.push(gatherer.replicas);
          options.onStep(monotonicSeconds() - began.time, gatherer);
        },
      },
      stop.signal,
    );
    teardown.add(() => {
      stop.abort();
      return daemon.stopped;
    });
    options.onStart(daemon.url);

    const { load, duration } = plan;
    const tally = await runVehicles({
      broker: { url: cluster.brokerUrl },
      load,
      duration,
      objective: OBJECTIVE,
      timeout: REPLY_TIMEOUT,
      seed: 1,
      signal,
      log,
    });
    return {
      ...tally,
      ...summarise(counts),
      replicaSeconds: cluster.platform.replicaSeconds("gatherer") - began.replicaSeconds,
      seconds: monotonicSeconds() - began.time,
    };
  });
}
