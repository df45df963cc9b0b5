// How well a policy served one target: the objective, the cost, and the elasticity metrics of SPEC Research (Herbst et
// al., ICAC 2013 and TOMPECS 2018). Shares are from 0 to 1.
import { follow } from "../../qpn/net.ts";
import { type Counters, meanLatencyOf, NO_COUNTS, queueWaitOf, type SimulatedTarget } from "./simulated-target.ts";
import type { TargetScenario } from "./target-scenario.ts";

interface Elasticity {
  /** θU and θO: the mean of the replicas that are missing, or spare, as a share of the demand. */
  readonly underAccuracy: number;
  readonly overAccuracy: number;
  /** τU and τO: the share of the time with too few, or too many. */
  readonly underTimeshare: number;
  readonly overTimeshare: number;
  /** The share of the steps in which supply and demand do not move the same way. */
  readonly instability: number;
  /** Changes of supply less changes of demand, in an hour. Above zero is nervous, below it sluggish. */
  readonly jitter: number;
}

/** Takes demand and supply at even steps. */
export class ElasticityTally {
  #steps = 0;
  #demand = 0;
  #supply = 0;
  #missing = 0;
  #spare = 0;
  #under = 0;
  #over = 0;
  #unlike = 0;
  #extraChanges = 0;

