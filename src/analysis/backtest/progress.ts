// How far a backtest is, as a share of its time, so that the time left can be told from it.
import { areaOf } from "../../qpn/net.ts";
import { sharedNumbers } from "../../util/worker-pool.ts";
import type { Job } from "./job.ts";
import { BASELINE, peerOf } from "./policies.ts";
import type { Scenario } from "./scenario.ts";

/** A decision takes about as long as simulating so many requests. */
const DECISION = { ours: 250, peer: 6 } as const;
/** And so do the first cells of our model's table, and a warm start. */
const START = { ours: 4e5, peer: 0 } as const;
/** The replays that a job usually comes to. Until its first has ended, it may or may not need a search. */
const REPLAYS = { tuning: 16, raising: 3, peer: 1.8, ours: 1.2 } as const;

interface Work {
  readonly done: number;
  readonly left: number;
}

/** The work of one replay, in requests simulated. */
export function costOf({ targets }: Scenario): number {
  return targets.reduce((sum, { target, load, duration, interval }) => {
    const kind = peerOf(target) ? "peer" : "ours";
    return sum + START[kind] + areaOf(load, duration) + (duration / interval) * DECISION[kind];
  }, 0);
}

/** Returns a function that reads the job's work, in requests simulated. */
function workOf({ scenario, tune, progress }: Omit<Job, "maxMinimum">): () => Work {
  const cost = costOf(scenario);
  const [{ target }] = scenario.targets;
  const isTuned = tune && peerOf(target) && target.policy !== BASELINE;
  const atFirst = scenario.cluster ? 1 : peerOf(target) ? REPLAYS.peer : REPLAYS.ours;
  let replays = 0;
  return () => {
    const [now = 0] = progress;
    if (now === Infinity) return { done: cost * Math.max(1, replays), left: 0 };
    replays = now;
    const usual = isTuned ? REPLAYS.tuning : replays > 1 ? REPLAYS.raising : atFirst;
    return { done: cost * replays, left: cost * Math.max(usual - replays, usual / 8) };
  };
}

/** The stages run one after the other, and the jobs of each share the threads. */
function shareDone(stages: readonly (readonly Work[])[], threads: number): number {
  let [done, left] = [0, 0];
  for (const jobs of stages) {
    const mean = (key: keyof Work): number =>
      jobs.reduce((sum, job) => sum + job[key], 0) / Math.max(1, Math.min(threads, jobs.length));
    done += mean("done");
    left += Math.max(mean("left"), ...jobs.map((job) => job.left));
  }
  return done / (done + left);
}

const REPORT_MILLISECONDS = 200;

/** One number that a thread writes and the main thread reads. */
export function sharedProgress(): Float64Array {
  return sharedNumbers(1);
}

/** Reports the share done now and then. Returns a function that stops it. */
export function watchProgress(
  stages: readonly (readonly Omit<Job, "maxMinimum">[])[],
  threads: number,
  onProgress: (share: number) => void,
): () => void {
  const readers = stages.map((jobs) => jobs.map(workOf));
  let share = 0;
  const timer = setInterval(() => {
    const work = readers.map((jobs) => jobs.map((read) => read()));
    // A miss adds replays, and the bar must not run backward for it.
    share = Math.max(share, shareDone(work, threads));
    onProgress(share);
  }, REPORT_MILLISECONDS);
  return () => clearInterval(timer);
}
