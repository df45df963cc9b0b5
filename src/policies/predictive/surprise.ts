// Where measured lateness and the model's are far apart, no price helps, since the model sees no gain to buy. Far more
// than it explains is met with a trial of more replicas, and far less by believing that a replica can take more.
import type { Review } from "../../control/review.ts";
import type { Plant } from "../../prediction/plant.ts";

export interface Surprise {
  /** The latencies of the latest reviews, as long as the model does not explain their lateness. */
  streak: number[];
  /** The review against which more replicas are being tried. */
  trying: Review | null;
  /** The count that mended such lateness before, or that is being tried. */
  floor: number;
  /** The last floor that was seen to help, to return to. */
  helped: number;
  /** The late share that more replicas did not lower, such as that of a function's own errors. */
  excused: number;
  /** Seconds since the floor or the excuse was last confirmed. */
  age: number;
  /** Late requests, as measured and as the model has them, since the plant's relief was last looked at. */
  late: number;
  modelled: number;
}

export interface Evidence {
  readonly review: Review;
  readonly requests: number;
  /** The late share that the model gives for the review's load and replicas. */
  readonly modelled: number;
  readonly utilisation: number;
  /** Whether the error budget is overspent. Lateness that it can bear is left alone. */
  readonly isInDebt: boolean;
  readonly allowed: number;
  readonly ceiling: number;
}

const STREAK = 3;
/** Busier than this, the model sees enough of a gain in more replicas for the price to buy them. */
const MOST_UTILISATION = 0.65;
/** So many times the model's share, and so many requests, are no bad luck. */
const FAR = 10;
const LEAST_LATE = 2;
const CLEAR_GAIN = 0.8;
/** Seconds after which a floor is lowered a little, and an excuse is tried again. */
const RETRY = 3600;
/** Late requests, measured or modelled, that it takes to move the relief by a step. */
const RELIEF_EVIDENCE = 100;
const RELIEF_STEP = 1.1;
export const MOST_RELIEF = 1000;

export function initialSurprise(): Surprise {
  return { streak: [], trying: null, floor: 0, helped: 0, excused: 0, age: 0, late: 0, modelled: 0 };
}

/** Every late request counts against more relief, whether a review covers it or not. */
export function passTime(surprise: Surprise, elapsed: number, late: number): void {
  surprise.late += late;
  surprise.age += elapsed;
  if (surprise.age < RETRY) return;
  Object.assign(surprise, { floor: Math.floor(0.8 * surprise.floor), excused: 0, age: 0, trying: null });
}

function tryMore(surprise: Surprise, { review, ceiling }: Evidence): void {
  const { replicas } = review;
  const floor = Math.min(ceiling, replicas < surprise.helped ? surprise.helped : 2 * replicas);
  Object.assign(surprise, { floor, trying: floor > replicas ? review : null, age: 0 });
}

function judgeTrial(surprise: Surprise, before: Review, evidence: Evidence, isUnexplained: boolean): void {
  const { replicas, lateShare, meanLatency } = evidence.review;
  if (replicas < surprise.floor) return;
  surprise.trying = null;
  const hasGained =
    (lateShare ?? 0) < CLEAR_GAIN * (before.lateShare ?? 0) || meanLatency < CLEAR_GAIN * before.meanLatency;
  if (isUnexplained && !hasGained) {
    Object.assign(surprise, { floor: Math.min(surprise.helped, before.replicas), excused: lateShare ?? 0, age: 0 });
    return;
  }
  surprise.helped = surprise.floor;
  if (isUnexplained) tryMore(surprise, evidence);
}

function adjustRelief(surprise: Surprise, plant: Plant, modelled: number): void {
  surprise.modelled += modelled;
  if (Math.max(surprise.late, surprise.modelled) < RELIEF_EVIDENCE) return;
  if (surprise.late * FAR < surprise.modelled) plant.relief = Math.min(MOST_RELIEF, plant.relief * RELIEF_STEP);
  else if (surprise.late > surprise.modelled / 2) plant.relief = Math.max(1, plant.relief / RELIEF_STEP ** 2);
  surprise.late = surprise.modelled = 0;
}

/** Holds one review against the model. */
export function weigh(surprise: Surprise, plant: Plant, evidence: Evidence): void {
  const { review, requests, modelled, utilisation, allowed } = evidence;
  const { lateShare, meanLatency, rate, throughput } = review;
  // While a backlog drains, the lateness is that of the overload before it.
  if (lateShare === null || (throughput ?? rate) > 1.05 * rate) return;
  adjustRelief(surprise, plant, modelled * requests);
  const explained = Math.max(FAR * modelled, 2 * allowed, 2 * surprise.excused);
  const isUnexplained = utilisation < MOST_UTILISATION && lateShare > explained && lateShare * requests >= LEAST_LATE;
  surprise.streak = isUnexplained ? [...surprise.streak, meanLatency].slice(-STREAK) : [];
  const isLasting = surprise.streak.length === STREAK && meanLatency > CLEAR_GAIN * Math.max(...surprise.streak);
  if (surprise.excused > 0) surprise.excused += 0.2 * (lateShare - surprise.excused);
  if (surprise.trying) judgeTrial(surprise, surprise.trying, evidence, isUnexplained);
  else if (isLasting && evidence.isInDebt) tryMore(surprise, evidence);
}