  add(demand: number, supply: number): void {
    if (this.#steps++ > 0) {
      const [demandMove, supplyMove] = [Math.sign(demand - this.#demand), Math.sign(supply - this.#supply)];
      if (demandMove !== supplyMove) this.#unlike++;
      this.#extraChanges += Math.abs(supplyMove) - Math.abs(demandMove);
    }
    const gap = (supply - demand) / Math.max(1, demand);
    if (gap < 0) {
      this.#missing -= gap;
      this.#under++;
    } else if (gap > 0) {
      this.#spare += gap;
      this.#over++;
    }
    this.#demand = demand;
    this.#supply = supply;
  }

  result(stepSeconds: number): Elasticity {
    const steps = Math.max(1, this.#steps);
    return {
      underAccuracy: this.#missing / steps,
      overAccuracy: this.#spare / steps,
      underTimeshare: this.#under / steps,
      overTimeshare: this.#over / steps,
      instability: this.#unlike / Math.max(1, steps - 1),
      jitter: (3600 * this.#extraChanges) / (steps * stepSeconds),
    };
  }
}

/** Above 1 is better than the baseline. Null if a metric is zero, which would make it zero or infinite. */
export function elasticSpeedup(baseline: Elasticity, candidate: Elasticity): number | null {
  const product = (of: Elasticity): number => of.underAccuracy * of.overAccuracy * of.underTimeshare * of.overTimeshare;
  return product(baseline) > 0 && product(candidate) > 0 ? (product(baseline) / product(candidate)) ** (1 / 4) : null;
}

/** Seconds. Supply is compared with demand this often, whatever a policy's own interval. */
const SAMPLE = 5;
/** The seconds over which Gand et al. average the response time. */
const WINDOW = 20;
const HOUR = 3600;
/** An hour counts as having at least this many requests, or one late request in a quiet hour would be the worst. */
const MIN_HOURLY_REQUESTS = 100;
const MAX_POINTS = 480;

/** Means over consecutive stretches of `step` seconds; the last may be shorter. */
interface Timeline {
  readonly step: number;
  readonly rate: number[];
  readonly demand: (number | null)[];
  readonly replicas: number[];
  readonly requests: number[];
  readonly late: number[];
  readonly meanLatency: (number | null)[];
}

export interface Score {
  readonly holds: boolean;
  /** However they ended. */
  readonly requests: number;
  /** The sum of the next three. */
  readonly lateShare: number;
  readonly refusedShare: number;
  readonly failedShare: number;
  /** Served, but later than the objective. */
  readonly slowShare: number;
  /** A part of `failedShare`. */
  readonly timeoutShare: number;
  readonly meanLatency: number | null;
  /** Only behind a queue: the most messages that waited, looked at every 5 s, and the mean wait. */
  readonly queue?: { readonly peakBacklog: number; readonly meanWait: number | null };
  /** The late share of the worst hour. */
  readonly worstHour: number;
  /** Of the 20 s windows with a request, the share whose mean latency reaches the objective's. */
  readonly windowsOver: number;
  readonly replicaHours: number;
  readonly peakReplicas: number;
  readonly changesPerHour: number;
  readonly elasticity: (Elasticity & { readonly speedup: number | null }) | null;
  readonly series: Timeline;
}

/** Keeps the score of one simulated target, in memory that does not grow with the run. */
export class Scorecard {
  readonly #target: SimulatedTarget;
  readonly #scenario: TargetScenario;
  readonly #demandAt: ((time: number) => number) | null;
  readonly #elasticity = new ElasticityTally();
  readonly #unscaled = new ElasticityTally();
  readonly #series: Timeline;
  #samples = 0;
  #peakBacklog = 0;
  #window = { start: NO_COUNTS, count: 0, over: 0 };
  #hour = { start: NO_COUNTS, worst: 0 };
  #point = { start: NO_COUNTS, replicaSeconds: 0, demand: 0, samples: 0 };
  #supply: { replicas: number; peak: number; changes: number };

  constructor(target: SimulatedTarget, scenario: TargetScenario) {
    this.#target = target;
    this.#scenario = scenario;
    this.#demandAt = scenario.demand && follow(scenario.demand);
    this.#supply = { replicas: target.replicas, peak: target.replicas, changes: 0 };
    const step = WINDOW * Math.ceil(scenario.duration / WINDOW / MAX_POINTS);
    this.#series = { step, rate: [], demand: [], replicas: [], requests: [], late: [], meanLatency: [] };
  }

  /** The time at which `sample` must be called next. */
  get due(): number {
    return Math.min(this.#scenario.duration, (this.#samples + 1) * SAMPLE);
  }

  sample(): void {
    const time = this.due;
    const demand = this.#demandAt?.(Math.max(0, time - SAMPLE / 2)) ?? 0;
    this.#elasticity.add(demand, this.#target.ready);
    this.#unscaled.add(demand, this.#scenario.typical);
    this.#point.demand += demand;
    this.#point.samples++;
    this.#samples++;
    if (this.#target.isQueue) this.#peakBacklog = Math.max(this.#peakBacklog, this.#target.counters().backlog);
    const ends = (period: number): boolean => time % period === 0 || time === this.#scenario.duration;
    if (!ends(WINDOW)) return;
    const now = this.#target.counters();
    this.#endWindow(now);
    if (ends(HOUR)) this.#endHour(now);
    if (ends(this.#series.step)) this.#endPoint(now);
  }

  /** Call this after each decision. */
  noteSupply(): void {
    const { replicas } = this.#target;
    const { peak, changes } = this.#supply;
    if (replicas !== this.#supply.replicas)
      this.#supply = { replicas, peak: Math.max(peak, replicas), changes: changes + 1 };
  }

  score(): Score {
    const now = this.#target.counters();
    const requests = now.completed;
    const lateShare = now.late / Math.max(1, requests);
    const elasticity = this.#elasticity.result(SAMPLE);
    const speedup = elasticSpeedup(this.#unscaled.result(SAMPLE), elasticity);
    return {
      // Not 1 − lateShare: in floating point, 1 − 0.07 falls short of 0.93.
      holds: requests === 0 || (requests - now.late) / requests >= this.#scenario.target.slo.attainment,
      requests,
      lateShare,
      refusedShare: now.refused / Math.max(1, requests),
      failedShare: now.failed / Math.max(1, requests),
      slowShare: (now.late - now.refused - now.failed) / Math.max(1, requests),
      timeoutShare: now.timedOut / Math.max(1, requests),
      meanLatency: meanLatencyOf(NO_COUNTS, now),
      ...(this.#target.isQueue && { queue: { peakBacklog: this.#peakBacklog, meanWait: queueWaitOf(NO_COUNTS, now) } }),
      worstHour: this.#hour.worst,
      windowsOver: this.#window.over / Math.max(1, this.#window.count),
      replicaHours: this.#target.replicaSeconds / HOUR,
      peakReplicas: this.#supply.peak,
      changesPerHour: (this.#supply.changes * HOUR) / now.time,
      elasticity: this.#demandAt && { ...elasticity, speedup },
      series: this.#series,
    };
  }

  #endWindow(now: Counters): void {
    const latency = meanLatencyOf(this.#window.start, now);
    this.#window.start = now;
    if (latency === null) return;
    this.#window.count++;
    if (latency >= this.#scenario.target.slo.latency) this.#window.over++;
  }

  #endHour(now: Counters): void {
    const { start, worst } = this.#hour;
    const share = (now.late - start.late) / Math.max(MIN_HOURLY_REQUESTS, now.completed - start.completed);
    this.#hour = { start: now, worst: Math.max(worst, share) };
  }

  #endPoint(now: Counters): void {
    const { start, demand, samples, replicaSeconds: paidBefore } = this.#point;
    const { replicaSeconds } = this.#target;
    const seconds = now.time - start.time;
    const series = this.#series;
    series.rate.push((now.arrived - start.arrived) / seconds);
    series.demand.push(this.#demandAt && demand / samples);
    series.replicas.push((replicaSeconds - paidBefore) / seconds);
    series.requests.push(now.completed - start.completed);
    series.late.push(now.late - start.late);
    series.meanLatency.push(meanLatencyOf(start, now));
    this.#point = { start: now, replicaSeconds, demand: 0, samples: 0 };
  }
}
