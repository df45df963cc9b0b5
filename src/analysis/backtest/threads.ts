// Replays run on worker threads, and tell how far they are through shared memory.
import { Failure } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { runInWorkers } from "../../util/worker-pool.ts";

export interface ThreadOptions {
  readonly workers?: number | undefined;
  readonly onProgress: (share: number) => void;
}

const PROGRESS_MILLISECONDS = 200;

/** One number that a thread writes and the main thread reads. */
export function sharedProgress(): Float64Array {
  return new Float64Array(new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT));
}

/** Calls `report` now and then until `work` is done. */
export async function reporting<Result>(report: () => void, work: () => Promise<Result>): Promise<Result> {
  const timer = setInterval(report, PROGRESS_MILLISECONDS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** `names` are what a failure calls each job. */
export function onThreads<Job, Result>(
  jobs: readonly Job[],
  names: readonly string[],
  workers: number | undefined,
): Promise<Result[]> {
  return runInWorkers<Job, Result>(packagePath("dist", "backtest-worker.js"), jobs, {
    workers,
    blame: (error, index) => new Failure(`${names[index]}: ${error.message}`),
  });
}
