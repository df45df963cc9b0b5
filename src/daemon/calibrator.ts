import { createTask } from "node-cron";
import { HISTORY_TIMEOUT, type MonitoredTarget } from "../adapters/monitors/monitor.ts";
import {
  adoptCalibration,
  adoptPastLoad,
  adoptPastTraffic,
  type Knowledge,
  knowledgeOf,
  needsPastTraffic,
  usesPastLoad,
} from "../core/knowledge.ts";
import { hasPolicy, type PolicyTarget } from "../core/settings.ts";
import { pause, withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import { formatDuration, formatNumber } from "../util/format.ts";
import { SYSTEM_CLOCK } from "../util/time.ts";
import type { Context } from "./context.ts";
import type { Round } from "./status.ts";

const INTERVALS_BEFORE_RETRY = 12;
/** Seconds. */
const MAX_RETRY_DELAY = 60;
/** Seconds. The other targets wait meanwhile. */
const STATUS_TIMEOUT = 2;
/** Seconds. Each day of the week twice, and what Prometheus keeps by default. */
const PAST_LOAD = 15 * 86400;
/** Seconds. Enough for several counts and loads, and likely of the release that runs now. */
const PAST_TRAFFIC = 3 * 3600;

type Target = PolicyTarget & MonitoredTarget;
/** False if it is to be tried again. */
type Job = (target: Target) => Promise<boolean>;

export interface Calibrating {
  readonly firstPass: Promise<void>;
  readonly stopped: Promise<void>;
  /** Calibrates a new target now. */
  add(name: string): void;
  /** Tries again what failed for a target as soon as its traffic can be read again. */
  noteRound(round: Round): void;
}

/** False if the monitor failed, so that it is worth trying again soon. */
async function calibrateTarget(
  { config, monitor, log, faults, journal, stopping }: Context,
  knowledge: Knowledge,
  target: Target,
): Promise<boolean> {
  const { name } = target;
  const { history, minimum } = config.calibration;
  try {
    const calibration = await withDeadline(HISTORY_TIMEOUT, stopping, (signal) =>
      monitor.calibrate(target, history, signal),
    );
    faults.set(`calibrating ${name}`);
    const covered = calibration ? calibration.samples * calibration.step : 0;
    if (!calibration || covered < minimum) {
      const fallback = knowledgeOf(knowledge, name).learned.calibration
        ? "keeping the last calibration"
        : "using the safe default and the load seen";
      log.info(
        { target: name },
        `${name} has ${formatDuration(covered)} of history and needs ${formatDuration(minimum)}; ${fallback}`,
      );
      return true;
    }
    adoptCalibration(knowledge, name, calibration);
    journal.amend(name);
    const [median, stddev, max] = [calibration.median, calibration.stddev, calibration.max].map(formatNumber);
    log.info(
      { target: name, calibration },
      `${name} calibrated on ${formatDuration(covered)} of history: median ${median}/s, deviation ${stddev}/s, maximum ${max}/s`,
    );
    return true;
  } catch (error) {
    if (!stopping.aborted) faults.set(`calibrating ${name}`, messageOf(error));
    return false;
  }
}

/** False if the monitor failed, so that it is worth trying again soon. */
async function fetchPastLoad(
  { monitor, faults, journal, stopping }: Context,
  knowledge: Knowledge,
  target: Target,
): Promise<boolean> {
  const { name } = target;
  const source = `fetching the past load of ${name}`;
  const to = SYSTEM_CLOCK.wall();
  try {
    const trace = await withDeadline(HISTORY_TIMEOUT, stopping, (signal) =>
      monitor.history(target, { from: to - PAST_LOAD, to }, signal),
    );
    if (trace) adoptPastLoad(knowledge, name, trace);
    journal.amend(name);
    faults.set(source);
    return true;
  } catch (error) {
    if (!stopping.aborted) faults.set(source, `cannot fetch the past load of ${name}: ${messageOf(error)}`);
    return false;
  }
}

/** False if the monitor or the platform failed, so that it is worth trying again soon. */
async function fetchPastTraffic(
  { monitor, platform, targets, routings, log, faults, journal, stopping }: Context,
  knowledge: Knowledge,
  { name }: Target,
): Promise<boolean> {
  const source = `fetching the past traffic of ${name}`;
  // What the router's figures mean depends on its routing. The loop reports a platform that does not answer.
  const status = await withDeadline(STATUS_TIMEOUT, stopping, (signal) => platform.status(name, signal)).catch(
    () => null,
  );
  const configured = targets.get(name);
  if (!status || !configured) return false;
  routings.note(name, status);
  const target = routings.apply(configured);
  if (!hasPolicy(target)) return true;
  try {
    const past = await withDeadline(HISTORY_TIMEOUT, stopping, async (signal) =>
      monitor.pastTraffic?.(target, PAST_TRAFFIC, signal),
    );
    faults.set(source);
    if (!past?.length) return true;
    adoptPastTraffic(knowledge, target, past);
    journal.amend(name);
    const covered = past.reduce((sum, { span }) => sum + (span ?? 0), 0);
    log.info({ target: name }, `${name} learned what a replica can do from ${formatDuration(covered)} of past traffic`);
    return true;
  } catch (error) {
    if (!stopping.aborted) faults.set(source, `cannot fetch the past traffic of ${name}: ${messageOf(error)}`);
    return false;
  }
}

/**
 * Seconds since 1970, or Infinity if the schedule names a day that never comes, such as "0 0 31W 2 *". The task is never
 * started: after a jump of the clock, the library's timer would walk through each time that was skipped.
 */
function nextScheduled({ config, log }: Context): number {
  const task = createTask(config.calibration.schedule, () => {});
  try {
    return Number(task.getNextRuns(1)[0]) / 1000;
  } catch (error) {
    log.warn(`\`calibration.schedule\` never comes due, so targets are calibrated only at first: ${messageOf(error)}`);
    return Infinity;
  } finally {
    void task.destroy();
  }
}

/** Calibrates every target now and on the config's schedule, one at a time, until the daemon stops. */
export function startCalibrating(context: Context, knowledge: Knowledge): Calibrating {
  const { config, targets, monitor, stopping } = context;
  // By job and target, so that a failed fetch is tried again without the costlier calibration.
  const due = new Map<string, { readonly name: string; readonly job: Job }>();
  const withPast = new Set<string>();
  let running: Promise<void> | null = null;
  let previous: Round["targets"] = {};

  const fetching: Job = (target) => fetchPastLoad(context, knowledge, target);
  const calibrating: Job = (target) => {
    const { name } = target;
    if (usesPastLoad(target)) due.set(`fetch ${name}`, { name, job: fetching });
    return calibrateTarget(context, knowledge, target);
  };
  function request(name: string): void {
    due.set(`calibrate ${name}`, { name, job: calibrating });
  }
  /** Once for each target: later, the past would be what its model has seen already. */
  function requestPastTraffic(name: string): void {
    const target = targets.get(name);
    if (!target || !hasPolicy(target)) return;
    if (!monitor.pastTraffic || withPast.has(name) || !needsPastTraffic(knowledge, name)) return;
    withPast.add(name);
    due.set(`traffic ${name}`, { name, job: (one) => fetchPastTraffic(context, knowledge, one) });
  }
  async function pass(): Promise<void> {
    // A map's iterator also visits what is added on the way.
    for (const [key, { name, job }] of due) {
      const target = targets.get(name);
      if (stopping.aborted) return;
      if (!target || !hasPolicy(target) || (await job(target))) due.delete(key);
    }
  }
  function work(): Promise<void> {
    running ??= pass().finally(() => {
      running = null;
    });
    return running;
  }
  function calibrateAll(): Promise<void> {
    for (const name of targets.keys()) request(name);
    return work();
  }
  async function keepCalibrating(): Promise<void> {
    let scheduled = nextScheduled(context);
    while (!stopping.aborted) {
      const untilScheduled = Math.max(0, scheduled - SYSTEM_CLOCK.wall());
      await pause(Math.min(MAX_RETRY_DELAY, INTERVALS_BEFORE_RETRY * config.interval, untilScheduled), stopping);
      // Asked anew each time, since the clock may have been set back.
      const last = scheduled;
      if (last < Infinity) scheduled = nextScheduled(context);
      await (scheduled > last ? calibrateAll() : work());
    }
  }
  // These come first, since they are quick and the first step depends on them most.
  for (const name of targets.keys()) requestPastTraffic(name);
  return {
    firstPass: calibrateAll(),
    stopped: keepCalibrating(),
    add(name) {
      requestPastTraffic(name);
      request(name);
      void work();
    },
    noteRound({ targets: now }) {
      const isBack = (name: string) => now[name]?.decision.traffic && !previous[name]?.decision.traffic;
      if ([...due.values()].some(({ name }) => isBack(name))) void work();
      previous = now;
    },
  };
}
