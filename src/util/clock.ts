/** Seconds on a clock that never jumps, for durations. A Pi's wall clock can jump by weeks when NTP first answers. */
export function monotonicSeconds(): number {
  return process.uptime();
}

/** Both in seconds. */
export interface Clock {
  monotonic(): number;
  /** Since 1970, for dates. */
  wall(): number;
}

export const SYSTEM_CLOCK: Clock = { monotonic: monotonicSeconds, wall: () => Date.now() / 1000 };
