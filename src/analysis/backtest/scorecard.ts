import { follow } from "../../qpn/net.ts";
import { type Counters, meanLatencyOf, NO_COUNTS } from "./counters.ts";
import { type Elasticity, ElasticityTally, elasticSpeedup } from "./elasticity.ts";
import type { Course } from "./scenario.ts";
import type { SimulatedTarget } from "./simulated-target.ts";

/** Seconds. Supply is compared with demand this often, whatever a policy's own interval. */
const SAMPLE = 5;
/** The seconds over which Gand et al. average the response time. */
const WINDOW = 20;
const HOUR = 3600;
/** An hour counts as having at least this many requests, or one late request in a quiet hour would be the worst. */
const LEAST_HOURLY_REQUESTS = 100;
const MOST_POINTS = 480;

/** Means over consecutive stretches of `step` seconds; the last may be shorter. */
export interface Series {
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
  /** Those that completed or timed out. */
  readonly requests: number;
  readonly lateShare: number;
  readonly timeoutShare: number;
  readonly meanLatency: number | null;
  /** The late share of the worst hour. */
  readonly worstHour: number;
  /** Of the 20 s windows with a request, the share whose mean latency reaches the objective's. */
  readonly windowsOver: number;
  readonly replicaHours: number;
  readonly peakReplicas: number;
  readonly changesPerHour: number;
  readonly elasticity: (Elasticity & { readonly speedup: number | null }) | null;
  readonly series: Series;
}

/** Keeps the score of one simulated target, in memory that does not grow with the run. */
export class Scorecard {
  readonly #target: SimulatedTarget;
  readonly #course: Course;
  readonly #demandAt: ((time: number) => number) | null;
  readonly #elasticity = new ElasticityTally();
  readonly #unscaled = new ElasticityTally();
  readonly #series: Series;
  #samples = 0;
  #window = { start: NO_COUNTS, count: 0, over: 0 };
  #hour = { start: NO_COUNTS, worst: 0 };
  #point = { start: NO_COUNTS, replicaSeconds: 0, demand: 0, samples: 0 };
  #supply: { replicas: number; peak: number; changes: number };

  constructor(target: SimulatedTarget, course: Course) {
    this.#target = target;
    this.#course = course;
    this.#demandAt = course.demand && follow(course.demand);
    this.#supply = { replicas: target.replicas, peak: target.replicas, changes: 0 };
    const step = WINDOW * Math.ceil(course.duration / WINDOW / MOST_POINTS);
    this.#series = { step, rate: [], demand: [], replicas: [], requests: [], late: [], meanLatency: [] };
  }

  /** The time at which `sample` must be called next. */
  get due(): number {
    return Math.min(this.#course.duration, (this.#samples + 1) * SAMPLE);
  }

  sample(): void {
    const time = this.due;
    const demand = this.#demandAt?.(Math.max(0, time - SAMPLE / 2)) ?? 0;
    this.#elasticity.add(demand, this.#target.ready);
    this.#unscaled.add(demand, this.#course.typical);
    this.#point.demand += demand;
    this.#point.samples++;
    this.#samples++;
    const ends = (period: number): boolean => time % period === 0 || time === this.#course.duration;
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
      holds: requests === 0 || (requests - now.late) / requests >= this.#course.target.slo.attainment,
      requests,
      lateShare,
      timeoutShare: now.timedOut / Math.max(1, requests),
      meanLatency: meanLatencyOf(NO_COUNTS, now),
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
    if (latency >= this.#course.target.slo.latency) this.#window.over++;
  }

  #endHour(now: Counters): void {
    const { start, worst } = this.#hour;
    const share = (now.late - start.late) / Math.max(LEAST_HOURLY_REQUESTS, now.completed - start.completed);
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
