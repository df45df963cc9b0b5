// The count with the least cost: replicas, plus the price of the late requests, plus what the move itself costs.
// First the risk: the late requests to expect from each count, over all the loads that the forecast allows.

import { type Curves, TOP_UTILISATION } from "../../model/curves.ts";
import type { ReplicaRange } from "../../target.ts";
import type { Forecast } from "./forecaster.ts";

/** How a target serves. Loads and risks are counted in replicas' worth of work. */
export interface Service {
  readonly curves: Curves;
  /** The requests a second that keep one replica busy. */
  readonly capacity: number;
  /** The share that is late on any count. */
  readonly idleShare: number;
  /** The seconds that a request may wait and still be in time. */
  readonly slack: number;
  readonly startup: number;
  /** The seconds for which all that a new replica is sent is as good as late. */
  readonly warmUp: number;
}

/** Seconds that it takes to notice an overload. */
const REACTION = 10;
/** An overload makes all late once it is so steep that the slack is used up in this share of its time. */
const STEEP_OVERLOAD = 0.2;
/** Each request that is left in a queue makes about this many more late while that drains. */
const LATE_PER_QUEUED = 2;
/** Seconds after which a request is taken to be given up, so that no queue grows longer. */
export const MAX_WAIT = 30;

export class Risk {
  readonly service: Service;
  readonly forecast: Forecast;
  /** By count. A warm start asks for each of them at several prices. */
  readonly #present: number[] = [];
  readonly #expected: number[] = [];

  constructor(service: Service, forecast: Forecast) {
    this.service = service;
    this.forecast = forecast;
  }

  /** The late work at the present load. */
  now(replicas: number): number {
    this.#present[replicas] ??= this.#at(this.forecast.now, replicas);
    return this.#present[replicas];
  }

  /** The late work to expect one start-up time from now. */
  ahead(replicas: number): number {
    this.#expected[replicas] ??= this.#overForecast(replicas);
    return this.#expected[replicas];
  }

  #overForecast(replicas: number): number {
    const { rates, chances, spike } = this.forecast;
    let late = spike.chance * this.#at(spike.rate, replicas);
    for (let i = 0; i < rates.length; i++) {
      const load = (rates[i] ?? 0) / this.service.capacity;
      late += (chances[i] ?? 0) * load * this.#share(load / replicas, replicas);
    }
    return late;
  }

  #at(rate: number, replicas: number): number {
    const load = rate / this.service.capacity;
    return load * this.#share(load / replicas, replicas);
  }

  /** An overload lasts until more replicas serve. With the requests that it delays afterwards, its share can pass 1. */
  #share(utilisation: number, replicas: number): number {
    const { curves } = this.service;
    const steady = curves.lateShare(utilisation, replicas);
    if (utilisation <= TOP_UTILISATION || curves.replica.refuses) return steady;
    const lasts = this.service.startup + REACTION;
    const absorbed = this.service.slack / lasts;
    const overload = Math.min(1, (utilisation - TOP_UTILISATION) / (1 + absorbed / STEEP_OVERLOAD - TOP_UTILISATION));
    const queued = Math.min(MAX_WAIT / lasts, Math.max(0, utilisation - 1 - absorbed));
    // Where all are late anyway, a queue without end is still worse.
    return steady + (1 - steady + this.service.idleShare) * overload + (LATE_PER_QUEUED * queued) / utilisation;
  }
}

/** What the recent moves mean for the next. */
interface Pace {
  /** Seconds for which a count is expected to stand, and over which a move must pay for itself. */
  readonly dwell: number;
  /** Replica-seconds that any move is taken to cost, so that none is made for a small gain. */
  readonly perMove: number;
}

export interface ReplicaState extends Pace {
  readonly replicas: number;
  readonly ready: number;
  /** Replica-seconds of work that wait beyond what the objective allows for. */
  readonly backlog: number;
}

