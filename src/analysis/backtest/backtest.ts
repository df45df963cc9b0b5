// Replays a scenario in each of its variants, on all cores: one target under each policy, or a cluster under each
// arrangement and with a node lost. Then it checks what the verdict rests on against other seeds.
import { availableParallelism } from "node:os";
import { follow } from "../../qpn/net.ts";
import { Failure } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { runInWorkers } from "../../util/worker-pool.ts";
import { claimsOf } from "./claims.ts";
import type { SizedCluster } from "./cluster-size.ts";
import { ampleReplicas, levelsOf, suddenShare, unavoidableLateShare } from "./demand.ts";
import type { Job, Outcome } from "./job.ts";
import { BASELINE, underPolicy } from "./policies.ts";
import { sharedProgress, watchProgress } from "./progress.ts";
import type { Run } from "./replay.ts";
import { ARRANGEMENTS, alone, type Scenario } from "./scenario.ts";
import { rerunsFor, type SeedJob, type Stability, stabilityAtSight } from "./seeds.ts";
import type { TargetScenario } from "./target-scenario.ts";

/** What stands in the way of the objective, whichever the policy. */
export type Obstacle =
  /** So many requests fail, or are late without having queued. */
  | { readonly cause: "service-time"; readonly lateShare: number }
  /** The maximum misses even if it runs all the time. */
  | { readonly cause: "maximum" }
  /** This share of the requests comes in bursts that are quicker than a start-up. */
  | { readonly cause: "bursts"; readonly share: number };

/** A policy on a minimum, and what other seeds make of it. */
export interface SeedCheck extends Stability {
  readonly policy: string;
  readonly minimum: number;
}

export interface Backtest {
  readonly scenario: Scenario;
  readonly outcomes: readonly Outcome[];
  /** The replicas that a lone target needs. `fixed` is the least count that holds without scaling, if its range has one. */
  readonly need: { readonly peak: number; readonly typical: number; readonly fixed: number | null } | null;
  readonly obstacle: Obstacle | null;
  /** Of the replays that the verdict rests on. Those that hold come first, and the cheapest of them first. */
  readonly checks: readonly SeedCheck[];
}

