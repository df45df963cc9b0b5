// Jobs on all cores. Jobs and results are plain data, so a result cannot depend on the thread that made it.
import { availableParallelism } from "node:os";
// Unlike tinypool and piscina, it starts no script of its own in the thread, so it works from the bundle.
import workerpool from "workerpool";
import { Failure, InputError, messageOf } from "./errors.ts";

export interface PoolOptions {
  /** By default, one for each core. */
  readonly workers?: number | undefined;
  /** Called with the share of the jobs that is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
  /** The error to throw for the job at `index`, so that it can name itself. */
  readonly blame: (error: Failure, index: number) => Error;
}

/** Zeros that a job carries to its thread without a copy. */
export function sharedNumbers(length: number): Float64Array {
  return new Float64Array(new SharedArrayBuffer(length * Float64Array.BYTES_PER_ELEMENT));
}

/** By default each thread's space for new objects grows to 48 MB, which jobs that keep little have no use for. */
const THREAD = { resourceLimits: { maxYoungGenerationSizeMb: 12 } };

/** The worker's half: answers each job that `runInWorkers` sends. */
export function serveJobs<Job, Result>(perform: (job: Job) => Result): void {
  workerpool.worker({ perform });
}

/** An error loses its class on the way from a thread, and keeps its name. */
function failureOf(error: unknown): Failure {
  const Kind = error instanceof Error && error.name === "InputError" ? InputError : Failure;
  return new Kind(messageOf(error));
}

/** The results in the order of `jobs`. If some fail, the first of them in that order is thrown. */
export async function runInWorkers<Job, Result>(
  script: string,
  jobs: readonly Job[],
  { workers = availableParallelism(), onProgress, blame }: PoolOptions,
): Promise<Result[]> {
  const pool = workerpool.pool(script, { maxWorkers: workers, workerType: "thread", workerThreadOpts: THREAD });
  let done = 0;
  const replies = jobs.map(async (job, index) => {
    try {
      const result: Result = await pool.exec("perform", [job]);
      onProgress?.(++done / jobs.length);
      return { result };
    } catch (error) {
      return { error: blame(failureOf(error), index) };
    }
  });
  try {
    const results: Result[] = [];
    for await (const reply of replies) {
      if ("error" in reply) throw reply.error;
      results.push(reply.result);
    }
    return results;
  } finally {
    await pool.terminate(true);
  }
}
