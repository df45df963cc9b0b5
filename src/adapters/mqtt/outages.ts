// How a client behaves while its broker is away: how long it waits, and what it says.

import type { Log } from "../../util/plain-log.ts";
import type { Random } from "../../util/random.ts";
import { monotonicSeconds } from "../../util/time.ts";

/** A connection that ends sooner is part of the same outage, whose causes are not named again nor its waits shortened. */
export const STABLE_SECONDS = 30;
const FIRST_SECONDS = 0.5;
/** Short, because the road is blind until its clients are back. */
const LONGEST_SECONDS = 2;

/** Seconds to wait after `failures` earlier failures in a row. Chance spreads the clients that lost one broker together. */
export function retryDelay(failures: number, random: Random): number {
  return (Math.min(LONGEST_SECONDS, FIRST_SECONDS * 2 ** failures) * (1 + random())) / 2;
}

/** Logs each cause of an outage once, and its end. */
export function outageLog(url: string, log: Log): (fault: string | null) => void {
  const named = new Set<string>();
  let readySince = Infinity;
  let owesGoodNews = false;
  return (fault) => {
    if (fault === null) {
      if (owesGoodNews) log.info(`connected to the broker at ${url}`);
      owesGoodNews = false;
      readySince = monotonicSeconds();
      return;
    }
    if (monotonicSeconds() - readySince > STABLE_SECONDS) named.clear();
    readySince = Infinity;
    if (named.has(fault)) return;
    named.add(fault);
    owesGoodNews = true;
    log.warn(`${fault} (trying again every second or two)`);
  };
}
