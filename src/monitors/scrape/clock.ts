/** Both in seconds. */
export interface Clock {
  /** For durations: it never jumps. */
  monotonic(): number;
  /** Since 1970, for dates. On a Pi it can jump by weeks when NTP first answers. */
  wall(): number;
}

export const SYSTEM_CLOCK: Clock = {
  monotonic: () => performance.now() / 1000,
  wall: () => Date.now() / 1000,
};
