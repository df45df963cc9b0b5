// The demo: a day of traffic, compressed into minutes, on a local cluster for each policy.

import type { MonitorSettings } from "../adapters/monitors/monitor.ts";
import { type Calibration, calibrate } from "../core/calibration.ts";
import type { PolicyName } from "../core/settings.ts";
import type { TargetStatus } from "../daemon/status.ts";
import type { Trace } from "../traces/trace.ts";
import { type Teardown, withTeardown } from "../util/async.ts";
import { monotonicSeconds } from "../util/time.ts";
import type { Totals } from "./fleet.ts";
import { type Load, spanOf, traceLoad } from "./load.ts";
import {
  type LocalCluster,
  type LocalClusterOptions,
  type ScalerOptions,
  startLocalCluster,
  startScaler,
} from "./local-cluster.ts";
import { REPLY_TIMEOUT, runVehicles } from "./vehicles.ts";

export const REPLICAS = { min: 1, max: 8 } as const;
export const OBJECTIVE = 2;
/** Seconds of waiting per message, so one replica serves 20 a second on any machine. */
export const MESSAGE_COST = 0.05;

/** The day's peak keeps the most replicas this busy. */
const PEAK_UTILISATION = 0.75;
const DAY = 86400;

export interface DemoPlan {
  readonly duration: number;
  readonly load: Load;
  /** Messages a second at the busiest. */
  readonly peak: number;
  /** The seconds of the trace that are replayed. */
  readonly replayed: number;
  /** The whole trace at the demo's scale and speed. The run begins at time 0, so the history lies before that. */
  readonly trace: Trace;
  /** Of that history. */
  readonly calibration: Calibration | null;
  readonly window: number;
  readonly interval: number;
}

/** Fits the trace's last day to `duration` and its peak to the replica range. Null if that day has no load. */
export function planDemo(trace: Trace, duration: number): DemoPlan | null {
  const { times, rates, step } = trace;
  // Half of a short trace is kept back to calibrate on.
  const replayed = Math.min(DAY, step * Math.ceil(spanOf(trace) / step / 2));
  const from = (times.at(-1) ?? 0) + step - replayed;
  const split = times.findIndex((time) => time + step > from);
  const highest = rates.subarray(split).reduce((most, rate) => Math.max(most, rate), 0);
  if (highest === 0) return null;
  const peak = (PEAK_UTILISATION * REPLICAS.max) / MESSAGE_COST;
  const scale = peak / highest;
  // Vehicles report once a second, so a shorter window would measure their phases and not the load.
  const window = Math.min(20, Math.max(1, duration / 60));
  const speed = replayed / duration;
  const played = {
    times: times.map((time) => (time - from) / speed),
    rates: rates.map((rate) => rate * scale),
    step: step / speed,
  };
  return {
    duration,
    load: traceLoad(trace, { from, scale, speed }),
    peak,
    replayed,
    trace: played,
    calibration: calibrate(played.rates.subarray(0, split), step),
    window,
    interval: window / 4,
  };
}

/** The plan's load up to `elapsed` seconds into a run that begins at the wall time `start`, history included. */
export function loadUntil({ trace: { times, rates, step } }: DemoPlan, start: number, elapsed: number): Trace {
  const end = times.findLastIndex((time) => time + step / 2 < elapsed) + 1;
  return { times: times.slice(0, end).map((time) => start + time), rates: rates.slice(0, end), step };
}

export interface DemoOptions extends Omit<LocalClusterOptions, "messageCost">, Pick<ScalerOptions, "listen"> {
  readonly plan: DemoPlan;
  /** They run side by side, on the same load. `listen` is for the first. */
  readonly policies: readonly PolicyName[];
  readonly monitor: MonitorSettings["type"];
  /** Called once everything runs, with each daemon's URL. */
  onStart(urls: ReadonlyMap<PolicyName, string>): void;
  /** Called with a gatherer's status after each step. */
  onStep(elapsed: number, policy: PolicyName, status: TargetStatus): void;
}

/** All of it is about the gatherer. */
export interface DemoResult extends Totals {
  readonly policy: PolicyName;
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

function summarise(counts: readonly number[]): Pick<DemoResult, "replicas" | "scaleUps" | "scaleDowns"> {
  const changes = counts.slice(1).map((count, index) => count - (counts[index] ?? count));
  return {
    replicas: { min: Math.min(...counts), max: Math.max(...counts) },
    scaleUps: changes.filter((change) => change > 0).length,
    scaleDowns: changes.filter((change) => change < 0).length,
  };
}

/** A cluster whose daemon runs, and which has had no load yet. */
interface Run {
  readonly policy: PolicyName;
  readonly url: string;
  play(): Promise<DemoResult>;
}

async function startRun(
  options: DemoOptions,
  policy: PolicyName,
  cluster: LocalCluster,
  teardown: Teardown,
): Promise<Run> {
  const { plan, log, signal, listen } = options;
  const counts = [cluster.platform.replicas("gatherer").replicas];
  const learned: { serviceTime: number | null; startup: number | null } = { serviceTime: null, startup: null };
  let began: number | null = null;
  const scaler: ScalerOptions = {
    ...options,
    ...plan,
    policy,
    listen: listen && policy !== options.policies[0] ? { ...listen, port: 0 } : listen,
    decisionScaling: options.decision === "gateway" ? "policy" : "none",
    replicas: REPLICAS,
    objective: OBJECTIVE,
    pastLoad: (end) => loadUntil(plan, end, 0),
    onRound({ targets: { gatherer } }) {
      if (!gatherer || gatherer.replicas === null) return;
      if (gatherer.replicas !== counts.at(-1)) counts.push(gatherer.replicas);
      learned.serviceTime = gatherer.model?.serviceTime ?? null;
      learned.startup = gatherer.model?.startup ?? null;
      if (began !== null) options.onStep(monotonicSeconds() - began, policy, gatherer);
    },
  };
  const url = await startScaler(scaler, cluster, teardown);

  async function play(): Promise<DemoResult> {
    began = monotonicSeconds();
    const spentBefore = cluster.platform.replicaSeconds("gatherer");
    const { load, duration, window, interval } = plan;
    const totals = await runVehicles({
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
      policy,
      ...totals,
      ...summarise(counts),
      replicaSeconds: cluster.platform.replicaSeconds("gatherer") - spentBefore,
      seconds: monotonicSeconds() - began,
      window,
      interval,
      ...learned,
    };
  }
  return { policy, url, play };
}

/** Fails only once all have ended, so that nothing is still starting while the rest is torn down. */
async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Plays the plan's load against the real functions while the real daemon scales them. A result for each policy. */
export function runDemo(options: DemoOptions): Promise<DemoResult[]> {
  return withTeardown(async (teardown) => {
    // In stages, since a daemon's history ends when it starts, and the load must follow at once.
    const clusters = await allEnded(
      options.policies.map(async (policy) => ({
        policy,
        cluster: await startLocalCluster({ ...options, messageCost: MESSAGE_COST }, teardown),
      })),
    );
    const runs = await allEnded(clusters.map(({ policy, cluster }) => startRun(options, policy, cluster, teardown)));
    options.onStart(new Map(runs.map(({ policy, url }) => [policy, url])));
    return allEnded(runs.map((run) => run.play()));
  });
}