export interface ClusterBacktest {
  readonly scenario: Scenario;
  readonly cluster: SizedCluster;
  /** In the order of `ARRANGEMENTS`. */
  readonly outcomes: readonly Outcome[];
  /** Shared, on one node fewer throughout. Null if the minimums would not fit, or the cluster has failures of its own. */
  readonly nodeLost: Outcome | null;
  /** With room for every maximum, to tell what more nodes would mend. Null if all hold, or room is plainly short. */
  readonly unlimited: Outcome | null;
  /** The most replicas that are needed at one time, within the ranges, with the followers at their minimums. */
  readonly peakNeed: number;
  readonly seeds: { readonly shared: Stability | null; readonly nodeLost: Stability | null };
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

type Planned = Omit<Job, "maxMinimum">;

/** The part of the progress bar that is kept for each rerun that a scenario's length allows. */
const RERUN_SHARE = 0.06;

/** Runs the stages of replays, and then the checks of their seeds. */
function runnerFor(scenario: Scenario, stages: readonly (readonly Planned[])[], options: BacktestOptions) {
  const { workers } = options;
  let shown = 0;
  function onProgress(share: number): void {
    shown = Math.max(shown, share);
    options.onProgress(shown);
  }
  const script = packagePath("dist", "backtest-worker.js");
  const kept = RERUN_SHARE * (1 + rerunsFor(scenario));
  const threads = Math.min(workers ?? Infinity, availableParallelism());
  const stop = watchProgress(stages, threads, (share) => onProgress(share * (1 - kept)));
  return {
    stop,
    perform: (jobs: readonly Planned[], maxMinimum: number | null): Promise<Outcome[]> =>
      runInWorkers<Job, Outcome>(
        script,
        jobs.map((job) => ({ ...job, maxMinimum })),
        { workers, blame: (error, index) => new Failure(`${jobs[index]?.name}: ${error.message}`) },
      ),
    async check(replays: readonly { scenario: Scenario; run: Run | null }[]): Promise<(Stability | null)[]> {
      stop();
      const jobs = replays.map(({ scenario, run }) => ({ scenario, known: run && stabilityAtSight(scenario, run) }));
      const open = jobs.filter(({ known }) => known?.result !== "stable");
      const checked = await runInWorkers<SeedJob, Stability | null>(script, open, {
        workers,
        onProgress: (share) => onProgress(1 - kept + kept * share),
        blame: (error) => new Failure(`another seed: ${error.message}`),
      });
      return jobs.map((job) => checked[open.indexOf(job)] ?? job.known);
    },
  };
}

const jobOf = (name: string, scenario: Scenario, tune = false): Planned => ({
  name,
  scenario,
  tune,
  progress: sharedProgress(),
});

export async function backtest(scenario: Scenario, options: BacktestOptions): Promise<Backtest> {
  const { policies, tune } = options;
  const [first] = scenario.targets;
  const { target, demand, duration } = first;
  const jobUnder = (name: string) => jobOf(name, alone(first, underPolicy(name, target, first.service)), tune);
  const [baseline, variants] = [[jobUnder(BASELINE)], policies.filter((name) => name !== BASELINE).map(jobUnder)];
  const { perform, check, stop } = runnerFor(scenario, [baseline, variants], options);
  try {
    // The fixed count comes first: no policy needs a higher minimum, and without one no search can succeed.
    const highest = Math.min(target.replicas.max, ampleReplicas(first.load, demand, first.service));
    const unscaled = await perform(baseline, demand && highest);
    const holding = unscaled[0]?.targets.find(({ score }) => score.holds) ?? unscaled[0]?.raised;
    const fixed = holding?.target.replicas.min ?? null;
    // One more, since chance may fail a policy on the count with which `fixed` only just holds.
    const all = [...unscaled, ...(await perform(variants, fixed && Math.min(target.replicas.max, fixed + 1)))];
    const outcomes = policies.flatMap((name) => all.filter((outcome) => outcome.name === name));

    const { min } = target.replicas;
    const claims = claimsOf(all, { min, max: demand ? Math.max(min, highest) : min }, duration / 3600);
    const stabilities = await check(
      claims.map(({ target, result }) => ({
        scenario: alone(first, target),
        run: result && { targets: [result], followers: [] },
      })),
    );
    const checks = claims.flatMap(({ policy, target }, index) => {
      const stability = stabilities[index];
      return stability ? { policy, minimum: target.replicas.min, ...stability } : [];
    });
    const need = demand && { ...levelsOf(demand, duration), fixed };
    return { scenario, outcomes, need, obstacle: obstacleOf(first, fixed, outcomes), checks };
  } finally {
    stop();
  }
}

function peakNeedOf({ targets, followers }: Scenario): number {
  let peak = 0;
  // The sum is highest at a moment when one of its terms changes.
  for (const { load } of targets) {
    const needs = targets.map(({ demand, target }) => ({ at: demand && follow(demand), ...target.replicas }));
    for (const time of Array.from(load.times)) {
      const sum = needs.reduce((all, { at, min, max }) => all + Math.min(max, Math.max(min, at?.(time) ?? 0)), 0);
      peak = Math.max(peak, sum);
    }
  }
  return followers.reduce((sum, { replicas }) => sum + replicas.min, peak);
}

export async function clusterBacktest(
  scenario: Scenario,
  cluster: SizedCluster,
  options: BacktestOptions,
): Promise<ClusterBacktest> {
  const { nodes, replicas, outages } = cluster;
  const ranges = [...scenario.targets.map(({ target }) => target), ...scenario.followers].map((one) => one.replicas);
  const total = (end: "min" | "max"): number => ranges.reduce((sum, range) => sum + range[end], 0);
  const sharedOn = (size: Partial<SizedCluster>): Scenario => ({
    ...scenario,
    cluster: { ...cluster, ...size },
    arrangement: "shared",
  });
  // The node is gone from the start: the moment of its loss would weigh more the shorter the replay is.
  const left = { nodes: nodes - 1, replicas: replicas - Math.ceil(replicas / nodes) };
  const canLose = outages.length === 0 && left.replicas >= Math.max(1, total("min"));
  const jobs = [
    ...ARRANGEMENTS.map((arrangement) => jobOf(arrangement, { ...scenario, arrangement })),
    ...(canLose ? [jobOf("node-lost", sharedOn(left))] : []),
  ];
  const { perform, check, stop } = runnerFor(scenario, [jobs], options);
  try {
    const results = await perform(jobs, null);
    const [outcomes, nodeLost = null] = [results.slice(0, ARRANGEMENTS.length), results[ARRANGEMENTS.length]];
    const [shared = null] = outcomes;
    const holds = shared?.targets.every(({ score }) => score.holds);
    const peakNeed = peakNeedOf(scenario);
    const roomy = jobOf("unlimited", sharedOn({ replicas: Math.max(replicas, total("max")), outages: [] }));
    const [unlimited = null] = await perform(holds || peakNeed > replicas ? [] : [roomy], null);
    async function stabilityOf(variant: Scenario, run: Run | null, needsReruns: boolean): Promise<Stability | null> {
      if (!run) return null;
      return needsReruns ? ((await check([{ scenario: variant, run }]))[0] ?? null) : stabilityAtSight(variant, run);
    }
    // What misses on all nodes is not worth reruns on fewer, and what safely holds on fewer needs none on all.
    const lost = await stabilityOf(sharedOn(left), nodeLost, holds === true);
    const isSafe = holds && lost?.result === "stable" && lost.samples[0].holds;
    const own = await stabilityOf(sharedOn({}), shared, !isSafe);
    const onAll = own && isSafe ? { ...own, result: "stable" as const } : own;
    return { scenario, cluster, outcomes, nodeLost, unlimited, peakNeed, seeds: { shared: onAll, nodeLost: lost } };
  } finally {
    stop();
  }
}
