import type { Timings } from "./timings.ts";

/** How well the process that plays the vehicles kept up. */
export interface GeneratorReport {
  /** If so, the result says more about this process than about the cluster. */
  readonly bottleneck: boolean;
  /** Seconds after their time that statuses went out: the mean, and what 99 % stayed within. */
  readonly meanDelay: number | null;
  readonly p99Delay: number | null;
}

/** Half of a vehicle's period. Later than that, the cluster did not get the load that was asked for. */
const BEHIND_SECONDS = 0.5;
/** Timers alone run a millisecond or two over, and a few more on a machine that has other work. */
const NOTICEABLE_SECONDS = 0.01;
const DISTORTING_SHARE = 0.25;

/**
 * A reply waits for the event loop just as a status that is due does. So the delays in sending also estimate how much
 * of the measured roundtrip was spent in this process.
 */
export function judgeGenerator(delays: Timings, meanRoundtrip: number | null): GeneratorReport {
  const [meanDelay, p99Delay] = [delays.mean, delays.percentiles.p99];
  const behind = p99Delay !== null && p99Delay > BEHIND_SECONDS;
  const distorting =
    meanDelay !== null &&
    meanRoundtrip !== null &&
    meanDelay > Math.max(NOTICEABLE_SECONDS, DISTORTING_SHARE * meanRoundtrip);
  return { bottleneck: behind || distorting, meanDelay, p99Delay };
}
