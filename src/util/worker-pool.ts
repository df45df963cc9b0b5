// Jobs on all cores. Jobs and results are plain data, so a result cannot depend on the thread that made it.
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parentPort, Worker } from "node:worker_threads";
import { Failure, InputError, messageOf } from "./errors.ts";

type Reply<Result> = { readonly result: Result } | { readonly fault: string; readonly isInput: boolean };

export interface PoolOptions {
  /** By default, one for each core. */
  readonly workers?: number | undefined;
  /** Called with the share of the jobs that is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
  /** The error to throw for the job at `index`, so that it can name itself. */
  readonly blame: (error: Failure, index: number) => Error;
}

/** The worker's half: answers each job that `runInWorkers` sends. */
export function serveJobs<Job, Result>(perform: (job: Job) => Result): void {
  const reply = (job: Job): Reply<Result> => {
    try {
      return { result: perform(job) };
    } catch (error) {
      return { fault: messageOf(error), isInput: error instanceof InputError };
    }
  };
  parentPort?.on("message", (job: Job) => parentPort?.postMessage(reply(job)));
}

async function ask<Result>(worker: Worker, job: unknown): Promise<Reply<Result>> {
  worker.postMessage(job);
  try {
    return (await once(worker, "message"))[0];
  } catch (error) {
    return { fault: `a worker thread failed: ${messageOf(error)}`, isInput: false };
  }
}

/** The results in the order of `jobs`. If some fail, the first of them in that order is thrown. */
export async function runInWorkers<Job, Result>(
  script: string,
  jobs: readonly Job[],
  { workers = availableParallelism(), onProgress, blame }: PoolOptions,
): Promise<Result[]> {
  const replies: Reply<Result>[] = [];
  let [next, done, failed] = [0, 0, false];
  async function work(): Promise<void> {
    const worker = new Worker(script);
    while (next < jobs.length && !failed) {
      const index = next++;
      const reply = await ask<Result>(worker, jobs[index]);
      replies[index] = reply;
      failed ||= "fault" in reply;
      onProgress?.(++done / jobs.length);
    }
    await worker.terminate();
  }
  await Promise.all(Array.from({ length: Math.min(workers, jobs.length) }, work));
  return replies.map((reply, index) => {
    if ("result" in reply) return reply.result;
    throw blame(reply.isInput ? new InputError(reply.fault) : new Failure(reply.fault), index);
  });
}
