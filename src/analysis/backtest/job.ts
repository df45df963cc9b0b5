// One replay of a backtest, with the search that may follow it: plain data in and out, for a worker thread.
import { areaOf } from "../../qpn/net.ts";
import { highest } from "./load.ts";
import { BASELINE, dialOf } from "./policies.ts";
import { type Run, replay, type TargetResult } from "./replay.ts";
import { alone, type Scenario } from "./scenario.ts";
import { type Attempt, cheapestSetting, leastMinimum } from "./search.ts";
import type { TargetScenario } from "./target-scenario.ts";

export interface Job {
  /** The policy or the arrangement. */
  readonly name: string;
  readonly scenario: Scenario;
  readonly tune: boolean;
  /** The highest minimum that a search need try. Null for no search: none can help, or the scenario is a cluster's. */
  readonly maxMinimum: number | null;
  /** Shared with the main thread. The first element counts the replays done, and is infinite at the end. */
  readonly progress: Float64Array;
}

export interface Outcome extends Run {
  readonly name: string;
  readonly tuned: boolean;
  /** For a target that misses the objective: its result with the least minimum that holds. */
  readonly raised: TargetResult | null;
}

/** The late requests with which the objective is lost, however many more than expected arrive. */
function lateLimitOf({ load, duration, target }: TargetScenario): number {
  const expected = areaOf(load, duration);
  return (1 - target.slo.attainment) * (expected + 6 * Math.sqrt(expected));
}

function outcomeOf({ name, scenario, tune, maxMinimum, progress }: Job): Outcome {
  function run(variant: Scenario, maxLate: number): Run | null {
    const [before = 0] = progress;
    return replay(variant, {
      proceed(share, late) {
        progress[0] = before + share;
        return late <= maxLate;
      },
    });
  }
  const [first] = scenario.targets;
  const { target } = first;
  const maxLate = lateLimitOf(first);
  const attempt: Attempt = (settings) =>
    run(alone(first, settings), maxLate)?.targets.find(({ score }) => score.holds) ?? null;
  const tunedTo = (best: TargetResult): Outcome => ({
    name,
    targets: [best],
    followers: [],
    tuned: true,
    raised: null,
  });

  const dial = dialOf(target, first.service, highest(first.load.values));
  if (tune && dial && maxMinimum !== null) {
    const range = { min: target.replicas.min, max: maxMinimum, hours: first.duration / 3600 };
    // The search keeps to its notches and can miss, and tuning must not leave a peer worse off than it was.
    const [best] = [cheapestSetting(dial, range, attempt), attempt(target)]
      .filter((result) => result !== null)
      .sort((a, b) => a.score.replicaHours - b.score.replicaHours);
    if (best) return tunedTo(best);
  }
  const plain = run(scenario, Infinity);
  if (!plain) throw new RangeError("a replay without a limit ended early");
  const holding = plain.targets.find(({ score }) => score.holds);
  const raised = holding || maxMinimum === null ? null : leastMinimum(target, maxMinimum, attempt);
  // The baseline's one setting is its minimum.
  const best = tune && target.policy === BASELINE && (holding ?? raised);
  return best ? tunedTo(best) : { name, ...plain, tuned: false, raised };
}

export function runJob(job: Job): Outcome {
  const outcome = outcomeOf(job);
  job.progress[0] = Infinity;
  return outcome;
}
