// What a target has been seen to do, as a few dozen points: one for each band of load per replica and of count.
import { servedShareOf, type TargetObservation } from "../observation.ts";
import { quickFailuresOf } from "../outcomes.ts";
import type { KnownTraffic } from "../window.ts";

/** Means over the time spent at about one load per replica. Quick failures are left out of all of them. */
export interface Point {
  /** Windows behind the means, older ones fading, and the requests in them. */
  windows: number;
  requests: number;
  replicas: number;
  /** Arrivals and successes a second, for each replica. */
  load: number;
  throughput: number;
  /** Of the successes. */
  latency: number;
  serviceTime: number | null;
  refused: number;
  late: number;
  /** The windows behind `late`, which is forgotten sooner when it is contradicted. */
  lateWindows: number;
}

/** Fewer requests say more of chance than of the load. */
export const MIN_REQUESTS = 30;
/** Bands of load are 12 % wide. Each band of counts is twice as wide as the one before. */
const LOAD_STEP = 0.12;
export const MAX_POINTS = 40;
/** The windows that a point remembers: half an hour. */
const MEMORY = 90;
/** Seconds after which a point that is not visited has faded to a third. */
const LIFETIME = 3 * 86400;
const MIN_WINDOWS = 0.02;
const MAX_UNTOLD = 0.1;

/** One step's figures. */
export interface Measured {
  readonly traffic: KnownTraffic;
  readonly elapsed: number;
  /** The seconds that they cover, and those of a window. */
  readonly span: number;
  readonly window: number;
}

/** Replicas that serve none of many requests are broken, not busy. */
export function isOutage(traffic: Pick<TargetObservation, keyof KnownTraffic>, span: number): boolean {
  return servedShareOf(traffic) === 0 && (traffic.throughput ?? traffic.rate ?? 0) * span >= MIN_REQUESTS;
}

/** Null if requests have ended and were not timed. */
export function pointOf({ traffic, elapsed, window }: Measured, replicas: number, objective: number): Point | null {
  const { rate, meanLatency, servedLatency, lateShare, serviceTime } = traffic;
  const failing = quickFailuresOf(traffic, objective);
  const throughput = traffic.throughput ?? rate;
  if (meanLatency === null && throughput > 0) return null;
  // A release that fails most calls may also answer the rest oddly.
  if (failing > 0.5) return null;
  // No more can be slow than the mean allows. The rest were refused or failed, and would pass for work done.
  const untold = (lateShare ?? 0) - failing - (meanLatency ?? 0) / objective;
  if (traffic.refusedShare === null && untold > MAX_UNTOLD) return null;
  const refused = traffic.refusedShare ?? 0;
  const served = servedShareOf(traffic);
  const windows = elapsed / window;
  return {
    windows,
    requests: throughput * (1 - failing) * elapsed,
    replicas,
    load: (rate * (1 - failing)) / replicas,
    throughput: (throughput * served) / replicas,
    latency: servedLatency ?? meanLatency ?? 0,
    serviceTime,
    refused: Math.min(1, refused / (1 - failing)),
    late: Math.max(0, (lateShare ?? 0) - failing) / (1 - failing),
    lateWindows: lateShare === null && throughput > 0 ? 0 : windows,
  };
}

export function windowsIn(points: readonly Point[]): number {
  return points.reduce((sum, { windows }) => sum + windows, 0);
}

/** The point whose bands hold this load per replica and count. */
export function pointAt(points: readonly Point[], load: number, replicas: number): Point | undefined {
  const band = Math.floor(Math.log(load) / LOAD_STEP);
  const [low, high] = [Math.exp(band * LOAD_STEP), Math.exp((band + 1) * LOAD_STEP)];
  const countBand = (count: number): number => Math.clz32(Math.round(count));
  return points.find((one) => one.load >= low && one.load < high && countBand(one.replicas) === countBand(replicas));
}

/** Takes `added` into the means of `point`, which remembers so many windows. */
export function merge(point: Point, added: Point, memory = MEMORY): void {
  const kept = Math.min(1, memory / point.windows);
  const share = added.windows / (kept * point.windows + added.windows);
  const mix = (old: number, next: number, part = share): number => old + part * (next - old);
  point.windows = kept * point.windows + added.windows;
  point.requests = kept * point.requests + added.requests;
  point.lateWindows = kept * point.lateWindows + added.lateWindows;
  point.replicas = mix(point.replicas, added.replicas);
  point.load = mix(point.load, added.load);
  point.throughput = mix(point.throughput, added.throughput);
  // What is measured for each request counts by the requests.
  const byRequests = point.requests > 0 ? added.requests / point.requests : share;
  point.refused = mix(point.refused, added.refused, byRequests);
  const bySuccesses = point.refused < 1 ? (byRequests * (1 - added.refused)) / (1 - point.refused) : byRequests;
  point.latency = mix(point.latency, added.latency, Math.min(1, bySuccesses));
  if (added.serviceTime !== null)
    point.serviceTime = mix(point.serviceTime ?? added.serviceTime, added.serviceTime, byRequests);
  if (added.lateWindows > 0)
    point.late = mix(point.late, added.late, Math.min(1, (byRequests * point.windows) / point.lateWindows));
}

export const isEmpty = ({ load, requests }: Point): boolean => load <= 0 || requests <= 0;

/** Returns the point that took it in. */
export function addEvidence(points: Point[], added: Point): Point {
  const known = pointAt(points, added.load, added.replicas);
  if (known) {
    merge(known, added);
    return known;
  }
  if (points.length >= MAX_POINTS) {
    // Light loads all tell the same, while the few busy ones show the limit.
    const worth = ({ windows, load }: Point): number => Math.sqrt(windows) * load;
    const least = points.reduce((a, b) => (worth(b) < worth(a) ? b : a));
    points.splice(points.indexOf(least), 1);
  }
  const point = { ...added };
  points.push(point);
  return point;
}

/** The points as they count after so many seconds. */
export function faded(points: readonly Point[], seconds: number): Point[] {
  const kept = Math.exp(-seconds / LIFETIME);
  for (const point of points) {
    point.windows *= kept;
    point.requests *= kept;
    point.lateWindows *= kept;
  }
  return points.filter(({ windows }) => windows > MIN_WINDOWS);
}
