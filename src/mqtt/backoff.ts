import type { Random } from "../support/random.ts";

const FIRST_SECONDS = 0.5;
/** Short, because the road is blind until its clients are back. */
const LONGEST_SECONDS = 2;

/** Seconds to wait after `failures` earlier failures in a row. Chance spreads the clients that lost one broker together. */
export function retryDelay(failures: number, random: Random): number {
  return (Math.min(LONGEST_SECONDS, FIRST_SECONDS * 2 ** failures) * (1 + random())) / 2;
}
