// Floors under the count, for what no forecast of the load shows: a queue's backlog, a slow warm-up, and batches.
import type { Situation } from "../../analyse.ts";
import type { Spending } from "../../budget.ts";
import { type Guard, highestNeed } from "../../guards.ts";
import type { Recent } from "../../state.ts";
import type { ReplicaState } from "./choice.ts";
import type { PlanningInputs } from "./inputs.ts";

/**
 * Replicas stay while fewer would take over half the slack to reach the end of a queue. Where the ready ones cannot,
 * enough are added to work off, within the slack, what will be left when they have started.
 */
export function backlogFloor(
  backlog: number,
  rate: number,
  { replicas, ready }: ReplicaState,
  { service: { capacity, slack, startup }, range }: PlanningInputs,
): Guard<string> {
  const [work, load] = [backlog / capacity, rate / capacity];
  const inTime = Math.ceil((2 * work) / slack);
  const left = work - (ready - load) * startup;
  const draining = inTime > ready && left > 0 ? Math.ceil(load + left / slack) : 0;
  return { code: "backlog", atLeast: Math.min(range.max, Math.max(Math.min(replicas, inTime), draining)) };
}

/** Seconds. However dear a start is, a replica that has not been needed for so long goes. */
const MAX_KEPT = 6 * 3600;
/** Seconds. One queue that outlasts a start can look like a shorter warm-up than this, so such a one keeps no replicas. */
const MIN_WARM_UP = 1;
/** At the peak, the replicas that are kept are no busier than this, and spend no more than this share of the budget. */
const PEAK = { utilisation: 0.85, spending: 0.25 } as const;
/** Loads that are this close count as one, which keeps their list short. */
const LOAD_STEP = 1.05;

/** As with renting skis, the replicas for a past peak stay until they have cost as much as warming new ones would. */
export function warmUpFloor(
  recent: Recent,
  situation: Situation,
  inputs: PlanningInputs,
  price: number,
): Guard<string> {
  const code = "slow-warm-up";
  const { elapsed, replicas, traffic } = situation;
  const { curves, capacity, idleShare, warmUp } = inputs.service;
  const keptFor = Math.min(MAX_KEPT, price * warmUp);
  const rate = LOAD_STEP ** Math.ceil(Math.log(traffic.rate) / Math.log(LOAD_STEP));
  const peak = highestNeed(recent, rate, elapsed, keptFor) / capacity;
  if (warmUp < MIN_WARM_UP || keptFor < situation.window || replicas === null) return { code };
  let needed = Math.ceil(peak / PEAK.utilisation);
  const tolerated = idleShare + PEAK.spending * inputs.avoidable;
  while (needed > 0 && needed < replicas && curves.lateShare(peak / needed, needed) > tolerated) needed++;
  return { code, atLeast: Math.min(needed, replicas) };
}

/** Sums over a minute or more. */
interface Round {
  readings: number;
  seconds: number;
  replicaSeconds: number;
  requests: number;
  late: number;
  /** Of the requests behind each reading. */
  counts: number;
  squaredCounts: number;
}

export interface Batches {
  round: Round;
  /** The late share of the round before, if batches made that one late. */
  lateBefore: number | null;
  floor: number;
  /** Seconds since the floor was set or given up, and since the last batch. */
  age: number;
  calmFor: number;
}

function emptyRound(): Round {
  return { readings: 0, seconds: 0, replicaSeconds: 0, requests: 0, late: 0, counts: 0, squaredCounts: 0 };
}

export function noBatches(): Batches {
  return { round: emptyRound(), lateBefore: null, floor: 0, age: Infinity, calmFor: 0 };
}

const ROUND = { seconds: 60, requests: 30, maxSeconds: 3600 } as const;
/** Batches make the readings vary by this many times what chance would, and by this share of their mean. */
const CLUMPED = { dispersion: 3, variation: 0.5 } as const;
/** On busier replicas, lateness is the model's to explain. */
const IDLE = 0.3;
/** In error budgets. */
const TOO_LATE = 1.5;
const CLEAR_GAIN = 0.8;
/** Seconds: how long a floor outlasts the batches, and after how long it is found anew. */
const FLOOR = { outlasts: 600, lifetime: 12 * 3600 } as const;

function isClumped({ readings, counts, squaredCounts }: Round): boolean {
  const mean = counts / readings;
  const variance = squaredCounts / readings - mean ** 2;
  return variance > Math.max(CLUMPED.dispersion * mean, (CLUMPED.variation * mean) ** 2);
}

function judgeRound(batches: Batches, round: Round, { service, allowed, range }: PlanningInputs): void {
  const { lateBefore, floor } = batches;
  const hasBatches = isClumped(round);
  const late = round.late / round.requests;
  const isIdle = round.requests / service.capacity < IDLE * round.replicaSeconds;
  batches.calmFor = hasBatches ? 0 : batches.calmFor + round.seconds;
  batches.lateBefore = hasBatches && isIdle && late > TOO_LATE * allowed ? late : null;
  if (batches.calmFor > FLOOR.outlasts || batches.age > FLOOR.lifetime) batches.floor = 0;
  if (batches.lateBefore === null || lateBefore === null) return;
  const isOnTrial = floor > 0 && batches.age <= round.seconds;
  if (floor === 0 && batches.age < ROUND.maxSeconds) return;
  const doubled = Math.min(range.max, 2 * (floor || Math.floor(round.replicaSeconds / round.seconds)));
  batches.floor = isOnTrial && late > CLEAR_GAIN * lateBefore ? 0 : doubled;
  batches.age = 0;
}

/**
 * While batches make requests late on idle replicas, the count is doubled for as long as that helps, and then kept.
 * `arrivals` are those that the step's reading covers.
 */
export function batchFloor(
  batches: Batches,
  { requests, late, elapsed }: Spending,
  arrivals: number,
  ready: number,
  inputs: PlanningInputs,
): Guard<string> {
  const { round } = batches;
  if (ready >= Math.min(batches.floor, inputs.range.max)) {
    round.readings++;
    round.seconds += elapsed;
    round.replicaSeconds += ready * elapsed;
    round.requests += requests;
    round.late += late;
    round.counts += arrivals;
    round.squaredCounts += arrivals ** 2;
    batches.age += elapsed;
  }
  if (round.seconds >= (round.requests < ROUND.requests ? ROUND.maxSeconds : ROUND.seconds)) {
    judgeRound(batches, round, inputs);
    batches.round = emptyRound();
  }
  return { code: "unexplained-lateness", atLeast: batches.floor || null };
}
