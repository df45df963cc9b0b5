// Replays a scenario in each of its variants, on all cores: one target under each policy, or a cluster under each
// arrangement.
import { availableParallelism } from "node:os";
import { Failure } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { runInWorkers } from "../../util/worker-pool.ts";
import { ampleReplicas, levelsOf, suddenShare, unavoidableLateShare } from "./demand.ts";
import type { Job, Outcome } from "./job.ts";
import { BASELINE, underPolicy } from "./policies.ts";
import { sharedProgress, watchProgress } from "./progress.ts";
import { ARRANGEMENTS, alone, type Scenario } from "./scenario.ts";
import type { TargetScenario } from "./target-scenario.ts";

/** What stands in the way of the objective, whichever the policy. */
export type Obstacle =
  /** So many requests fail, or are late without having queued. */
  | { readonly cause: "service-time"; readonly lateShare: number }
  /** The maximum misses even if it runs all the time. */
  | { readonly cause: "maximum" }
  /** This share of the requests comes in bursts that are quicker than a start-up. */
  | { readonly cause: "bursts"; readonly share: number };

export interface Backtest {
  readonly scenario: Scenario;
  readonly outcomes: readonly Outcome[];
  /** The replicas that a lone target needs. `fixed` is the least count that holds without scaling, if its range has one. */
  readonly need: { readonly peak: number; readonly typical: number; readonly fixed: number | null } | null;
  readonly obstacle: Obstacle | null;
}

export interface BacktestOptions {
  /** For a lone target, by their full names. On a cluster, each target keeps its own. */
  readonly policies: readonly string[];
  readonly tune: boolean;
  readonly workers?: number | undefined;
  readonly onProgress: (share: number) => void;
}

function obstacleOf(scenario: TargetScenario, fixed: number | null, outcomes: readonly Outcome[]): Obstacle | null {
  const { load, demand, duration, service, target } = scenario;
  const holding = outcomes.flatMap(({ targets }) => targets).filter(({ score }) => score.holds);
  // The tests below are estimates, and a policy that holds on the stated minimum refutes them.
  const isRefuted = holding.some((run) => run.target.replicas.min === target.replicas.min);
  if (isRefuted || holding.length === outcomes.length) return null;
  if (!demand) return { cause: "service-time", lateShare: unavoidableLateShare(service, target.slo) };
  if (fixed === null) return { cause: "maximum" };
  const share = suddenShare(load, demand, duration, service, target.replicas.min);
  return share > 1 - target.slo.attainment ? { cause: "bursts", share } : null;
}

export async function backtest(scenario: Scenario, options: BacktestOptions): Promise<Backtest> {
  const { policies, tune, workers, onProgress } = options;
  const [first] = scenario.targets;
  const { target, demand, duration } = first;
  const jobOf = (name: string, variant: Scenario) => ({ name, scenario: variant, tune, progress: sharedProgress() });
  const jobUnder = (name: string) => jobOf(name, alone(first, underPolicy(name, target, first.service)));
  const [baseline, variants] = scenario.cluster
    ? [[], ARRANGEMENTS.map((arrangement) => jobOf(arrangement, { ...scenario, arrangement }))]
    : [[jobUnder(BASELINE)], policies.filter((name) => name !== BASELINE).map(jobUnder)];
  const perform = (jobs: typeof variants, maxMinimum: number | null): Promise<Outcome[]> =>
    runInWorkers<Job, Outcome>(
      packagePath("dist", "backtest-worker.js"),
      jobs.map((job) => ({ ...job, maxMinimum })),
      { workers, blame: (error, index) => new Failure(`${jobs[index]?.name}: ${error.message}`) },
    );

  const stop = watchProgress([baseline, variants], Math.min(workers ?? Infinity, availableParallelism()), onProgress);
  try {
    // The fixed count comes first: no policy needs a higher minimum, and without one no search can succeed.
    const highest = Math.min(target.replicas.max, ampleReplicas(first.load, demand, first.service));
    const [unscaled] = await perform(baseline, demand && highest);
    const holding = unscaled?.targets.find(({ score }) => score.holds) ?? unscaled?.raised;
    const fixed = holding?.target.replicas.min ?? null;
    // One more, since chance may fail a policy on the count with which `fixed` only just holds.
    const scaled = await perform(variants, fixed && Math.min(target.replicas.max, fixed + 1));
    if (!unscaled) return { scenario, outcomes: scaled, need: null, obstacle: null };
    const outcomes = policies.map((name) => scaled.find((outcome) => outcome.name === name) ?? unscaled);
    const need = demand && { ...levelsOf(demand, duration), fixed };
    return { scenario, outcomes, need, obstacle: obstacleOf(first, fixed, outcomes) };
  } finally {
    stop();
  }
}
