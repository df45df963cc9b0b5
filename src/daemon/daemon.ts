import { setMaxListeners } from "node:events";
import manifest from "../../package.json" with { type: "json" };
import type { Monitor } from "../adapters/monitors/monitor.ts";
import type { Platform } from "../adapters/platforms/platform.ts";
import { type Config, LEAVING_DRY_RUN } from "../config/config.ts";
import { unitWarning } from "../config/targets.ts";
import { aborted, withDeadline } from "../util/async.ts";
import { Failure, messageOf } from "../util/errors.ts";
import { countOf } from "../util/format.ts";
import { AddressInUse } from "../util/http-server.ts";
import type { Logger } from "../util/log.ts";
import { monotonicSeconds, SYSTEM_CLOCK } from "../util/time.ts";
import { History } from "./api/history.ts";
import { serveApi } from "./api/server.ts";
import { startCalibrating } from "./calibrator.ts";
import { Conflicts } from "./conflicts.ts";
import type { Context } from "./context.ts";
import { keepDiscovering } from "./discovery.ts";
import { createDryRunExecutor, createExecutor } from "./executor.ts";
import { Faults } from "./faults.ts";
import { Journal } from "./journal/journal.ts";
import { journalDirectory } from "./journal/segments.ts";
import { runLoop } from "./loop.ts";
import { createMetrics } from "./metrics.ts";
import { keepNotifying } from "./notify/notifier.ts";
import { reload } from "./reload.ts";
import { DailyTotals } from "./report/daily-totals.ts";
import { Routings } from "./router.ts";
import { ChartFiles } from "./state/chart-files.ts";
import { Overrides, presentMoment } from "./state/overrides.ts";
import { keepSaving, keepSavingRecord, lockStateDirectory, State, saveOverrides } from "./state/state.ts";
import type { Round } from "./status.ts";
import { Health } from "./status.ts";

export interface DaemonOptions {
  readonly config: Config;
  readonly monitor: Monitor;
  readonly platform: Platform;
  readonly log: Logger;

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

function contextOf({ config, monitor, platform, log, dryRun = false }: DaemonOptions, stopping: AbortSignal): Context {
  const faults = new Faults(log, monotonicSeconds);
  const journal = new Journal({
    directory: journalDirectory(config.state.directory),
    release: manifest.version,
    clock: SYSTEM_CLOCK,
    limits: () => context.config.journal,
    report: (...messages) => faults.set("journal", ...messages),
    dryRun,
  });
  const context: Context = {
    config,
    dryRun,
    targets: new Map(config.targets.map((target) => [target.name, target])),
    routings: new Routings(),
    monitor,
    platform,
    log,
    faults,
    journal,
    overrides: new Overrides(config.state.directory, { monotonic: monotonicSeconds, moment: presentMoment }),
    conflicts: new Conflicts(faults, monotonicSeconds),
    stopping,
  };
  return context;
}

function announce({ config, dryRun, log }: Context, url: string): void {
  const targets = `${countOf(config.targets.length, "target")}${config.discovery ? " and whatever is labelled" : ""}`;
  log.info({ url }, `${dryRun ? "dry run: watching" : "scaling"} ${targets}; dashboard at ${url}/`);
  if (dryRun) log.info(`this daemon changes nothing; ${LEAVING_DRY_RUN}`);
}

function warnOfUnit({ targets, log }: Context, name: string): void {
  const target = targets.get(name);
  const warning = target && unitWarning(target);
  if (warning) log.warn({ target: name }, warning);
}

/** Another address would let a second scaler start, if it is a daemon that has this one. */
function askAboutFirstDaemon(error: unknown): never {
  if (!(error instanceof AddressInUse)) throw error;
  throw new Failure(
    `cannot listen on ${error.address}: the address is in use; is a daemon running already? Check with \`fuzzyscale status --url http://${error.address}\` before you change the address, since two that scale the same targets undo each other's work`,
  );
}

async function start(options: DaemonOptions, signal: AbortSignal): Promise<Daemon> {
  const stop = new AbortController();
  // Every read, write and pause in progress listens for the stop.
  setMaxListeners(0, stop.signal);
  void aborted(signal).then(() => stop.abort());
  const context = contextOf(options, stop.signal);
  const { config, dryRun, monitor, overrides, log } = context;
  const state = new State(config.state.directory, log, monotonicSeconds);
  const knowledge = await state.load({ readOnly: dryRun });
  await overrides.load(log);
  // Sets a damaged file aside.
  if (!dryRun) await saveOverrides(context);

  const health = new Health(context);
  const history = new History(config.interval);
  const charts = new ChartFiles(config.state.directory, history);
  const totals = new DailyTotals(dryRun ? null : config.state.directory, config.interval, log);
  if (!dryRun) await Promise.all([charts.load(log), totals.load(SYSTEM_CLOCK.wall())]);
  const metrics = createMetrics(context, health);
  const api = await serveApi(context, { knowledge, health, history, totals, registry: metrics.registry }).catch(
    askAboutFirstDaemon,
  );
  announce(context, api.url);
  for (const { name } of config.targets) warnOfUnit(context, name);

  const calibrating = startCalibrating(context, knowledge);
  function onTarget(name: string): void {
    warnOfUnit(context, name);
    calibrating.add(name);
  }
  const preparing = dryRun ? undefined : options.prepare?.(context);
  async function control(): Promise<void> {
    // A first step on the safe default would move replicas that the calibration, a moment later, moves back.
    const begun = Promise.all([calibrating.firstPass, preparing]);
    await withDeadline(2 * config.interval, stop.signal, (deadline) => Promise.race([begun, aborted(deadline)]));
    const executor = dryRun
      ? createDryRunExecutor(context)
      : createExecutor(context, monotonicSeconds, metrics.countWrite);
    await runLoop(context, knowledge, executor, (round, seen) => {
      for (const listener of [health, history, totals, metrics, state, calibrating]) listener.noteRound(round, seen);
      options.onRound?.(round);
    });
  }
  async function run(): Promise<void> {
    try {
      await Promise.all([
        control(),
        calibrating.stopped,
        preparing,
        keepDiscovering(context, ({ name }) => onTarget(name)),
        dryRun || context.journal.keepFlushing(stop.signal),
        dryRun || keepSaving(context, state, knowledge),
        dryRun || keepSavingRecord(context, "saving-totals", totals),
        dryRun || keepSavingRecord(context, "saving-charts", charts),
        keepNotifying(context, health),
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
      if (!stop.signal.aborted) health.hasReloadFailed = !reload(context, load, onTarget);
    },
  };
}
