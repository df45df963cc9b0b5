// One run of a rehearsal: the real choice at one fixed price, on a cluster whose backlog is a fluid and whose
// queueing comes from the net's curves. Simulating each request would take a Pi an hour for each price.

import { rowOf, shareIn } from "../../model/late-curves.ts";
import type { ReplicaRange } from "../../settings.ts";
import { overspentAfter } from "./budget.ts";
import { choose, keepPace, type Pace, tenureOf, usualPace } from "./choice.ts";
import { LONGEST_WAIT, type Risk } from "./risk.ts";
import type { Stage } from "./stage.ts";

export interface Understudy {
  readonly price: number;
  /** Requests, so far. */
  late: number;
  /** The deepest overspending of each day. */
  readonly swings: number[];
  readonly pace: Pace;
  overspent: number;
  ready: number;
  /** The moments at which the replicas that are starting will serve, ascending. */
  readonly starting: number[];
  /** A backlog stays on the replicas that it reached: so many, each with so many seconds of work. */
  behind: number;
  wait: number;
}

export function understudyAt(price: number): Understudy {
  return { price, late: 0, swings: [], pace: usualPace(), overspent: 0, ready: 1, starting: [], behind: 1, wait: 0 };
}

export function decide(run: Understudy, risk: Risk, range: ReplicaRange, now: number): void {
  const { starting } = run;
  const backlog = run.behind * Math.max(0, run.wait - risk.service.slack / 2);
  const standing = {
    replicas: run.ready + starting.length,
    ready: run.ready,
    backlog,
    tenure: tenureOf(run.pace),
  };
  const wanted = choose(risk, standing, run.price, range);
  keepPace(run.pace, 0, wanted !== standing.replicas);
  run.ready = Math.min(run.ready, wanted);
  starting.length = Math.min(starting.length, wanted - run.ready);
  while (run.ready + starting.length < wanted) starting.push(now + risk.service.startup);
}

/** Serves `rate` for `elapsed` seconds from `now`, which counts from the start of the rehearsal. */
export function serve(run: Understudy, { service, allowed }: Stage, rate: number, now: number, elapsed: number): void {
  const { curves, capacity, slack } = service;
  for (; (run.starting[0] ?? Infinity) <= now; run.starting.shift()) run.ready++;
  keepPace(run.pace, elapsed, false);
  const utilisation = rate / capacity / run.ready;
  if (run.wait === 0 || run.behind > run.ready) run.behind = run.ready;
  run.wait = Math.min(LONGEST_WAIT, Math.max(0, run.wait + (utilisation - 1) * elapsed));
  const steady = shareIn(rowOf(curves, run.ready), utilisation);
  const queued = (Math.min(1, run.wait / slack) * run.behind) / run.ready;
  const late = rate * elapsed * (steady + (1 - steady) * queued);
  run.late += late;
  run.overspent = overspentAfter(run.overspent, late - allowed * rate * elapsed, elapsed);
  const day = Math.floor(now / 86400);
  run.swings[day] = Math.max(run.swings[day] ?? 0, run.overspent);
}
