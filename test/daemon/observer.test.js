import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Faults } from "../../src/daemon/faults.ts";
import { Observer } from "../../src/daemon/observer.ts";
import { Routings } from "../../src/daemon/router.ts";
import { pause } from "../../src/util/async.ts";

// The real one is bound to a clock that fake timers do not reach.
vi.mock("../../src/util/time.ts", async (original) => ({
  ...(await original()),
  monotonicSeconds: () => performance.now() / 1000,
}));

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `delays` holds the seconds that each target's replica count takes. Rounds are 5 s apart. */
function observing(delays) {
  const observer = new Observer({
    config: { interval: 5 },
    targets: new Map(Object.keys(delays).map((name) => [name, { name, policy: "fuzzy" }])),
    routings: new Routings(),
    monitor: { read: async () => ({ rate: 1, notices: [] }) },
    platform: {
      async status(name, signal) {
        await pause(delays[name], signal);
        if (signal.aborted) throw new Error("no answer in time");
        return { replicas: 1 };
      },
    },
    faults: new Faults({ warn() {}, info() {} }, () => 0),
    stopping: new AbortController().signal,
  });
  async function rounds(count) {
    const outcomes = [];
    while (outcomes.length < count) {
      const began = performance.now();
      const outcome = observer
        .observe()
        .then((seen) => `${[...seen.keys()].sort().join("")} after ${performance.now() - began} ms`);
      await vi.advanceTimersByTimeAsync(5001);
      outcomes.push(await outcome);
    }
    return outcomes;
  }
  return { observer, rounds };
}

test("a hung target delays the others by half a second once, and is back when it answers", async () => {
  const delays = { a: 0.01, b: 0.01, c: 1000 };
  const { rounds } = observing(delays);
  expect(await rounds(6)).toEqual(["ab after 510 ms", ...new Array(5).fill("ab after 10 ms")]);
  delays.c = 0.1;
  expect((await rounds(2)).at(-1)).toBe("abc after 100 ms");
});

test("a read that lags behind counts for the next round", async () => {
  expect(await observing({ a: 0.01, b: 2 }).rounds(2)).toEqual(["a after 510 ms", "ab after 510 ms"]);
});

test("reads that are all slow are waited for", async () => {
  expect(await observing({ a: 1, b: 2 }).rounds(1)).toEqual(["ab after 2000 ms"]);
});

test("a target's last status stands while its read is slow, but not once one has failed", async () => {
  const { observer, rounds } = observing({ a: 1000 });
  await rounds(1);
  expect(observer.awaits("a")).toBe(true);
  await rounds(2);
  expect(observer.awaits("a")).toBe(false);
});
