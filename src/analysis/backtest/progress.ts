// How far a backtest is, as a share of its time, so that the time left can be told from it.
import { areaOf } from "../../qpn/net.ts";
import type { Job } from "./job.ts";
import { isPeer, PEER_INTERVALS } from "./peers.ts";

/** A decision takes about as long as simulating so many requests. */
const DECISION = { ours: 250, peer: 6 } as const;
/** The replays that a job usually comes to. Until its first has ended, it may or may not need a search. */
const REPLAYS = { tuning: 16, mending: 3, peer: 1.8, ours: 1.2 } as const;

export interface Work {
  readonly done: number;
  readonly left: number;
}

/** Returns a function that reads the job's work, in requests simulated. */
export function workOf({ course, target: { policy }, tune, progress }: Omit<Job, "mostMinimum">): () => Work {
  const decisions = course.duration / (PEER_INTERVALS[policy] ?? course.interval);
  const cost = areaOf(course.load, course.duration) + decisions * (isPeer(policy) ? DECISION.peer : DECISION.ours);
  const isTuned = tune && isPeer(policy) && policy !== "fixed";
  const atFirst = isPeer(policy) ? REPLAYS.peer : REPLAYS.ours;
  let replays = 0;
  return () => {
    const [now = 0] = progress;
    if (now === Infinity) return { done: cost * Math.max(1, replays), left: 0 };
    replays = now;
    const usual = isTuned ? REPLAYS.tuning : replays > 1 ? REPLAYS.mending : atFirst;
    return { done: cost * replays, left: cost * Math.max(usual - replays, usual / 8) };
  };
}

/** The stages run one after the other, and the jobs of each share the threads. */
export function shareDone(stages: readonly (readonly Work[])[], threads: number): number {
  let [done, left] = [0, 0];
  for (const jobs of stages) {
    const mean = (key: keyof Work): number =>
      jobs.reduce((sum, job) => sum + job[key], 0) / Math.max(1, Math.min(threads, jobs.length));
    done += mean("done");
    left += Math.max(mean("left"), ...jobs.map((job) => job.left));
  }
  return done / (done + left);
}
