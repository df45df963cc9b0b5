import { availableParallelism } from "node:os";
import type { PolicyTarget } from "../../core/settings.ts";
import { nameOf } from "./contenders.ts";
import { levelsOf, suddenShare, unavoidableLateShare } from "./demand.ts";
import type { Job, Outcome } from "./job.ts";
import { shareDone, workOf } from "./progress.ts";
import type { Course } from "./scenario.ts";
import { onThreads, reporting, sharedProgress, type ThreadOptions } from "./threads.ts";

/** What stands in the way of the objective, whichever the policy. */
export type Obstacle =
  /** So many requests are late without having waited. */
  | { readonly cause: "service-time"; readonly lateShare: number }
  /** The maximum misses even if it runs all the time. */
  | { readonly cause: "maximum" }
  /** This share of the requests comes in bursts that are quicker than a start-up. */
  | { readonly cause: "bursts"; readonly share: number };

export interface Backtest {
  readonly course: Course;
  readonly outcomes: readonly Outcome[];
  /** The replicas that the load needs. `fixed` is the least count that holds without scaling, if the range has one. */
  readonly need: { readonly peak: number; readonly typical: number; readonly fixed: number | null } | null;
  readonly obstacle: Obstacle | null;
}

export interface BacktestOptions extends ThreadOptions {
  readonly tune: boolean;
}

function obstacleOf(course: Course, fixed: number | null, outcomes: readonly Outcome[]): Obstacle | null {
  const { load, demand, duration, plant, target } = course;
  const holding = outcomes.filter(({ score }) => score.holds);
  // The tests below are estimates, and a policy that holds on the stated minimum refutes them.
  const isRefuted = holding.some((run) => run.target.replicas.min === target.replicas.min);
  if (isRefuted || holding.length === outcomes.length) return null;
  if (!demand) return { cause: "service-time", lateShare: unavoidableLateShare(plant, target.slo) };
  if (fixed === null) return { cause: "maximum" };
  const share = suddenShare(load, demand, duration, plant, target.replicas.min);
  return share > 1 - target.slo.attainment ? { cause: "bursts", share } : null;
}

/** Replays a course under each of `contenders`, on all cores. */
export async function backtest(
  course: Course,
  contenders: readonly PolicyTarget[],
  { tune, workers, onProgress }: BacktestOptions,
): Promise<Backtest> {
  const { target, demand, duration } = course;
  const jobOf = (contender: PolicyTarget): Omit<Job, "mostMinimum"> => ({
    course,
    target: contender,
    tune,
    progress: sharedProgress(),
  });
  const fixedJob = jobOf({ ...target, policy: "fixed" });
  const scalingJobs = contenders.filter(({ policy }) => policy !== "fixed").map(jobOf);
  const perform = (jobs: typeof scalingJobs, mostMinimum: number | null): Promise<Outcome[]> =>
    onThreads<Job, Outcome>(
      jobs.map((job) => ({ ...job, mostMinimum })),
      jobs.map((job) => nameOf(job.target)),
      workers,
    );

  const stages = [[fixedJob], scalingJobs].map((jobs) => jobs.map(workOf));
  const threads = Math.min(workers ?? Infinity, availableParallelism());
  let share = 0;
  const report = (): void => {
    const work = stages.map((jobs) => jobs.map((read) => read()));
    // A miss adds replays, and the bar must not run backward for it.
    share = Math.max(share, shareDone(work, threads));
    onProgress(share);
  };
  return reporting(report, async () => {
    // The fixed count comes first: no policy needs a higher minimum, and without one no search can succeed.
    const unscaled = await perform([fixedJob], demand && target.replicas.max);
    const holding = unscaled.flatMap((run) => (run.score.holds ? run : (run.mended ?? [])));
    const fixed = holding[0]?.target.replicas.min ?? null;
    // One more, since chance may fail a policy on the count with which `fixed` only just holds.
    const all = [...(await perform(scalingJobs, fixed && Math.min(target.replicas.max, fixed + 1))), ...unscaled];
    const outcomes = contenders.flatMap((one) => all.find((run) => nameOf(run.target) === nameOf(one)) ?? []);
    const need = demand && { ...levelsOf(demand, duration), fixed };
    return { course, outcomes, need, obstacle: obstacleOf(course, fixed, outcomes) };
  });
}
