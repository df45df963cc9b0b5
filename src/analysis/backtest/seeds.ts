// Whether a replay's "holds" or "misses" would stand under another seed. Late requests come in bursts, so their count
// varies far more than a binomial one: a result that is not far from the limit is replayed under further seeds.
import { areaOf } from "../../qpn/net.ts";
import { highest } from "./load.ts";
import { costOf } from "./progress.ts";
import { type Run, replay, type TargetResult } from "./replay.ts";
import type { Scenario } from "./scenario.ts";
import type { Score } from "./scorecard.ts";
import type { TargetScenario } from "./target-scenario.ts";

/** A replay under one seed. */
export interface Sample {
  readonly seed: number;
  readonly holds: boolean;
  /** The target that spent most of its error budget, its late share, and the share that it is allowed. */
  readonly target: string;
  readonly lateShare: number;
  readonly allowed: number;
  readonly replicaHours: number;
}

export interface Stability {
  /** `differs`: another seed gave the other answer. `close`: none did, but one well might. */
  readonly result: "stable" | "close" | "differs";
  /** The first is under the seed that was asked for. */
  readonly samples: readonly [Sample, ...Sample[]];
}

/** Seconds. A burst of late requests is mostly over within one block. */
const BLOCK = 300;
const DEVIATIONS = 4;

/**
 * The deviation of the number of late requests. Differences of neighbouring blocks count a lone burst in full, and leave
 * out what the load causes under any seed.
 */
function deviationOf({ late, step }: Score["series"]): number {
  const points = Math.ceil(BLOCK / step);
  let [squares, previous] = [0, 0];
  for (let from = 0; from < late.length + points; from += points) {
    const block = late.slice(from, from + points).reduce((sum, count) => sum + count, 0);
    squares += (block - previous) ** 2;
    previous = block;
  }
  return Math.sqrt(squares / 2);
}

/** The requests of a burst that this seed was spared: those at the peak, until it is noticed and a replica has started. */
function burstOf({ load, service, window }: TargetScenario): number {
  return highest(load.values) * (window + service.startup);
}

/** So many error budgets and a burst are not spent by chance. */
const HOPELESS = 5;

function isFarFromLimit(inputs: TargetScenario, { score, target }: TargetResult): boolean {
  const [late, budget] = [score.lateShare * score.requests, (1 - target.slo.attainment) * score.requests];
  const burst = burstOf(inputs);
  return late >= HOPELESS * budget + burst || Math.abs(late - budget) >= DEVIATIONS * deviationOf(score.series) + burst;
}

const spentBy = ({ lateShare, allowed }: Pick<Sample, "lateShare" | "allowed">): number => lateShare / allowed;

function sampleOf({ targets: [{ seed }] }: Scenario, { targets }: Run): Sample {
  const worst = targets
    .map(({ target, score }) => ({
      target: target.name,
      lateShare: score.lateShare,
      allowed: Number((1 - target.slo.attainment).toPrecision(10)),
    }))
    .reduce((a, b) => (spentBy(b) > spentBy(a) ? b : a));
  const replicaHours = targets.reduce((sum, { score }) => sum + score.replicaHours, 0);
  return { seed, holds: targets.every(({ score }) => score.holds), ...worst, replicaHours };
}

/** By one run alone: stable if every target holds by far, or one misses by far. */
export function stabilityAtSight(scenario: Scenario, run: Run): Stability {
  const far = run.targets.filter((result, i) => isFarFromLimit(scenario.targets[i] ?? scenario.targets[0], result));
  const isClear = far.length === run.targets.length || far.some(({ score }) => !score.holds);
  return { result: isClear ? "stable" : "close", samples: [sampleOf(scenario, run)] };
}

/** By the number of samples: how many of their deviations hold the next one 95 times in 100, which is t × √(1 + 1/n). */
const PREDICTION: Readonly<Record<number, number>> = { 3: 4.97, 4: 3.56, 5: 3.04, 6: 2.78, 7: 2.62, 8: 2.51 };
const MAX_RERUNS = 7;
/** Error budgets. The logarithm tames the bursts' long tail, and this keeps it from stretching what is near zero. */
const OFFSET = 0.1;
/** Of that logarithm. A few samples can agree by luck. */
const MIN_DEVIATION = 0.02;

/** So many samples within this much of the budget will do, however widely they scatter near zero. */
const COMFORTABLE = { samples: 4, spent: 0.5 } as const;

function isSettled(samples: readonly Sample[]): boolean {
  if (samples.length >= COMFORTABLE.samples && samples.every((one) => spentBy(one) <= COMFORTABLE.spent)) return true;
  const values = samples.map((sample) => Math.log((spentBy(sample) + OFFSET) / (1 + OFFSET)));
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  const deviation = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (values.length - 1));
  return Math.abs(mean) > (PREDICTION[samples.length] ?? Infinity) * Math.max(MIN_DEVIATION, deviation);
}

/** Simulated requests, some seconds' worth. A run that is too long for a rerun has blocks enough to be judged at sight. */
const RERUN_BUDGET = 6e6;

export function rerunsFor(scenario: Scenario): number {
  return Math.min(MAX_RERUNS, Math.floor(RERUN_BUDGET / costOf(scenario)));
}

/** The same as a higher --seed gives. */
function reseeded(scenario: Scenario, offset: number): Scenario {
  const [first, ...rest] = scenario.targets;
  const moved = (target: TargetScenario): TargetScenario => ({ ...target, seed: target.seed + offset });
  return { ...scenario, targets: [moved(first), ...rest.map(moved)] };
}

export interface SeedJob {
  readonly scenario: Scenario;
  /** Null for a lone target's miss that a search cut short. */
  readonly known: Stability | null;
}

function replayedInFull(scenario: Scenario): Stability | null {
  const [first] = scenario.targets;
  const budget = (1 - first.target.slo.attainment) * areaOf(first.load, first.duration);
  const run = replay(scenario, { proceed: (_, late) => late < HOPELESS * budget + burstOf(first) });
  return run && stabilityAtSight(scenario, run);
}

/** Reruns until a seed disagrees, the samples lie well to one side, or the budget is spent. Null for a hopeless miss. */
export function checkSeeds({ scenario, known }: SeedJob): Stability | null {
  const first = known ?? replayedInFull(scenario);
  if (first?.result !== "close") return first;
  const samples: [Sample, ...Sample[]] = [first.samples[0]];
  for (let offset = 1; offset <= rerunsFor(scenario); offset++) {
    const variant = reseeded(scenario, offset);
    const run = replay(variant);
    if (!run) throw new RangeError("a replay without a limit ended early");
    samples.push(sampleOf(variant, run));
    if (samples.some(({ holds }) => holds !== samples[0].holds)) return { result: "differs", samples };
    if (isSettled(samples)) return { result: "stable", samples };
  }
  return { result: "close", samples };
}