/** Seconds: the dwell when a count lasts a minute and a half. It is longer where moves are rarer. */
const USUAL_DWELL = 58;
const USUAL_MOVES = 1 / 90;
const DWELL_POWER = 0.4;
const DWELL_RANGE = { min: 25, max: 150 } as const;
const MOVES_MEMORY = 3600;
/** Replica-seconds. Where moves are more frequent than usual, it grows with the square of their rate. */
const MOVE_COST = 23;
/** A start is paid for and serves nothing. It counts for more, since a replica that is dropped often needs another. */
const START_COST = 1.4;
/** Seconds beyond the start-up time for which a replica that is dropped is missed. */
const MISSED_FOR = 20;

/** Seconds in which a new replica must save the requests that its warm-up makes late. It is kept for long. */
const WARM_UP_REPAID_IN = 1800;

/** How often the count has changed lately. Restless load makes moves dearer, which keeps their number down. */
export interface MoveRate {
  moves: number;
}

export function usualMoveRate(): MoveRate {
  return { moves: USUAL_MOVES };
}

export function trackMoves(moveRate: MoveRate, elapsed: number, hasMoved: boolean): void {
  moveRate.moves = moveRate.moves * Math.exp(-elapsed / MOVES_MEMORY) + (hasMoved ? 1 / MOVES_MEMORY : 0);
}

export function paceOf({ moves }: MoveRate): Pace {
  return {
    dwell: Math.min(DWELL_RANGE.max, Math.max(DWELL_RANGE.min, USUAL_DWELL * (USUAL_MOVES / moves) ** DWELL_POWER)),
    perMove: MOVE_COST * Math.max(1, moves / USUAL_MOVES) ** 2,
  };
}

/** The work that a backlog makes late, per second of the dwell. It drains at the spare capacity, as more arrives. */
function backlogRisk({ service, forecast }: Risk, { ready, backlog, dwell }: ReplicaState, replicas: number): number {
  if (backlog <= 0) return 0;
  const load = forecast.now / service.capacity;
  const atStart = Math.max(0, backlog + (load - ready) * service.startup);
  const waiting = replicas > ready ? atStart : Math.max(atStart, backlog);
  const utilisation = Math.min(TOP_UTILISATION, load / replicas);
  return Math.min((waiting * utilisation) / (1 - utilisation) / dwell, load * Math.min(1, ready / replicas));
}

/** The late work per second that comes with going to `replicas`. */
export function riskOf(risk: Risk, current: ReplicaState, replicas: number): number {
  const { startup } = risk.service;
  // A replica that goes is gone at once, whatever the load does next.
  const meanwhile = replicas < current.ready ? risk.now(replicas) - risk.now(current.ready) : 0;
  return (
    risk.ahead(replicas) + (meanwhile * (startup + MISSED_FOR)) / current.dwell + backlogRisk(risk, current, replicas)
  );
}

/** In replica-seconds. */
function moveCost({ replicas, perMove }: ReplicaState, to: number, startup: number): number {
  return to === replicas ? 0 : perMove + START_COST * startup * Math.max(0, to - replicas);
}

function nextAfter(replicas: number, max: number): number {
  return replicas + Math.max(1, Math.min(max - replicas, replicas >> 5));
}

/** What an overspent budget adds to the price, of the late work beyond that which hardly delays the repayment. */
export interface Debt {
  readonly surcharge: number;
  readonly tolerated: number;
}

const NO_DEBT: Debt = { surcharge: 0, tolerated: 0 };

/** `price` is the replicas that one replica's worth of late work is worth. */
export function choose(
  risk: Risk,
  current: ReplicaState,
  price: number,
  { min, max }: ReplicaRange,
  debt = NO_DEBT,
): number {
  const { capacity, startup, warmUp } = risk.service;
  const present = current.replicas;
  const costOf = (replicas: number): number => {
    const move = moveCost(current, replicas, startup);
    const sentToNew = (risk.forecast.now / capacity) * Math.max(0, 1 - present / replicas);
    const late = riskOf(risk, current, replicas) + (sentToNew * warmUp) / WARM_UP_REPAID_IN;
    return replicas + price * late + debt.surcharge * Math.max(0, late - debt.tolerated) + move / current.dwell;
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
    if (cost < least) best = replicas;
    least = Math.min(least, cost);
  }
  return best;
}
