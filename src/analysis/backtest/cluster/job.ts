// A cluster's replays, each on a thread.
import { onThreads, reporting, sharedProgress, type ThreadOptions } from "../threads.ts";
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

export function backtestCluster(
  scenario: ClusterScenario,
  { workers, onProgress }: ThreadOptions,
): Promise<ClusterOutcome[]> {
  const jobs = ARRANGEMENTS.map((arrangement) => ({ scenario, arrangement, progress: sharedProgress() }));
  return reporting(
    () => onProgress(jobs.reduce((sum, { progress }) => sum + (progress[0] ?? 0), 0) / jobs.length),
    () => onThreads<ClusterJob, ClusterOutcome>(jobs, ARRANGEMENTS, workers),
  );
}
