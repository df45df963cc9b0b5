import { createTask } from "node-cron";
import { adoptCalibration, type Knowledge, knowledgeOf } from "../control/knowledge.ts";
import { hasPolicy, type PolicyTarget } from "../control/settings.ts";
import type { MonitoredTarget } from "../monitors/monitor.ts";
import { messageOf } from "../support/errors.ts";
import { formatDuration, formatNumber } from "../support/format.ts";
import { pause, withDeadline } from "../support/signals.ts";
import type { Context } from "./context.ts";

/** Seconds. A Pi needs several for each 90-day query. */
export const CALIBRATION_TIMEOUT = 300;
const INTERVALS_BEFORE_RETRY = 12;

type Target = PolicyTarget & MonitoredTarget;

export interface Calibrating {
  readonly firstPass: Promise<void>;
  readonly stopped: Promise<void>;
  /** Calibrates a new target now. */
  add(name: string): void;
}

/** False if the monitor failed, so that it is worth trying again soon. */
async function calibrateTarget(
  { config, monitor, log, faults, stopping }: Context,
  knowledge: Knowledge,
  target: Target,
): Promise<boolean> {
  const { name } = target;
  const { history, minimum } = config.calibration;
  try {
    const calibration = await withDeadline(CALIBRATION_TIMEOUT, stopping, (signal) =>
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

/** Calibrates every target now and on the config's schedule, one at a time, until the daemon stops. */
export function startCalibrating(context: Context, knowledge: Knowledge): Calibrating {
  const { config, targets, log, stopping } = context;
  const due = new Set<string>();
  let running: Promise<void> | null = null;

  async function pass(): Promise<void> {
    // A set's iterator also visits what is added on the way.
    for (const name of due) {
      const target = targets.get(name);
      if (stopping.aborted) return;
      if (!target || !hasPolicy(target) || (await calibrateTarget(context, knowledge, target))) due.delete(name);
    }
  }
  function work(): Promise<void> {
    running ??= pass().finally(() => {
      running = null;
    });
    return running;
  }
  function calibrateAll(): Promise<void> {
    for (const name of targets.keys()) due.add(name);
    return work();
  }
  async function keepTrying(): Promise<void> {
    const task = createTask(config.calibration.schedule, () => void calibrateAll());
    // The library would otherwise print to the console.
    task.on("execution:missed", () => {
      log.debug("a scheduled calibration was missed; catching up");
      void calibrateAll();
    });
    await task.start();
    while (!stopping.aborted) {
      await pause(INTERVALS_BEFORE_RETRY * config.interval, stopping);
      await work();
    }
    await task.destroy();
  }
  return {
    firstPass: calibrateAll(),
    stopped: keepTrying(),
    add(name) {
      due.add(name);
      void work();
    },
  };
}
