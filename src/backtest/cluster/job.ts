// A cluster's replays, each on a thread.
import { Failure } from "../../support/errors.ts";
import { packagePath } from "../../support/package-root.ts";
import { runInWorkers } from "../../support/worker-pool.ts";
import { type BacktestOptions, PROGRESS_MILLISECONDS } from "../backtest.ts";
import { type ClusterScore, replayCluster } from "./replay.ts";
import { ARRANGEMENTS, type Arrangement, type ClusterScenario } from "./scenario.ts";

export interface ClusterJob {
  readonly scenario: ClusterScenario;
  readonly arrangement: Arrangement;
  /** Shared with the main thread: the share that is done. */
  readonly progress: Float64Array;
}

export interface ClusterOutcome extends ClusterScore {
  readonly arrangement: Arrangement;
}

export function runClusterJob({ scenario, arrangement, progress }: ClusterJob): ClusterOutcome {
  return { arrangement, ...replayCluster(scenario, arrangement, (share) => progress.fill(share)) };
}

export async function backtestCluster(
  scenario: ClusterScenario,
  { workers, onProgress }: Omit<BacktestOptions, "tune">,
): Promise<ClusterOutcome[]> {
  const jobs = ARRANGEMENTS.map((arrangement) => ({
    scenario,
    arrangement,
    progress: new Float64Array(new SharedArrayBuffer(8)),
  }));
  const done = (): number => jobs.reduce((sum, { progress }) => sum + (progress[0] ?? 0), 0) / jobs.length;
  const timer = setInterval(() => onProgress(done()), PROGRESS_MILLISECONDS);
  try {
    return await runInWorkers<ClusterJob, ClusterOutcome>(packagePath("dist", "backtest-worker.js"), jobs, {
      workers,
      blame: (error, index) => new Failure(`${ARRANGEMENTS[index]}: ${error.message}`),
    });
  } finally {
    clearInterval(timer);
  }
}
