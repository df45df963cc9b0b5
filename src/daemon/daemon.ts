import { setMaxListeners } from "node:events";
import manifest from "../../package.json" with { type: "json" };
import { type Config, LEAVING_DRY_RUN } from "../config/config.ts";
import type { Monitor } from "../monitors/monitor.ts";
import type { Platform } from "../platforms/platform.ts";
import { monotonicSeconds } from "../support/clock.ts";
import { messageOf } from "../support/errors.ts";
import { countOf } from "../support/format.ts";
import type { Logger } from "../support/log.ts";
import { aborted, pause, withDeadline } from "../support/signals.ts";
import { createExplainer } from "./api/explaining.ts";
import { History } from "./api/history.ts";
import { knownTarget } from "./api/known-target.ts";
import { takeOrder } from "./api/orders.ts";
import { type Question, serveApi } from "./api/server.ts";
import { createWhatIf } from "./api/what-if.ts";
import { startCalibrating } from "./calibrator.ts";
import { Conflicts } from "./conflicts.ts";
import type { Context } from "./context.ts";
import { keepDiscovering } from "./discovery.ts";
import type { DaemonEvent } from "./events.ts";
import { createDryRunExecutor, createExecutor } from "./executor.ts";
import { Faults } from "./faults.ts";
import { journalFor, keepJournal, noteOf } from "./journalling.ts";
import { lockStateDirectory } from "./lock.ts";
import { runLoop } from "./loop.ts";
import { createMetrics } from "./metrics.ts";
import { presentMoment } from "./moment.ts";
import { Overrides } from "./overrides.ts";
import { reload } from "./reload.ts";
import { SAVE_PERIOD, State } from "./state.ts";
import type { Round, Status } from "./status.ts";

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
  /** Takes in the config that `load` returns, or says why not and keeps the last good one. */
  reload(load: () => Config): void;
}

/** Resolves to what went wrong, which is then a fault too, or to null. */
async function attempt({ faults }: Context, source: string, work: Promise<void>): Promise<string | null> {
  const problem = await work.then(() => null, messageOf);
  faults.set(source, ...(problem === null ? [] : [problem]));
  return problem;
}

/** A save that failed is tried again each interval, so that the fault ends when its cause does. */
async function keepSaving(context: Context, save: (isStopping: boolean) => Promise<void>): Promise<void> {
  const { config, stopping, overrides } = context;
  // The first comes early, so that whoever starts the daemon is still there to learn of a full or read-only disk.
  let wait = Math.min(SAVE_PERIOD, config.window);
  let isStopping: boolean;
  do {
    await pause(wait, stopping);
    isStopping = stopping.aborted;
    const problems = [
      await attempt(context, "saving", save(isStopping)),
      await attempt(context, "saving-overrides", overrides.save()),
    ];
    wait = problems.some((problem) => problem !== null) ? config.interval : SAVE_PERIOD;
  } while (!isStopping);
}

/** Starts the control loop and all that surrounds it. It runs until `signal` aborts. */
export async function startDaemon(options: DaemonOptions, signal: AbortSignal): Promise<Daemon> {
  if (options.dryRun) return start(options, signal);
  const unlock = await lockStateDirectory(options.config.state.directory);
  try {
    const daemon = await start(options, signal);
    return { ...daemon, stopped: daemon.stopped.finally(unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}

async function start(options: DaemonOptions, signal: AbortSignal): Promise<Daemon> {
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
  const overrides = new Overrides(config.state.directory, { monotonic: monotonicSeconds, moment: presentMoment });
  const conflicts = new Conflicts(faults, monotonicSeconds);
  const context: Context = {
    config,
    targets,
    monitor,
    platform,
    log,
    faults,
    journal,
    overrides,
    conflicts,
    stopping: stop.signal,
    onEvent,
  };
  const state = new State(config.state.directory, log, monotonicSeconds);
  const knowledge = await state.load({ readOnly: dryRun });
  await overrides.load(log, { readOnly: dryRun });
  async function save(isStopping: boolean): Promise<void> {
    const gone = await state.prune(knowledge, targets);
    for (const name of gone) overrides.delete(name);
    // Before the save, so that a crash between the two leaves no history that nobody will come back for.
    await Promise.all(gone.map((name) => monitor.forget?.(name)));
    await state.save(knowledge, { isStopping });
  }

  let round: Round | null = null;
  const history = new History(config.interval);
  let turnedAt = monotonicSeconds();
  let hasReloadFailed = false;
  const metrics = createMetrics(context, { dryRun, lastRound: () => round, hasReloadFailed: () => hasReloadFailed });
  const saveOrder = async (): Promise<string | null> =>
    dryRun
      ? "this is a dry run, so nothing is scaled or saved"
      : attempt(context, "saving-overrides", overrides.save());
  const isStalled = (): boolean => monotonicSeconds() - turnedAt >= Math.max(10, 3 * config.interval);
  const api = await serveApi(config.api.listen, {
    registry: metrics.registry,
    status: (): Status => ({
      version: manifest.version,
      dryRun,
      interval: config.interval,
      age: monotonicSeconds() - turnedAt,
      stalled: isStalled(),
      faults: faults.current(),
      overrides: overrides.all(),
      conflicts: conflicts.all(),
      ...(round ?? { time: null, targets: {}, nodes: [], capacity: null }),
    }),
    isHealthy: () => !isStalled(),
    questions: new Map<string, Question>([
      ["explain", createExplainer(context, dryRun)],
      ["history", (name, query) => history.of(knownTarget(context, name).name, query)],
      ["what-if", createWhatIf(context, knowledge)],
    ]),
    order: (request, target, kind) => takeOrder(context, request, target, kind, saveOrder),
  });
  log.info(
    { url: api.url },
    `${dryRun ? "dry run: watching" : "scaling"} ${countOf(config.targets.length, "target")}${config.discovery ? " and whatever is labelled" : ""}; dashboard at ${api.url}/`,
  );
  if (dryRun) log.info(`this daemon changes nothing; ${LEAVING_DRY_RUN}`);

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
      history.record(finished);
      metrics.countRound(finished);
      state.noteRound(finished);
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
  return {
    url: api.url,
    stopped: run(),
    reload(load) {
      if (!stop.signal.aborted) hasReloadFailed = !reload(context, load, calibrating.add);
    },
  };
}
