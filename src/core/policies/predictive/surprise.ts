// Where far more is late than the model explains, no price helps, since the model sees no gain to buy. So more replicas
// are tried. If they help, as with batches that arrive at once, they stay as a floor. If not, the lateness is excused.

import type { PolicyTarget } from "../../settings.ts";
import type { Review } from "../situation.ts";

export interface Surprise {
  /** The latencies of the latest reviews, as long as the model does not explain their lateness. */
  streak: number[];
  /** The review against which more replicas are being tried. */
  trying: Evidence | null;
  /** The count that mended such lateness before, or that is being tried. */
  floor: number;
  /** The last floor that was seen to help, to return to. */
  helped: number;
  /** The late share for which there first was a floor. */
  cause: number;
  /** The late share that more replicas did not lower, such as that of a function's own errors. */
  excused: number;
  /** Seconds since the floor or the excuse was last confirmed. */
  age: number;
}

export interface Evidence {
  readonly review: Review;
  readonly lateShare: number;
  readonly requests: number;
  /** The late share that the model gives for the review's load and replicas, and for service alone. */
  readonly modelled: number;
  readonly idleShare: number;
  readonly utilisation: number;
  /** Whether the error budget is overspent. Lateness that it can bear is left alone. */
  readonly isInDebt: boolean;
  readonly allowed: number;
  readonly target: PolicyTarget;
  readonly ceiling: number;
}

const STREAK = 3;
/** Busier than this, the model sees enough of a gain in more replicas for the price to buy them. */
const MOST_UTILISATION = 0.65;
/** So many times the model's share, and so many requests, are no bad luck. */
export const FAR = 10;
const LEAST_LATE = 2;
/** Lateness is worth a trial from this many times the share that is allowed or excused. */
const MARGIN = 2;
const CLEAR_GAIN = 0.8;
/** In latencies: how long the requests that were queued before a trial go on to finish late. */
const SETTLING = 3;
/** Seconds after which a floor is lowered to the share `LOWERED`, and an excuse is tried again. */
const RETRY = 3600;
const LOWERED = 0.8;
/** Seconds after that in which one bad review brings the floor back. */
const PROBATION = 600;
const EXCUSE_GAIN = 0.2;

export function initialSurprise(): Surprise {
  return { streak: [], trying: null, floor: 0, helped: 0, cause: 0, excused: 0, age: 0 };
}

export function passTime(surprise: Surprise, elapsed: number): void {
  surprise.age += elapsed;
  if (surprise.age < RETRY) return;
  const { floor } = surprise;
  Object.assign(surprise, { floor: Math.floor(LOWERED * floor), helped: floor, excused: 0, age: 0, trying: null });
}

/** Queueing is taken out, or it would be excused too, and grow. */
function beyondQueueing({ lateShare, modelled, idleShare }: Evidence): number {
  return Math.max(0, lateShare - (modelled - idleShare));
}

function tryMore(surprise: Surprise, evidence: Evidence): void {
  const { replicas } = evidence.review;
  if (surprise.floor === 0) surprise.cause = evidence.lateShare;
  const floor = Math.min(evidence.ceiling, replicas < surprise.helped ? surprise.helped : 2 * replicas);
  Object.assign(surprise, { floor, trying: floor > replicas ? evidence : null, age: 0 });
}

function hasGained(before: Evidence, { lateShare, review, target }: Evidence): boolean {
  if (lateShare < CLEAR_GAIN * before.lateShare) return true;
  // While nearly all are late, only the latency shows progress. Otherwise it falls with any replica, needed or not.
  return review.meanLatency >= target.slo.latency && review.meanLatency < CLEAR_GAIN * before.review.meanLatency;
}

function judgeTrial(surprise: Surprise, before: Evidence, evidence: Evidence, isUnexplained: boolean): void {
  if (evidence.review.replicas < Math.min(surprise.floor, evidence.ceiling)) return;
  if (surprise.age < SETTLING * Math.max(before.review.meanLatency, evidence.target.slo.latency)) return;
  surprise.trying = null;
  if (!isUnexplained || hasGained(before, evidence)) {
    surprise.helped = surprise.floor;
    if (isUnexplained) tryMore(surprise, evidence);
    return;
  }
  // If all the trials together have not halved the lateness, those that seemed to help were luck.
  const floor = evidence.lateShare > surprise.cause / 2 ? 0 : Math.min(surprise.helped, before.review.replicas);
  Object.assign(surprise, { floor, helped: floor, excused: beyondQueueing(evidence), age: 0 });
}

/** Whether requests still wait on the floor far longer than a steady load would make them. */
function confirmsFloor({ floor }: Surprise, { review, utilisation }: Evidence): boolean {
  const { replicas, meanLatency, serviceTime } = review;
  return replicas === floor && serviceTime !== null && meanLatency * (1 - utilisation) > MARGIN * serviceTime;
}

/** Holds one review against the model. */
export function weigh(surprise: Surprise, evidence: Evidence): void {
  const { review, lateShare, requests, modelled, idleShare, utilisation, target } = evidence;
  const budget = 1 - target.slo.attainment;
  // Without a measured service time, waiting in a batch looks like slow service. Only a trial tells them apart.
  const isDoubtful = review.serviceTime === null && idleShare > budget && surprise.excused === 0;
  const allowed = isDoubtful ? budget : evidence.allowed;
  const explained = Math.max(isDoubtful ? 0 : FAR * modelled, MARGIN * surprise.excused, allowed);
  const isOdd = utilisation < MOST_UTILISATION && lateShare > explained && lateShare * requests >= LEAST_LATE;
  const isUnexplained = isOdd && lateShare > MARGIN * allowed;
  surprise.streak = isUnexplained ? [...surprise.streak, review.meanLatency].slice(-STREAK) : [];
  const isLasting = surprise.streak.length === STREAK && review.meanLatency > CLEAR_GAIN * Math.max(...surprise.streak);
  const isRelapse = isOdd && review.replicas < surprise.helped && surprise.age < PROBATION;
  // On busy replicas, lateness that the model misses may be queueing all the same.
  if (surprise.excused > 0 && (utilisation < MOST_UTILISATION || lateShare < surprise.excused))
    surprise.excused += EXCUSE_GAIN * (beyondQueueing(evidence) - surprise.excused);
  if (surprise.trying) judgeTrial(surprise, surprise.trying, evidence, isUnexplained);
  else if (isRelapse || (isLasting && (evidence.isInDebt || isDoubtful))) tryMore(surprise, evidence);
  else if (confirmsFloor(surprise, evidence)) surprise.age = 0;
}
