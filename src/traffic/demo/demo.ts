import type { MonitorSettings } from "../../adapters/monitors/monitor.ts";
import type { Plant } from "../../core/model/plant.ts";
import type { PolicyName } from "../../core/settings.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { withTeardown } from "../../util/async.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { runVehicles, type Tally } from "../vehicles.ts";
import { type LocalClusterOptions, startLocalCluster } from "./local-cluster.ts";
import { type DemoPlan, loadUntil, MESSAGE_COST, OBJECTIVE, REPLICAS } from "./plan.ts";
import { type ScalerOptions, startScaler } from "./scaler.ts";

export interface DemoOptions extends Omit<LocalClusterOptions, "messageCost">, Pick<ScalerOptions, "listen"> {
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
  /** With the next three, what a backtest of the run needs. */
  readonly window: number;
  readonly interval: number;
  /** As the daemon had learned them by the end. */
  readonly serviceTime: number | null;
  readonly startup: number | null;
}

/** Seconds that a vehicle waits for a reply. */
const REPLY_TIMEOUT = 10;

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
    const counts = [cluster.platform.replicas("gatherer").replicas];
    const learned: Pick<Plant, "serviceTime" | "startup"> = { serviceTime: null, startup: null };
    const scaler: ScalerOptions = {
      ...options,
      ...plan,
      decisionScaling: options.decision === "gateway" ? "policy" : "none",
      replicas: REPLICAS,
      objective: OBJECTIVE,
      pastLoad: (end) => loadUntil(plan, end, 0),
      onRound({ targets: { gatherer } }) {
        if (!gatherer || gatherer.replicas === null) return;
        if (gatherer.replicas !== counts.at(-1)) counts.push(gatherer.replicas);
        learned.serviceTime = gatherer.model?.serviceTime ?? null;
        learned.startup = gatherer.model?.startup ?? null;
        options.onStep(monotonicSeconds() - began.time, gatherer);
      },
    };
    // Set again once the daemon runs, since starting Prometheus is no part of the run.
    let began = { time: monotonicSeconds(), replicaSeconds: 0 };
    const url = await startScaler(scaler, cluster, teardown);
    began = { time: monotonicSeconds(), replicaSeconds: cluster.platform.replicaSeconds("gatherer") };
    options.onStart(url);

    const { load, duration, window, interval } = plan;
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
    // No round has read the last write back.
    counts.push(cluster.platform.replicas("gatherer").replicas);
    return {
      ...tally,
      ...summarise(counts),
      replicaSeconds: cluster.platform.replicaSeconds("gatherer") - began.replicaSeconds,
      seconds: monotonicSeconds() - began.time,
      window,
      interval,
      ...learned,
    };
  });
}
