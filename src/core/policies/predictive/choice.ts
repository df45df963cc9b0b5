// The count with the least cost: replicas, plus the price of the late requests, plus what the move itself costs.

import { TOP_UTILISATION } from "../../model/late-curves.ts";
import type { ReplicaRange } from "../../settings.ts";
import type { Risk } from "./risk.ts";

export interface Standing {
  readonly replicas: number;
  readonly ready: number;
  /** Replica-seconds of work that wait beyond what the objective allows for. */
  readonly backlog: number;
  /** Seconds for which a count is expected to stand, and over which a move must pay for itself. */
  readonly tenure: number;
}

/** Seconds: the tenure when a count lasts a minute and a half. It is longer where moves are rarer. */
const TENURE = 58;
const USUAL_MOVES = 1 / 90;
const TENURE_POWER = 0.4;
const TENURES = { least: 25, most: 150 } as const;
const MOVES_MEMORY = 3600;
/** Replica-seconds that any move is taken to cost, so that none is made for a small gain. */
const MOVE_COST = 23;
/** A start is paid for and serves nothing. It counts for more, since a replica that is dropped often needs another. */
const START_COST = 1.4;
/** Seconds beyond the start-up time for which a replica that is dropped is missed. */
const MISSED_FOR = 20;

/** How often the count has changed lately. Restless load makes moves dearer, which keeps their number down. */
export interface Pace {
  moves: number;
}

export function usualPace(): Pace {
  return { moves: USUAL_MOVES };
}

export function keepPace(pace: Pace, elapsed: number, hasMoved: boolean): void {
  pace.moves = pace.moves * Math.exp(-elapsed / MOVES_MEMORY) + (hasMoved ? 1 / MOVES_MEMORY : 0);
}

export function tenureOf(pace: Pace): number {
  return Math.min(TENURES.most, Math.max(TENURES.least, TENURE * (USUAL_MOVES / pace.moves) ** TENURE_POWER));
}

/** The work that a backlog makes late, per second of the tenure. It drains at the spare capacity, as more arrives. */
function backlogRisk({ service, forecast }: Risk, { ready, backlog, tenure }: Standing, replicas: number): number {
  if (backlog <= 0) return 0;
  const load = forecast.now / service.capacity;
  const atStart = Math.max(0, backlog + (load - ready) * service.startup);
  const waiting = replicas > ready ? atStart : Math.max(atStart, backlog);
  const utilisation = Math.min(TOP_UTILISATION, load / replicas);
  return Math.min((waiting * utilisation) / (1 - utilisation) / tenure, load * Math.min(1, ready / replicas));
}

/** The late work per second that comes with going to `replicas`. */
export function riskOf(risk: Risk, standing: Standing, replicas: number): number {
  const { capacity, startup } = risk.service;
  const load = risk.forecast.now / capacity;
  // A replica that goes is gone at once, whatever the load does next.
  const meanwhile = replicas < standing.ready ? risk.at(load, replicas) - risk.at(load, standing.ready) : 0;
  return (
    risk.ahead(replicas) +
    (meanwhile * (startup + MISSED_FOR)) / standing.tenure +
    backlogRisk(risk, standing, replicas)
  );
}

function nextAfter(replicas: number, max: number): number {
  return replicas + Math.max(1, Math.min(max - replicas, replicas >> 5));
}

/** `price` is the replicas that one replica's worth of late work is worth. */
export function choose(risk: Risk, standing: Standing, price: number, { min, max }: ReplicaRange): number {
  const { capacity, startup } = risk.service;
  const present = standing.replicas;
  const costOf = (replicas: number): number => {
    const move = replicas === present ? 0 : MOVE_COST + START_COST * startup * Math.max(0, replicas - present);
    return replicas + price * riskOf(risk, standing, replicas) + move / standing.tenure;
  };
  // Fewer than this cannot keep up, however cheap lateness is.
  const fewest = Math.min(
    max,
    Math.max(min, Math.floor(Math.min(risk.forecast.now, risk.forecast.expected) / capacity)),
  );
  let best = Math.min(max, Math.max(fewest, present));
  let least = costOf(best);
  // The cost can have two valleys, one for a calm and one for a burst, so every count is tried: above 64, every 3 %.
  for (let replicas = fewest; replicas <= max && replicas < least; replicas = nextAfter(replicas, max)) {
    const cost = costOf(replicas);
    if (cost < least) [best, least] = [replicas, cost];
  }
  return best;
}
