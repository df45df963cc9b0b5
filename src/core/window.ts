// The traffic of the last seconds, as means over a sliding window.
import { type Outcomes, servedShareOf, type TargetObservation, type Traffic } from "./observation.ts";

/** Traffic whose load is known. */
export interface KnownTraffic extends Traffic, Omit<Outcomes, "histogram"> {
  readonly rate: number;
}

/** A full window on the replicas that we asked for, all serving. */
export interface SteadyWindow extends KnownTraffic {
  readonly meanLatency: number;
  readonly replicas: number;
}

interface Sample extends KnownTraffic {
  readonly span: number;
}

export interface TrafficWindow {
  /** Newest first, just enough to cover the window. */
  samples: Sample[];
  /** Seconds of known load since the start, or since the last outage as long as the window. */
  knownFor: number;
  unknownFor: number;
}

/** Sums of intervals such as 0.1 s fall a hair short of the duration that they make up. */
export function hasLasted(seconds: number, duration: number): boolean {
  return seconds >= duration * (1 - 1e-6);
}

export function emptyWindow(): TrafficWindow {
  return { samples: [], knownFor: 0, unknownFor: 0 };
}

function meanOf(
  samples: readonly Sample[],
  length: number,
  value: keyof KnownTraffic,
  perRequest: boolean,
): number | null {
  let sum = 0;
  let weights = 0;
  let left = length;
  for (const sample of samples) {
    const seconds = Math.min(sample.span, left);
    left -= seconds;
    const measured = sample[value];
    if (measured === null) continue;
    // A latency that comes with no throughput still counts, but only where there is nothing better.
    const share = value === "servedLatency" ? servedShareOf(sample) : 1;
    const weight = perRequest ? seconds * Math.max(1e-9, share * (sample.throughput ?? sample.rate)) : seconds;
    sum += weight * measured;
    weights += weight;
  }
  return weights > 0 ? sum / weights : null;
}

/**
 * Adds an observation and returns the traffic of the last `length` seconds, or null if the load is unknown now.
 * Values that a monitor has already averaged over the window are taken as they are, not averaged again.
 */
export function observe(
  window: TrafficWindow,
  length: number,
  elapsed: number,
  observed: TargetObservation | undefined,
): KnownTraffic | null {
  if (observed?.rate === undefined || observed.rate === null) {
    window.unknownFor += elapsed;
    if (hasLasted(window.unknownFor, length)) Object.assign(window, emptyWindow());
    return null;
  }
  const { rate, inFlight = null } = observed;
  const { samples } = window;
  samples.unshift({
    span: observed.span || elapsed,
    rate,
    throughput: observed.throughput ?? null,
    meanLatency: observed.meanLatency ?? null,
    lateShare: observed.lateShare ?? null,
    refusedShare: observed.refusedShare ?? null,
    failedShare: observed.failedShare ?? null,
    servedLatency: observed.servedLatency ?? null,
    serviceTime: observed.serviceTime ?? null,
    inFlight,
  });
  let covered = 0;
  const last = samples.findIndex(({ span }) => {
    covered += span;
    return hasLasted(covered, length);
  });
  if (last >= 0) samples.length = last + 1;
  window.knownFor += elapsed;
  window.unknownFor = 0;
  return {
    rate: meanOf(samples, length, "rate", false) ?? rate,
    throughput: meanOf(samples, length, "throughput", false),
    meanLatency: meanOf(samples, length, "meanLatency", true),
    lateShare: meanOf(samples, length, "lateShare", true),
    refusedShare: meanOf(samples, length, "refusedShare", true),
    failedShare: meanOf(samples, length, "failedShare", true),
    servedLatency: meanOf(samples, length, "servedLatency", true),
    serviceTime: meanOf(samples, length, "serviceTime", true),
    inFlight,
  };
}
