/** A peer's own time. It ticks in the first step, and then once a period. */
export interface Clock {
  readonly period: number;
  /** Seconds since the first step. Null before it. */
  now: number | null;
  /** When the latest tick was due. Steps that do not divide the period take a tick late, but the ticks do not drift. */
  tickAt: number;
}

export function startClock(period: number): Clock {
  return { period, now: null, tickAt: -period };
}

/** Sums of intervals such as 0.1 s fall a hair short of the tick that they make up. */
const SLACK = 1e-3;

/** Moves the clock on by a step, and counts the ticks that fell in it. */
export function advance(clock: Clock, elapsed: number): { now: number; ticks: number } {
  const now = clock.now === null ? 0 : clock.now + elapsed;
  const ticks = Math.floor((now + SLACK - clock.tickAt) / clock.period);
  clock.now = now;
  clock.tickAt += ticks * clock.period;
  return { now, ticks };
}
