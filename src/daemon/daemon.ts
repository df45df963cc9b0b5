import { setMaxListeners } from "node:events";
import manifest from "../../package.json" with { type: "json" };
import type { Config } from "../config/config.ts";
import type { Monitor } from "../monitors/monitor.ts";
import type { Platform } from "../platforms/platform.ts";
import { monotonicSeconds } from "../support/clock.ts";
import { messageOf } from "../support/errors.ts";
import { countOf } from "../support/format.ts";
import type { Logger } from "../support/log.ts";
import { aborted, pause, withDeadline } from "../support/signals.ts";
import { serveApi } from "./api.ts";
import { startCalibrating } from "./calibrator.ts";
import type { Context } from "./context.ts";
import { keepDiscovering } from "./discovery.ts";
import type { DaemonEvent } from "./events.ts";
import { createDryRunExecutor, createExecutor } from "./executor.ts";
import { Faults } from "./faults.ts";
import { HabitsFiles } from "./habits-files.ts";
import { journalFor, keepJournal, noteOf } from "./journalling.ts";
import { KnowledgeFile } from "./knowledge-file.ts";
import { runLoop } from "./loop.ts";
import { createMetrics } from "./metrics.ts";
import type { Round } from "./status.ts";

export interface DaemonOptions {
  readonly config: Config;
  readonly monitor: Monitor;
  readonly platform: Platform;
  readonly log: Logger;
  /** Decide and report, but change nothing: neither the replicas nor the saved knowledge. */
  readonly dryRun?: boolean;
  /** Runs beside the loop, to deploy the functions. */
  readonly prepare?: (context: Context) => Promise<void>;
  readonly onRound?: (round: Round) => void;
}

export interface Daemon {
  readonly url: string;
  /** Settles when the daemon has stopped and saved. It rejects only on a bug; outside faults never end it. */
  readonly stopped: Promise<void>;
}

/** Seconds between saves: at most 288 writes a day. */
const SAVE_PERIOD = 300;

async function keepSaving(context: Context, save: (isStopping: boolean) => Promise<void>): Promise<void> {
  const { config, faults, stopping } = context;
  // The first comes early, so that whoever starts the daemon is still there to learn of a full or read-only disk.
  let wait = Math.min(SAVE_PERIOD, config.window);
  let isStopping: boolean;
  do {
    await pause(wait, stopping);
    isStopping = stopping.aborted;
    try {
      await save(isStopping);
      faults.set("saving");
      wait = SAVE_PERIOD;
    } catch (error) {
      faults.set("saving", messageOf(error));
      wait = config.interval;
    }
  } while (!isStopping);
}

/** Starts the control loop and all that surrounds it. It runs until `signal` aborts. */
export async function startDaemon(options: DaemonOptions, signal: AbortSignal): Promise<Daemon> {
  const { config, monitor, platform, log, dryRun = false } = options;
  const stop = new AbortController();
  // Every read, write and pause in progress listens for the stop.
  setMaxListeners(0, stop.signal);
  void aborted(signal).then(() => stop.abort());
  const faults = new Faults(log, monotonicSeconds);
  const targets = new Map(config.targets.map((target) => [target.name, target]));
  const journal = journalFor(config.state.directory, () => context.config, faults, dryRun);
  function onEvent(event: DaemonEvent): void {
    journal.note(noteOf(event));
    log.debug({ event }, event.kind);
  }
  const context: Context = { config, targets, monitor, platform, log, faults, journal, stopping: stop.signal, onEvent };
  const file = new KnowledgeFile(config.state.directory);
  const knowledge = await file.load(log, { readOnly: dryRun });
  const habits = new HabitsFiles(config.state.directory, monotonicSeconds);
  await habits.load(knowledge, log, { readOnly: dryRun });
  async function save(isStopping: boolean): Promise<void> {
    // In this order, so that no crash leaves a rehearsal marked as done without the price that it found.
    await file.save(knowledge);
    await habits.save(knowledge, { isStopping });
  }

  let round: Round | null = null;
  let turnedAt = monotonicSeconds();
  const metrics = createMetrics(
    () => round,
    () => faults.current().length,
  );
  const api = await serveApi(config.api.listen, {
    registry: metrics.registry,
    status: () => ({
      version: manifest.version,
      dryRun,
      faults: faults.current(),
      ...(round ?? { time: null, targets: {}, nodes: [], capacity: null }),
    }),
    isHealthy: () => monotonicSeconds() - turnedAt < Math.max(10, 3 * config.interval),
  });
  log.info(
    { url: api.url },
    `${dryRun ? "dry run: watching" : "scaling"} ${countOf(config.targets.length, "target")}${config.discovery ? " and whatever is labelled" : ""}; status at ${api.url}/status`,
  );

  const calibrating = startCalibrating(context, knowledge);
  const preparing = dryRun ? undefined : options.prepare?.(context);
  async function control(): Promise<void> {
    // A first step on the safe default would move replicas that the calibration, a moment later, moves back.
    const begun = Promise.all([calibrating.firstPass, preparing]);
    await withDeadline(2 * config.interval, stop.signal, (deadline) => Promise.race([begun, aborted(deadline)]));
    const executor = dryRun
      ? createDryRunExecutor(context)
      : createExecutor(context, monotonicSeconds, metrics.countWrite);
    await runLoop(context, knowledge, executor, (finished) => {
      round = finished;
      turnedAt = monotonicSeconds();
      metrics.countRound(finished);
      options.onRound?.(finished);
    });
  }
  async function run(): Promise<void> {
    try {
      await Promise.all([
        control(),
        calibrating.stopped,
        preparing,
        keepDiscovering(context, ({ name }) => calibrating.add(name)),
        dryRun || keepJournal(context),
        dryRun || keepSaving(context, save),
      ]);
    } finally {
      stop.abort();
      await monitor.close().catch((error: unknown) => log.warn(messageOf(error)));
      await api.close();
    }
    log.info("stopped; the replicas stay as they are");
  }
  return { url: api.url, stopped: run() };
}
