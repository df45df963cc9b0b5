// What the peers share. Each keeps its own clock and averages, so it acts as its original does at any interval.

import * as z from "zod";
import { formatNumber } from "../../../util/format.ts";
import type { Proposal } from "../../decision.ts";
import { stabilisingGuards } from "../../guards.ts";
import type { TargetObservation } from "../../observation.ts";
import { requestedOf } from "../../state.ts";
import type { ScaledTarget } from "../../target.ts";
import type { Policy, PolicyTypes } from "../policy.ts";

export interface PeerTypes<Settings extends object, Memory, Own extends Proposal> extends PolicyTypes {
  readonly settings: Settings;
  readonly recent: { memory?: Memory };
  readonly proposal: Own;
}

/** What a peer is told in a step. */
export interface PeerView<Settings> {
  readonly target: ScaledTarget & Settings;
  /** None of them looks at latency. */
  readonly observed: Pick<TargetObservation, "rate" | "throughput" | "serviceTime" | "inFlight" | "span">;
  /** Seconds since the previous step. */
  readonly elapsed: number;
  /** Requested. */
  readonly replicas: number;
  readonly ready: number;
}

/**
 * The parts of a policy that all peers have alike. `propose` sees every step, a hold included, or its clock would stop.
 * Between its ticks it repeats its last proposal: proposing the present count instead would withdraw a decrease that a
 * guard has only put off.
 */
export function asPeer<Settings extends object, Memory, Own extends Proposal>(
  propose: (recent: { memory?: Memory }, view: PeerView<Settings>) => Own | string,
): Pick<Policy<PeerTypes<Settings, Memory, Own>>, "isPeer" | "initialRecent" | "plan"> {
  return {
    isPeer: true,
    initialRecent: () => ({}),
    plan({ target, state, observed = {}, recent, situation, context }) {
      const replicas = requestedOf(state.recent, observed) ?? target.replicas.min;
      const ready = Math.min(replicas, observed.ready ?? replicas);
      const proposal = propose(recent, { target, observed, elapsed: context.elapsed, replicas, ready });
      if (!context.replay && !situation) return "unknown-load";
      if (typeof proposal === "string") return proposal;
      return { proposal, guards: situation ? stabilisingGuards(state.recent, proposal.replicas, situation) : [] };
    },
  };
}

/** The share of a replica's capacity that an untuned peer aims at: the HPA's default for CPU, and Knative's. */
export const USUAL_UTILISATION = { cpu: 0.8, other: 0.7 } as const;

export const perReplica = z.number().min(0.001).max(1e6).optional();

export const perSecond = (rate: number): string => `${formatNumber(rate)}/s`;
export const inFlight = (requests: number): string => `${formatNumber(requests)} in flight`;

/** In floating point 2.1 / 0.7 is a hair above 3, which must not cost a fourth replica. */
const EPSILON = 1e-9;

export function roundUp(value: number): number {
  return Math.max(0, Math.ceil(value - EPSILON));
}

export function roundDown(value: number): number {
  return Math.floor(value + EPSILON);
}

/** A peer's own time. It ticks in the first step, and then once a period. */
export interface Clock {
  readonly period: number;
  /** Seconds since the first step. Null before it. */
  now: number | null;
  /** When the latest tick was due. Steps that do not divide the period take a tick late, but the ticks do not drift. */
  tickAt: number;
}

export function startClock(period: number): Clock {
  return { period, now: null, tickAt: -period };
}

/** Sums of intervals such as 0.1 s fall a hair short of the tick that they make up. */
const SLACK = 1e-3;

/** Moves the clock on by a step, and counts the ticks that fell in it. */
export function advance(clock: Clock, elapsed: number): { now: number; ticks: number } {
  const now = clock.now === null ? 0 : clock.now + elapsed;
  const ticks = Math.floor((now + SLACK - clock.tickAt) / clock.period);
  clock.now = now;
  clock.tickAt += ticks * clock.period;
  return { now, ticks };
}

/** A metric's mean over the last `length` seconds, by the rules of Knative's buckets. */
export interface MovingMean {
  readonly length: number;
  /** Oldest first. Each stands for the step that it ended. */
  readonly readings: { readonly from: number; readonly to: number; readonly value: number }[];
  /** When the readings began, or began again after a silence as long as the window. */
  since: number;
  /** The seconds of readings to average: fewer than `length` if each is already a mean that reaches further back. */
  reach: number;
}

export interface Reading {
  readonly now: number;
  readonly elapsed: number;
  readonly value: number;
  /** The seconds that `value` is a mean of, if not `elapsed`. */
  readonly span?: number | null | undefined;
}

export function emptyMean(length: number): MovingMean {
  return { length, readings: [], since: 0, reach: length };
}

export function record(mean: MovingMean, { now, elapsed, value, span }: Reading): void {
  const { readings, length } = mean;
  while (readings[0] && readings[0].to <= now - length) readings.shift();
  if (readings.length === 0) mean.since = now - elapsed;
  readings.push({ from: now - elapsed, to: now, value });
  // The 20 s means of the last 40 s already cover a minute.
  mean.reach = Math.max(elapsed, length - Math.max(0, (span ?? elapsed) - elapsed));
}

/** Only the time from the first reading to the last counts, and a gap between them counts as zero. */
export function meanAt({ readings, since, reach }: MovingMean, now: number): number {
  const start = Math.max(since, now - reach);
  const seconds = (readings.at(-1)?.to ?? start) - start;
  let sum = 0;
  for (const { from, to, value } of readings) sum += value * Math.max(0, to - Math.max(from, start));
  return seconds > 0 ? sum / seconds : 0;
}
