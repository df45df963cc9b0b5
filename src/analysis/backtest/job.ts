// One policy's part of a backtest: plain data in and out, for a worker thread.

import type { PolicyTarget } from "../../core/settings.ts";
import { areaOf } from "../../qpn/net.ts";
import { highest } from "./load.ts";
import { dialOf } from "./peers.ts";
import { replay } from "./replay.ts";
import type { Course } from "./scenario.ts";
import { type Attempt, cheapestSetting, leastMinimum, type Run } from "./search.ts";

export interface Job {
  readonly course: Course;
  readonly target: PolicyTarget;
  readonly tune: boolean;
  /** The highest minimum that a search need try. Null if none can help. */
  readonly mostMinimum: number | null;
  /** Shared with the main thread. The first element counts the replays done, and is infinite at the end. */
  readonly progress: Float64Array;
}

export interface Outcome extends Run {
  readonly tuned: boolean;
  /** For a run that misses the objective: the one with the least minimum that holds it. */
  readonly mended: Run | null;
}

/** The late requests with which the objective is lost, however many more than expected arrive. */
function hopeless({ load, duration, target }: Course): number {
  const expected = areaOf(load, duration);
  return (1 - target.slo.attainment) * (expected + 6 * Math.sqrt(expected));
}

export function runJob({ course, target, tune, mostMinimum, progress }: Job): Outcome {
  function run(setting: PolicyTarget, mostLate: number): Run | null {
    const [before = 0] = progress;
    const score = replay(course, setting, (share, late) => {
      progress[0] = before + share;
      return late <= mostLate;
    });
    return score && { target: setting, score };
  }
  const lost = hopeless(course);
  const attempt: Attempt = (setting) => {
    const tried = run(setting, lost);
    return tried?.score.holds ? tried : null;
  };

  function outcome(): Outcome {
    const dial = dialOf(target, course.plant, highest(course.load.values));
    if (tune && dial && mostMinimum !== null) {
      const range = { least: target.replicas.min, most: mostMinimum, hours: course.duration / 3600 };
      // The search keeps to its notches and can miss, and tuning must not leave a peer worse off than it was.
      const [best] = [cheapestSetting(dial, range, attempt), attempt(target)]
        .filter((run) => run !== null)
        .sort((a, b) => a.score.replicaHours - b.score.replicaHours);
      if (best) return { target: best.target, score: best.score, tuned: true, mended: null };
    }
    const plain = run(target, Infinity);
    if (!plain) throw new RangeError("a replay without a limit ended early");
    const mended = plain.score.holds || mostMinimum === null ? null : leastMinimum(target, mostMinimum, attempt);
    if (tune && target.policy === "fixed")
      return { ...(mended ?? plain), tuned: (mended ?? plain).score.holds, mended: null };
    return { ...plain, tuned: false, mended };
  }
  const result = outcome();
  progress[0] = Infinity;
  return result;
}
