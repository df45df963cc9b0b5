import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { monotonicSeconds } from "../../src/util/time.ts";
import { countPrimes } from "../calc/primes.ts";

/** A way to use up seconds, and the clock on which they count. */
export interface Spender {
  clock(): number;
  spend(seconds: number): Promise<void>;
}

/** For one machine, where more replicas bring no more CPU. */
export const WAITING: Spender = { clock: monotonicSeconds, spend: (seconds) => sleep(seconds * 1000) };

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** Counts CPU time and not elapsed time, so that replicas that share a core slow each other as real work would. */
export const COMPUTING: Spender = {
  clock: cpuSeconds,
  async spend(seconds) {
    const end = cpuSeconds() + seconds;
    while (cpuSeconds() < end) {
      countPrimes(5000);
      // New statuses, health checks and signals get their turn between slices.
      await nextTurn();
    }
  },
};

/** Timers run over by a millisecond or so. A longer overrun was a stall, which later messages should not hide. */
const MAX_CREDIT_SECONDS = 0.005;

/** Spends `cost` per call on average: what one call runs over, the next saves. */
export function costOf(cost: number, { clock, spend }: Spender): () => Promise<void> {
  let owed = 0;
  return async () => {
    owed += cost;
    if (owed <= 0) return;
    const start = clock();
    await spend(owed);
    owed = Math.max(-MAX_CREDIT_SECONDS, owed - (clock() - start));
  };
}
