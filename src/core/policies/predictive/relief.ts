// A function may serve many requests at once without saying so. Where it does far better than the model allows, a
// replica is believed to take more, a step at a time, until lateness shows.
import type { Plant } from "../../model/plant.ts";
import { type Evidence, FAR } from "./surprise.ts";

/** Since the plant's relief was last looked at. */
export interface ReliefTally {
  /** Late requests, as measured and as the model has them. */
  late: number;
  modelled: number;
  /** The late share that the model gave the review before. */
  before: number;
  /** Requests in a row that did not wait although the replicas should have been busy. */
  unqueued: number;
}

/** Late requests, measured or modelled, that it takes to move the relief by a step. */
const LATE_EVIDENCE = 100;
const UNQUEUED_EVIDENCE = 1000;
const STEP = 1.1;
const MOST_RELIEF = 1000;
/** At this utilisation, servers that number fewer than `POOL` on a queue keep even an even service waiting. */
const BUSY = 0.75;
const POOL = 4;
/** In service times. */
const NO_WAIT = 0.01;

export function emptyReliefTally(): ReliefTally {
  return { late: 0, modelled: 0, before: 0, unqueued: 0 };
}

/** The model's lateness cannot show this: it takes the lack of waiting for clockwork traffic, and then expects none. */
function isUnqueued({ review, utilisation, target, isInDebt }: Evidence, { overhead }: Plant): boolean {
  const { meanLatency, serviceTime, replicas } = review;
  const isPooled = target.routing === "shared-queue" || target.routing === "least-busy";
  if (serviceTime === null || isInDebt || utilisation < BUSY) return false;
  // A pool hardly waits until it is full, so only work beyond what it could do is proof.
  const isTelling =
    target.concurrency * (isPooled ? replicas : 1) < POOL || review.rate * serviceTime > replicas * target.concurrency;
  return isTelling && meanLatency - overhead < (1 + NO_WAIT) * serviceTime;
}

export function adjustRelief(tally: ReliefTally, plant: Plant, evidence: Evidence): void {
  // A queue takes time to build, so one busy window among calm ones is less late than its steady state.
  tally.modelled += Math.min(tally.before, evidence.modelled) * evidence.requests;
  tally.before = evidence.modelled;
  tally.unqueued = isUnqueued(evidence, plant) ? tally.unqueued + evidence.requests : 0;
  const isRoomy = tally.unqueued >= UNQUEUED_EVIDENCE;
  if (!isRoomy && Math.max(tally.late, tally.modelled) < LATE_EVIDENCE) return;
  if (isRoomy || tally.late * FAR < tally.modelled) plant.relief = Math.min(MOST_RELIEF, plant.relief * STEP);
  else if (tally.late > tally.modelled / 2) plant.relief = Math.max(1, plant.relief / STEP ** 2);
  tally.late = tally.modelled = tally.unqueued = 0;
}
