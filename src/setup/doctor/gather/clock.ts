import { SYSTEM_CLOCK } from "../../../util/time.ts";

/** Another clock's time, and ours before and after asking for it. All in seconds since 1970. */
export interface ClockReading {
  readonly before: number;
  readonly theirs: number;
  readonly after: number;
}

export async function readClock(ask: () => Promise<number>): Promise<ClockReading> {
  const before = SYSTEM_CLOCK.wall();
  const theirs = await ask();
  return { before, theirs, after: SYSTEM_CLOCK.wall() };
}
