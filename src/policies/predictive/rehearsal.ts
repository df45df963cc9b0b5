// Replays the last week, a little in each step, so that the regimes and the price are right before they are needed.
import { shareIn } from "../../prediction/late-curves.ts";
import { RandomStream } from "../../support/random.ts";
import { BASES } from "./budget.ts";
import { DAY_MINUTES, DIARY_MINUTES, type Diary, rateIn } from "./diary.ts";
import { type Dynamics, Forecaster } from "./forecast.ts";
import { Risk } from "./risk.ts";
import type { Stage } from "./stage.ts";
import { Understudy } from "./understudy.ts";

/** What would just have held the objective, in the terms of the budget. */
export interface Finding {
  readonly base: number;
  readonly swing: number;
  readonly rate: number;
  readonly seconds: number;
}

const REHEARSED_MINUTES = 7 * DAY_MINUTES;
const LEAST_MINUTES = 60;
/** The first part only teaches the regimes: what is late before they are known says nothing about the price. */
const UNSCORED = 1 / 7;
const PRICES = 7;
/** The utilisations of the whole range at which load may be cut off, highest first. */
const CUTS = [0.7, 0.65, 0.6, 0.55, 0.5, 0.4, 0.3, 0.2];
/** From this mean on, a Poisson count is as good as normal. */
const NORMAL_COUNT = 30;

/** Load that the whole range cannot serve well is late at any price, so it is cut off at this rate. */
function mostRate({ service: { curves, capacity }, range, allowed }: Stage): number {
  const cut = CUTS.find(
    (utilisation) => shareIn(curves.rowOf(range.max), utilisation) <= (curves.idleShare + allowed) / 2,
  );
  return (cut ?? Math.min(...CUTS)) * range.max * capacity;
}

/** A count with this mean, as a Poisson stream would give it. */
function countAround(mean: number, random: RandomStream): number {
  if (mean > NORMAL_COUNT) {
    const normal = Math.sqrt(-2 * Math.log(random.next())) * Math.cos(2 * Math.PI * random.next());
    return Math.max(0, mean + Math.sqrt(mean) * normal);
  }
  let count = 0;
  const gap = (): number => -Math.log(random.next());
  for (let time = gap(); time < mean; time += gap()) count++;
  return count;
}

/** The latest minutes that are known, oldest first. */
function minutesOf(diary: Diary): number[] {
  const minutes: number[] = [];
  for (let age = 0; age < DIARY_MINUTES && minutes.length < REHEARSED_MINUTES; age++) {
    if (rateIn(diary, (diary.newest ?? 0) - age) !== null) minutes.push((diary.newest ?? 0) - age);
  }
  return minutes.reverse();
}

export class Rehearsal {
  readonly #diary: Diary;
  readonly #minutes: readonly number[];
  readonly #tick: number;
  readonly #forecaster: Forecaster;
  readonly #random = new RandomStream(1);
  readonly #understudies: Understudy[];
  #ticks = 0;
  #requests = 0;
  #scored = 0;

  /** Null if there is too little to rehearse on. */
  static of(dynamics: Dynamics, diary: Diary, interval: number, allowed: number): Rehearsal | null {
    const minutes = minutesOf(diary);
    return minutes.length < LEAST_MINUTES ? null : new Rehearsal(dynamics, diary, minutes, interval, allowed);
  }

  private constructor(dynamics: Dynamics, diary: Diary, minutes: number[], interval: number, allowed: number) {
    this.#diary = diary;
    this.#minutes = minutes;
    this.#tick = Math.max(2, interval);
    this.#forecaster = new Forecaster(dynamics, diary);
    this.#understudies = Array.from(
      { length: PRICES },
      (_, i) => new Understudy(Math.exp(BASES.least + ((BASES.most - BASES.least) * i) / (PRICES - 1)) / allowed),
    );
  }

  /** From 0 to 1. */
  get progress(): number {
    return Math.min(1, (this.#ticks * this.#tick) / (60 * this.#minutes.length));
  }

  /** Plays up to `ticks` more, and returns the finding once all are played. */
  play(stage: Stage, ticks: number): Finding | null {
    const most = mostRate(stage);
    for (let left = ticks; left > 0 && this.progress < 1; left--) this.#playOne(stage, most);
    return this.progress < 1 ? null : this.#finding(stage.allowed);
  }

  #playOne({ service, horizon, placement, range, allowed }: Stage, most: number): void {
    const tick = this.#tick;
    const now = this.#ticks++ * tick;
    const minute = this.#minutes[Math.floor(now / 60)] ?? 0;
    const rate = Math.min(rateIn(this.#diary, minute) ?? 0, most);
    this.#forecaster.see(countAround(rate * tick, this.#random) / tick, tick, 60 * minute, horizon, placement);
    if (this.progress < UNSCORED) return;
    // Choosing is most of the work, and twice as often would hardly change what is chosen.
    const risk =
      this.#scored === 0 || tick >= 4 || this.#ticks % 2 === 0 ? new Risk(service, this.#forecaster.forecast()) : null;
    for (const understudy of this.#understudies) {
      if (risk) understudy.decide(risk, range, this.#scored);
      understudy.serve(service, rate, allowed, this.#scored, tick);
    }
    this.#requests += rate * tick;
    this.#scored += tick;
  }

  /** Between the dearest price that broke the objective and the cheapest that held it. */
  #finding(allowed: number): Finding {
    const all = this.#understudies;
    const budget = allowed * this.#requests;
    const index = all.findIndex(({ late }) => late <= budget);
    const held = all.at(index) as Understudy;
    const broke = index > 0 ? (all[index - 1] ?? held) : held;
    const part = broke === held ? 0 : Math.log(broke.late / budget) / Math.log(broke.late / Math.max(held.late, 1e-9));
    const mix = (value: (understudy: Understudy) => number): number =>
      value(broke) + part * (value(held) - value(broke));
    return {
      base: mix(({ price }) => Math.log(price * allowed)),
      swing: mix(({ swings }) => swings.reduce((sum, swing) => sum + swing, 0) / Math.max(1, swings.length)),
      rate: this.#requests / Math.max(1, this.#scored),
      seconds: this.#scored,
    };
  }
}
