// What a reading owes to earlier moments: a count or a load that has just changed, an outage, a backlog that is still
// draining, or replicas that are warming up. Such a reading says nothing of what a replica can do at its load.
import type { Curves } from "./curves.ts";
import { isOutage, type Measured, type Point } from "./evidence.ts";
import { type ServiceModel, WINDOW } from "./service-model.ts";

export interface Transients {
  /** The replicas that serve, and the seconds for which that has been known. */
  ready: number | null;
  followedFor: number;
  /** The count and the load as a monitor's means see them, which lag. */
  laggedReady: number;
  laggedRate: number;
  /** The replicas that are still new, fading. */
  cold: number;
  /** The count that they were added to, and whether it was in time and would still do: lateness is then their doing. */
  warmCount: number;
  wasCalm: boolean;
  /** The seconds for which the figures may still cover an outage. */
  outageFor: number;
  /** Since the latency was last as expected: the highest load per replica and latency, and the seconds of relief. */
  backlog: { load: number; latency: number; relievedFor: number } | null;
}

export function noTransients(): Transients {
  const lagged = { laggedReady: 0, laggedRate: 0 };
  const warmth = { cold: 0, warmCount: Infinity, wasCalm: false };
  return { ready: null, followedFor: 0, ...lagged, ...warmth, outageFor: 0, backlog: null };
}

/** Seconds by which a monitor's figures may be behind. */
const LAG = 5;
/** Seconds after which a replica counts as a third as new. */
const COLD_FOR = 100;
/** Under this share of new replicas the last start is over, and under this late share one may begin in calm. */
const WARM = 0.02;
const CALM = 0.05;

export function follow(transients: Transients, ready: number, { traffic, elapsed, span }: Measured): void {
  const before = transients.ready ?? ready;
  const gain = transients.ready === null ? 1 : Math.min(1, (2 * elapsed) / (span + LAG));
  transients.laggedReady += (before - transients.laggedReady) * gain;
  transients.laggedRate += (traffic.rate - transients.laggedRate) * gain;
  transients.followedFor += elapsed;
  if (ready > before && transients.cold < WARM * before) transients.warmCount = before;
  if (ready > before && (transients.warmCount === before || !transients.wasCalm))
    transients.wasCalm = transients.backlog === null && (traffic.lateShare ?? 0) < CALM;
  // The newest replicas are the first to go.
  transients.cold = Math.max(0, transients.cold * Math.exp(-elapsed / COLD_FOR) + ready - before);
  transients.ready = ready;
}

/** How far the count, and the load beyond what chance explains, may be from their lagged values. */
const SAME_COUNT = 0.1;
const SAME_LOAD = 0.15;

/** Whether the figures cover more than one count, or too short a time. */
export function isCountMixed({ ready, laggedReady, followedFor }: Transients, { span }: Measured): boolean {
  return followedFor < span - LAG || Math.abs(laggedReady / (ready ?? 1) - 1) > SAME_COUNT;
}

export function isLoadMixed({ laggedRate }: Transients, { traffic, span }: Measured): boolean {
  return Math.abs(traffic.rate - laggedRate) > SAME_LOAD * laggedRate + 2 * Math.sqrt(laggedRate / span);
}

/** Whether the figures are those of an outage, or of its end. */
export function coversOutage(transients: Transients, { traffic, elapsed, span }: Measured): boolean {
  transients.outageFor = isOutage(traffic, span) ? span + LAG : Math.max(0, transients.outageFor - elapsed);
  return transients.outageFor > 0;
}

/** A late share above this is that of a backlog, in which all wait. */
export const MOST = 0.5;
/** So many times the expected latency is a backlog. */
const BACKLOG = 1.5;
/** A load per replica this far under the one that built a backlog is relief. */
export const RELIEF = 0.85;
/** However busy the replicas stay, a backlog is given no longer to drain than at this utilisation. */
const MAX_UTILISATION = 0.8;

/** Whether the latency is that of a backlog from a higher load. It stays on the old replicas, whatever is added. */
export function isDraining(
  transients: Transients,
  point: Point,
  curves: Curves,
  measured: Measured,
  mostExpected: number,
): boolean {
  const utilisation = Math.min(MAX_UTILISATION, point.load / curves.capacity);
  const latency = Math.max(point.latency, measured.traffic.meanLatency ?? 0);
  if (latency < BACKLOG * Math.min(mostExpected, curves.meanLatency(utilisation, Math.round(point.replicas)))) {
    transients.backlog = null;
    return false;
  }
  const backlog = transients.backlog ?? { load: 0, latency: 0, relievedFor: 0 };
  transients.backlog = backlog;
  backlog.load = Math.max(backlog.load, point.load);
  // Those that have ended understate the wait of those that are still in the queue.
  const { inFlight, throughput } = measured.traffic;
  backlog.latency = Math.max(backlog.latency, latency, throughput ? (inFlight ?? 0) / throughput : 0);
  const isRelieved = point.load < RELIEF * backlog.load;
  backlog.relievedFor = isRelieved ? backlog.relievedFor + measured.elapsed : 0;
  if (backlog.relievedFor < measured.span + LAG + (2 * backlog.latency) / (1 - utilisation)) return isRelieved;
  transients.backlog = { load: point.load, latency, relievedFor: 0 };
  return false;
}

/** In seconds with all replicas new: what speaks against a warm-up beforehand, and how much is remembered. */
const WARM_UP_PRIOR = 0.5;
const WARM_UP_MEMORY = 100;
/** So much of a late share comes about by chance. */
const WARM_UP_NOISE = 0.03;

/** The late share of a replica that has just started, beyond that of a warm one. */
export function coldLateShareOf({ warmUp }: ServiceModel): number {
  return Math.max(0, warmUp.late / (warmUp.exposure + WARM_UP_PRIOR) - WARM_UP_NOISE);
}

/** The same in seconds of wholly late work. A severe warm-up also lasts longer than a mild one, and leaves a backlog. */
export function warmUpOf(model: ServiceModel): number {
  return 4 * COLD_FOR * coldLateShareOf(model) ** 3;
}

/** Learns how late new replicas are. True if they, and not the load, are expected to make this point late. */
export function isWarmingUp(
  model: ServiceModel,
  transients: Transients,
  point: Point,
  curves: Curves,
  allowed: number,
): boolean {
  const cold = Math.min(1, transients.cold / point.replicas);
  const utilisation = point.load / curves.capacity;
  const excess = point.late - curves.lateShare(utilisation, Math.round(point.replicas));
  // New replicas cannot make more late than they are sent.
  if (excess > Math.max(cold, 1 - transients.warmCount / (transients.ready ?? 1)) + CALM) return false;
  if (utilisation * point.replicas > transients.warmCount) transients.wasCalm = false;
  if (transients.wasCalm && point.lateWindows > 0) {
    const { warmUp } = model;
    const weight = cold * point.windows * WINDOW.seconds;
    const kept = Math.min(1, WARM_UP_MEMORY / warmUp.exposure);
    warmUp.late = kept * warmUp.late + weight * excess;
    warmUp.exposure = kept * warmUp.exposure + weight * cold;
  }
  // What has queued on them outlasts their slowness, so lateness that goes on is put down to them for longer.
  return coldLateShareOf(model) * cold > (excess > allowed ? allowed / 10 : allowed);
}
