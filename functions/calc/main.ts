import { wholeNumberIn } from "../../src/adapters/mqtt/messages.ts";
import { answering, runFunction } from "../runtime/run.ts";
import { countPrimes } from "./primes.ts";

const DEFAULT_LIMIT = 200_000;
/** A call blocks the replica, health checks included, so it has to stay short. */
const MAX_LIMIT = 1_000_000;

await runFunction(() => ({
  handle: answering((request) => {
    const asked = new URLSearchParams(request.url?.split("?")[1]).get("limit");
    const limit = asked === null ? DEFAULT_LIMIT : wholeNumberIn(Number(asked), "limit", 1, MAX_LIMIT);
    return { limit, primes: countPrimes(limit) };
  }),
}));
