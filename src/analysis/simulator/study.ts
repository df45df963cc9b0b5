// From what the user asked for to results: every point is checked before the first one runs.
import { existsSync } from "node:fs";
import type { Net } from "../../qpn/net.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { type PoolOptions, runInWorkers } from "../../util/worker-pool.ts";
import { type Job, modelOf, type Result, runJob, runOptionsOf } from "./job.ts";
import { openNetFile, profileOf } from "./net-file.ts";
import { type Assignments, parseSettings } from "./settings.ts";
import { isStrategy, parametersOf, type Strategy } from "./strategies.ts";
import { pointText } from "./sweep.ts";

/** What is simulated: a strategy, or a user's net. */
export interface ModelSource {
  readonly name: string;
  /** What can be assigned, besides the settings of a run. */
  readonly parameters: readonly string[];
  jobAt(assignments: Assignments): Promise<Job>;
  /** The message of a fault, with the place in the user's file where that is known. */
  locate(message: string): string;
}

export interface TraceChoice extends TraceOptions {
  readonly trace?: string | undefined;
}

export async function strategySource(name: Strategy, choice: TraceChoice = {}): Promise<ModelSource> {
  const trace = choice.trace === undefined ? undefined : profileOf(await readTrace(choice.trace, choice));
  return {
    name,
    parameters: parametersOf(name),
    jobAt: async (assignments) => ({ model: name, settings: parseSettings(assignments), trace }),
    locate: (message) => message,
  };
}

function netSource(file: string): ModelSource {
  const { parameters, netAt, locate } = openNetFile(file);
  return {
    name: file,
    parameters,
    async jobAt(assignments) {
      const ofRun = Object.entries(assignments).filter(([name]) => !parameters.includes(name));
      return { model: await netAt(assignments), settings: parseSettings(Object.fromEntries(ofRun)) };
    },
    locate,
  };
}

export async function openModel(name: string, choice: TraceChoice): Promise<ModelSource> {
  if (isStrategy(name)) return strategySource(name, choice);
  if (!/[./]/.test(name) && !existsSync(name))
    throw new InputError(
      `unknown model ${quote(name)}; give spr, cls, mbs, paper or a YAML file${didYouMean(name, ["spr", "cls", "mbs", "paper"])}`,
    );
  if (choice.trace !== undefined)
    throw new InputError(`${name}: a net names its own traces; give a transition \`speed: { trace: FILE }\``);
  return netSource(name);
}

/** `point` holds what tells this run from the others of its study. */
export interface Run {
  readonly source: ModelSource;
  readonly point: Assignments;
  readonly job: Job;
}

export interface Outcome {
  readonly point: Assignments;
  readonly result: Result;
}

export type Detail = Pick<Job, "places" | "seriesStep">;
export type Parallelism = Omit<PoolOptions, "blame">;

const MAX_PLACE_REPORTS = 100_000;

function named(error: unknown, point: Assignments, locate = (message: string): string => message): Error {
  if (!(error instanceof Failure)) throw error;
  const message = [pointText(point) && `at ${pointText(point)}`, locate(error.message)].filter(Boolean).join(": ");
  return error instanceof InputError ? new InputError(message) : new Failure(message);
}

export async function planRuns(
  source: ModelSource,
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
      const job = { ...(await source.jobAt({ ...common, ...point })), ...detail };
      const model = modelOf(job);
      runOptionsOf(model, job.settings);
      runs.push({ source, point, job });
      net = model.net;
    } catch (error) {
      throw named(error, point);
    }
    for (const { name } of net.places) unseen.delete(name);
    placeReports += detail.places?.length ?? net.places.length;
    if (placeReports > MAX_PLACE_REPORTS)
      throw new InputError(`that makes over ${MAX_PLACE_REPORTS} rows of places; name a few after --places`);
  }
  const [unknown] = unseen;
  if (unknown !== undefined)
    throw new InputError(`--places: the net has no place ${quote(unknown)}; --dot shows them all`);
  return runs;
}

/** A single run stays on this thread, where it can report its own progress. */
export async function perform(runs: readonly Run[], parallelism: Parallelism): Promise<Outcome[]> {
  const blame = (error: unknown, index: number): Error =>
    named(error, runs[index]?.point ?? {}, runs[index]?.source.locate);
  const runHere = (job: Job, index: number): Result => {
    try {
      return runJob(job, parallelism.onProgress);
    } catch (error) {
      throw blame(error, index);
    }
  };
  const jobs = runs.map(({ job }) => job);
  const results =
    jobs.length === 1
      ? jobs.map(runHere)
      : await runInWorkers<Job, Result>(packagePath("dist", "simulate-worker.js"), jobs, { ...parallelism, blame });
  return results.map((result, index) => ({ point: runs[index]?.point ?? {}, result }));
}
