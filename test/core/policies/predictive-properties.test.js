import fc from "fast-check";
import { expect, test } from "vitest";
import { reasonOf } from "../../../src/core/reason.ts";
import { step } from "../../../src/core/step.ts";
import { storedTarget, toStored } from "../../../src/core/stored.ts";
import { controller, drive } from "./predictive-support.js";

/** The paths of the numbers in `value` that are not finite. */
function brokenIn(value, path = "") {
  if (typeof value === "number") return Number.isFinite(value) ? [] : [path];
  if (ArrayBuffer.isView(value)) return value.every(Number.isFinite) ? [] : [path];
  const entries = value instanceof Map ? [...value] : Object.entries(typeof value === "object" ? (value ?? {}) : {});
  return entries.flatMap(([key, inner]) => brokenIn(inner, `${path}.${key}`));
}

test("whatever is observed, the count is in range, and no number that is kept or told is broken or refused when saved", () => {
  const maybe = (max) =>
    fc.option(
      fc.oneof(
        fc.double({ min: 0, max, noNaN: true }),
        fc.nat(100).map((n) => Math.min(max, n / 10)),
      ),
    );
  const count = fc.option(fc.nat(40));
  const seen = fc.record({
    rate: maybe(1e12),
    throughput: maybe(1e12),
    meanLatency: maybe(1e4),
    lateShare: maybe(1),
    refusedShare: maybe(1),
    failedShare: maybe(1),
    servedLatency: maybe(1e4),
    histogram: fc.option(
      fc.tuple(fc.double({ min: 0, max: 1, noNaN: true }), fc.double({ min: 0, max: 1, noNaN: true })).map(([a, b]) => [
        [0.25, a * b],
        [2.5, a],
      ]),
    ),
    serviceTime: maybe(1e3),
    inFlight: maybe(1e9),
    span: maybe(3600),
    ready: count,
    limit: count,
    rollout: fc.constantFrom(false, false, true),
  });
  const episode = fc.tuple(seen, fc.constantFrom(0.001, 2, 20, 300, 1e6), fc.integer({ min: -1e7, max: 1e7 }));
  fc.assert(
    fc.property(fc.array(episode, { minLength: 1, maxLength: 8 }), (script) => {
      const { settings, knowledge, known } = controller();
      let [time, replicas] = [0, 5];
      for (const [values, elapsed, jump] of script) {
        time += jump;
        for (let i = 0; i < 6; i++) {
          time += elapsed;
          const targets = new Map([["app", { replicas, ...values }]]);
          const decision = step(settings, knowledge, { time, elapsed, targets }).decision.targets.get("app");
          ({ replicas } = decision);
          expect(Number.isInteger(replicas) && replicas >= 1 && replicas <= 32).toBe(true);
          expect(brokenIn(decision)).toEqual([]);
          expect(reasonOf(decision)).not.toMatch(/NaN|Infinity|undefined|null/);
        }
        const saved = JSON.parse(JSON.stringify(toStored(known.learned)));
        expect(storedTarget.safeParse(saved).error?.issues).toBeUndefined();
      }
      expect(brokenIn([known.learned, known.large.predictive, known.recent.policies.predictive.unavoidable])).toEqual(
        [],
      );
    }),
    { numRuns: 40 },
  );
});

test("until a request has been timed, the sets decide", () => {
  expect(drive(controller(), 10, () => ({ rate: 30 })).at(-1).proposal.kind).toBe("fuzzy");
});
