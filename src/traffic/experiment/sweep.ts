// Drives each vehicle count at a site, and watches. It sends load and reads pages, and does nothing else there.

import { calibrate } from "../../core/calibration.ts";
import type { ReplicaRange } from "../../core/settings.ts";
import { pause, withTeardown } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import type { Log } from "../../util/plain-log.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { fixedLoad } from "../load.ts";
import { type LocalClusterOptions, startLocalCluster, startScaler } from "../local-cluster.ts";
import { REPLY_TIMEOUT, runVehicles } from "../vehicles.ts";
import { readApplication, readController, readDecisionCalls, type Site } from "./site.ts";
import { hasSettled, increaseOf, type Measurement, type Reading, type Step, stepOf } from "./step.ts";

export interface SweepOptions {
  readonly counts: readonly number[];
  /** Seconds at each count, of which the last third is measured. Null waits for the scaler to settle. */
  readonly hold: number | null;
  /** The controller's, in seconds. */
  readonly window: number;
  readonly objective: number;
  readonly log: Log;
  /** Ends the sweep, and drops the step in hand. */
  readonly signal: AbortSignal;
  onStep(step: Step): Promise<void>;
}

/** At the default 0.1 a window, the sets need 40 to cross the range of load, and the backlog must drain after that. */
const MAX_SETTLING_WINDOWS = 90;
const MEASURED_WINDOWS = 3;
/** A full queue of 1,000 statuses at 50 ms each takes 50 s. */
const DRAIN_TIMEOUT = 60;

/** Within a step a page may fail because of the very load, and that is a gap and not the end. */
function orUnknown<T>(reading: Promise<T>): Promise<T | null> {
  return reading.catch((error: unknown) => (error instanceof Failure ? null : Promise.reject(error)));
}

/** Waits until no status is queued, and says whether that came about. Fails if a page cannot be read. */
async function drain(site: Site, { signal, log }: SweepOptions): Promise<boolean> {
  const deadline = monotonicSeconds() + DRAIN_TIMEOUT;
  for (let polls = 0; monotonicSeconds() < deadline && !signal.aborted; polls++) {
    const [{ backlog }, { ready }] = await Promise.all([readApplication(site, signal), readController(site, signal)]);
    if ((backlog ?? 0) <= (ready ?? 0)) return true;
    if (polls === 10) log.info(`waiting for a backlog of ${backlog} to drain`);
    await pause(0.2, signal);
  }
  return false;
}

async function holdCount(site: Site, vehicles: number, options: SweepOptions): Promise<Measurement> {
  const { hold, window, objective, log, signal } = options;
  const inherited = !(await drain(site, options));
  // Whole seconds, so that every vehicle reports equally often.
  const measuring = Math.round(hold === null ? MEASURED_WINDOWS * window : hold / 3);
  const settling = hold === null ? MAX_SETTLING_WINDOWS * window : hold - measuring;
  const began = monotonicSeconds();
  const elapsed = (): number => monotonicSeconds() - began;
  const readings: Reading[] = [];

  /** Takes readings at the start, at the end and in between, unless `isOver` ends it sooner. */
  async function watch(seconds: number, isOver: () => boolean): Promise<void> {
    const end = elapsed() + seconds;
    for (;;) {
      const time = elapsed();
      const [application, controller] = await Promise.all([
        orUnknown(readApplication(site, signal)),
        orUnknown(readController(site, signal)),
      ]);
      readings.push({ time, application, controller });
      if (time >= end || isOver() || signal.aborted) return;
      await pause(Math.min(end, time + Math.min(1, window / 4)) - elapsed(), signal);
    }
  }
  const timeout = Math.max(REPLY_TIMEOUT, objective);
  const fleet = { broker: site.broker, load: fixedLoad(vehicles), objective, timeout, seed: 1, log };

  // The measured fleet takes over from the settling one at once, so that the scaler and the queues see no pause.
  const handOver = new AbortController();
  const warmUp = runVehicles({ ...fleet, duration: settling + timeout, signal: handOver.signal });
  const isSettled = (): boolean => hold === null && hasSettled(readings, { vehicles, window, objective });
  const calls: (number | null)[] = [];
  try {
    await Promise.race([warmUp, watch(settling, () => handOver.signal.aborted || isSettled())]);
    calls.push(await orUnknown(readDecisionCalls(site, signal)));
  } finally {
    handOver.abort();
  }

  const measuredFrom = elapsed();
  let hasFailed = false;
  const [totals] = await Promise.all([
    runVehicles({ ...fleet, duration: measuring, signal }).catch((error: unknown) => {
      hasFailed = true;
      throw error;
    }),
    watch(measuring, () => hasFailed).then(async () => calls.push(await orUnknown(readDecisionCalls(site, signal)))),
    warmUp,
  ]);
  const decisionCalls = increaseOf(calls.filter((count) => count !== null));
  return { vehicles, inherited, readings, measuredFrom, totals, decisionCalls };
}

/** Every page is read, and the broker connected to, before the first message is sent. */
export async function sweep(site: Site, options: SweepOptions): Promise<void> {
  const { counts, window, log, signal, onStep } = options;
  const { warnings } = await readController(site, signal);
  for (const warning of warnings) log.warn(`the daemon says: ${warning}`);
  await readDecisionCalls(site, signal);
  for (const vehicles of counts) {
    const measurement = await holdCount(site, vehicles, options);
    if (signal.aborted) return;
    await onStep(stepOf(measurement, window));
  }
}

export interface LocalSetup extends LocalClusterOptions {
  readonly replicas: ReplicaRange;
}

/** Sweeps a cluster and a daemon of its own, so that no mode inherits the other's replicas or shift. */
export function sweepLocally(setup: LocalSetup, options: SweepOptions): Promise<void> {
  const { counts, window, objective } = options;
  return withTeardown(async (teardown) => {
    const cluster = await startLocalCluster(setup, teardown);
    // As if the road had seen each count equally often.
    const calibration = calibrate(counts, window);
    const decisionScaling = setup.decision === "gateway" ? "group" : "none";
    const daemon = await startScaler(
      {
        ...setup,
        decisionScaling,
        policy: "fuzzy",
        monitor: "scrape",
        objective,
        window,
        interval: window / 4,
        calibration,
      },
      cluster,
      teardown,
    );
    const site = {
      broker: { url: cluster.brokerUrl },
      metrics: cluster.metricsUrl,
      status: `${daemon}/status`,
      gatewayMetrics: `${cluster.platform.url}/metrics`,
    };
    // A step that served nothing shows no mode, but here we deployed it ourselves.
    await sweep(site, {
      ...options,
      onStep: (step) => options.onStep({ ...step, decision: step.decision ?? setup.decision }),
    });
  });
}
