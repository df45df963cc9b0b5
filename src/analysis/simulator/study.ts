// From what the user asked for to results: every point is checked before the first one runs.
import type { Net } from "../../qpn/net.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { quote } from "../../util/format.ts";
import { type PoolOptions, runInWorkers } from "../../util/worker-pool.ts";
import { type Job, modelOf, type Result, runJob } from "./job.ts";
import { runOptionsOf } from "./run-options.ts";
import type { Assignments } from "./settings.ts";
import type { Subject } from "./subject.ts";
import { pointText } from "./sweep.ts";

/** `point` holds what tells this run from the others of its study. */
export interface Run {
  readonly subject: Subject;
  readonly point: Assignments;
  readonly job: Job;
}

export interface Outcome {
  readonly point: Assignments;
  readonly result: Result;
}

export type Detail = Pick<Job, "places" | "seriesStep">;
export type Workforce = Omit<PoolOptions, "blame">;

const MOST_PLACE_REPORTS = 100_000;

function named(error: unknown, point: Assignments, locate = (message: string): string => message): Error {
  if (!(error instanceof Failure)) throw error;
  const message = [pointText(point) && `at ${pointText(point)}`, locate(error.message)].filter(Boolean).join(": ");
  return error instanceof InputError ? new InputError(message) : new Failure(message);
}

export async function planRuns(
  subject: Subject,
  common: Assignments,
  points: readonly Assignments[],
  detail: Detail,
): Promise<Run[]> {
  const runs: Run[] = [];
  const unseen = new Set(detail.places);
  let placeReports = 0;
  for (const point of points) {
    let net: Net;
    try {
      const job = { ...(await subject.jobAt({ ...common, ...point })), ...detail };
      const model = modelOf(job);
      runOptionsOf(model, job.settings);
      runs.push({ subject, point, job });
      net = model.net;
    } catch (error) {
      throw named(error, point);
    }
    for (const { name } of net.places) unseen.delete(name);
    placeReports += detail.places?.length ?? net.places.length;
    if (placeReports > MOST_PLACE_REPORTS)
      throw new InputError(`that makes over ${MOST_PLACE_REPORTS} rows of places; name a few after --places`);
  }
  const [unknown] = unseen;
  if (unknown !== undefined)
    throw new InputError(`--places: the net has no place ${quote(unknown)}; --dot shows them all`);
  return runs;
}

/** A single run stays on this thread, where it can report its own progress. */
export async function perform(runs: readonly Run[], workforce: Workforce): Promise<Outcome[]> {
  const blame = (error: unknown, index: number): Error =>
    named(error, runs[index]?.point ?? {}, runs[index]?.subject.locate);
  const runHere = (job: Job, index: number): Result => {
    try {
      return runJob(job, workforce.onProgress);
    } catch (error) {
      throw blame(error, index);
    }
  };
  const jobs = runs.map(({ job }) => job);
  const results =
    jobs.length === 1
      ? jobs.map(runHere)
      : await runInWorkers<Job, Result>(packagePath("dist", "simulate-worker.js"), jobs, { ...workforce, blame });
  return results.map((result, index) => ({ point: runs[index]?.point ?? {}, result }));
}
