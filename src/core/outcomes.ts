// How requests ended, where a monitor cannot say so exactly: the late share, and the failures that were quick.
import { lognormalTail } from "../util/normal.ts";
import { servedShareOf, type TargetObservation } from "./observation.ts";
import type { KnownTraffic } from "./window.ts";

/** Deviations of the latency's logarithm, from nearly constant to a heavy tail. */
const SIGMAS = Array.from({ length: 20 }, (_, index) => 0.03 * 1.25 ** index);
/** Where the histogram allows several, the one nearest to this is taken. */
const USUAL_SIGMA = 0.2;
const MIN_CHANCE = 1e-12;
/** The share of requests that are taken to wait, the log-odds for that, and the fewest whose mean can show waiting. */
const WAITING = { share: 0.5, logOdds: 3, requests: 20 } as const;

/** A spread of latencies, as the share that takes longer than so many seconds. */
interface Shape {
  readonly over: (seconds: number) => number;
  readonly logPrior: number;
}

/** Lognormals with this mean. What it has beyond the unloaded latency is more often the long waits of some. */
function shapesOf(mean: number, unloaded: number): Shape[] {
  const wait = (mean - unloaded) / WAITING.share;
  return SIGMAS.flatMap((sigma) => {
    const logPrior = -(Math.log(sigma / USUAL_SIGMA) ** 2) / 4;
    const plain = { over: (seconds: number) => lognormalTail(seconds / mean, sigma), logPrior };
    const over = (seconds: number): number => {
      const slow = lognormalTail(seconds / unloaded, sigma);
      return slow + (1 - slow) * WAITING.share * Math.exp(-Math.max(0, seconds - unloaded) / wait);
    };
    return wait > 0 ? [plain, { over, logPrior: logPrior + WAITING.logOdds }] : [plain];
  });
}

/**
 * The late share, where the objective lies in a bucket that holds requests, or above the last bound. Else null.
 * A straight line across the bucket would call a fifth of 280 ms calls late at 450 ms. So the bucket is split by
 * the shape that has the measured mean and best explains the shares below, in and above it.
 */
export function estimateLateShare(
  observed: TargetObservation,
  objective: number,
  elapsed: number,
  unloaded = Infinity,
): number | null {
  const { histogram } = observed;
  const mean = observed.servedLatency ?? observed.meanLatency;
  if (!histogram || !mean) return null;
  const [low, belowLow] = histogram.findLast(([bound]) => bound <= objective) ?? [0, 0];
  const [high, belowHigh] = histogram.find(([bound]) => bound > objective) ?? [Infinity, 1];
  if (low === objective || belowHigh <= belowLow) return null;
  const served = servedShareOf(observed);
  const requests = served * (observed.throughput ?? observed.rate ?? 0) * (observed.span || elapsed);
  const log = (chance: number): number => Math.log(Math.max(MIN_CHANCE, chance));
  let [best, lateInBucket] = [-Infinity, 0];
  for (const { over, logPrior } of shapesOf(mean, requests < WAITING.requests ? Infinity : unloaded)) {
    const [overLow, overHigh] = [over(low), over(high)];
    const each =
      belowLow * log(1 - overLow) + (belowHigh - belowLow) * log(overLow - overHigh) + (1 - belowHigh) * log(overHigh);
    const score = requests * each + logPrior;
    if (score <= best) continue;
    best = score;
    const overObjective = over(objective) - overHigh;
    lateInBucket = Math.max(0, Math.min(1, overObjective / Math.max(MIN_CHANCE, overLow - overHigh)));
  }
  return 1 - served * (belowHigh - (belowHigh - belowLow) * lateInBucket);
}

/** In objectives. Failures that take longer may be an overload's timeouts. */
const QUICK = 0.5;

/** The share of completions that failed quickly. They are late, but neither load nor replicas are why. */
export function quickFailuresOf(traffic: KnownTraffic, objective: number): number {
  const { failedShare, meanLatency, servedLatency } = traffic;
  if (!failedShare || meanLatency === null) return failedShare ?? 0;
  const failureLatency = (meanLatency - servedShareOf(traffic) * (servedLatency ?? meanLatency)) / failedShare;
  return failureLatency < QUICK * objective ? failedShare : 0;
}
