// One run of a rehearsal: the real choice at one fixed price, on a cluster whose backlog is a fluid and whose
// queueing comes from the net's curves. Simulating each request would take a Pi an hour for each price.
import type { ReplicaRange } from "../../control/settings.ts";
import { shareIn } from "../../prediction/late-curves.ts";
import { overspentAfter } from "./budget.ts";
import { choose, Pace } from "./choice.ts";
import { LONGEST_WAIT, type Risk, type Service } from "./risk.ts";

export class Understudy {
  readonly price: number;
  /** Requests, so far. */
  late = 0;
  /** The deepest overspending of each day. */
  readonly swings: number[] = [];
  readonly #pace = new Pace();
  #overspent = 0;
  #ready = 1;
  /** The moments at which the replicas that are starting will serve, ascending. */
  readonly #starting: number[] = [];
  /** A backlog stays on the replicas that it reached: so many, each with so many seconds of work. */
  #behind = 1;
  #wait = 0;

  constructor(price: number) {
    this.price = price;
  }

  decide(risk: Risk, range: ReplicaRange, now: number): void {
    const starting = this.#starting;
    const backlog = this.#behind * Math.max(0, this.#wait - risk.service.slack / 2);
    const standing = {
      replicas: this.#ready + starting.length,
      ready: this.#ready,
      backlog,
      tenure: this.#pace.tenure,
    };
    const wanted = choose(risk, standing, this.price, range);
    this.#pace.pass(0, wanted !== standing.replicas);
    this.#ready = Math.min(this.#ready, wanted);
    starting.length = Math.min(starting.length, wanted - this.#ready);
    while (this.#ready + starting.length < wanted) starting.push(now + risk.service.startup);
  }

  /** Serves `rate` for `elapsed` seconds from `now`, which counts from the start of the rehearsal. */
  serve({ curves, capacity, slack }: Service, rate: number, allowed: number, now: number, elapsed: number): void {
    for (; (this.#starting[0] ?? Infinity) <= now; this.#starting.shift()) this.#ready++;
    this.#pace.pass(elapsed, false);
    const utilisation = rate / capacity / this.#ready;
    if (this.#wait === 0 || this.#behind > this.#ready) this.#behind = this.#ready;
    this.#wait = Math.min(LONGEST_WAIT, Math.max(0, this.#wait + (utilisation - 1) * elapsed));
    const steady = shareIn(curves.rowOf(this.#ready), utilisation);
    const queued = (Math.min(1, this.#wait / slack) * this.#behind) / this.#ready;
    const late = rate * elapsed * (steady + (1 - steady) * queued);
    this.late += late;
    this.#overspent = overspentAfter(this.#overspent, late - allowed * rate * elapsed, elapsed);
    const day = Math.floor(now / 86400);
    this.swings[day] = Math.max(this.swings[day] ?? 0, this.#overspent);
  }
}
