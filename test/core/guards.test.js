import fc from "fast-check";
import { expect, test } from "vitest";
import { reasonOf } from "../../src/core/reason.ts";
import { CALIBRATION, timeline } from "../support/timeline.js";

const times = (count, value) => new Array(count).fill(value);

test("an increase is immediate, but a decrease waits for a full window", () => {
  expect(timeline({ replicas: 2 }).counts(2, { rate: 70 })).toEqual([21]);
  const decisions = timeline().run(20, { rate: 0 });
  expect(decisions.map(({ replicas }) => replicas)).toEqual([...times(9, 11), 1]);
  expect(decisions[0].guards).toEqual([{ code: "warming-up", before: 1, after: 11 }]);
});

test("unknown load holds, and after a long outage a full window is needed again", () => {
  const line = timeline();
  line.run(60, { rate: 50 });
  expect(line.counts(600, { rate: null, throughput: 0 })).toEqual(times(300, 11));
  expect(reasonOf(line.run(2, null)[0])).toBe("nothing was observed, so holding 11 replicas");
  expect(line.counts(20, { rate: 0 })).toEqual([...times(9, 11), 1]);
});

test("a value that is missing now and then does not prevent a decrease", () => {
  const line = timeline();
  let turn = 0;
  expect(line.counts(60, () => ({ rate: turn++ % 3 ? 0 : null })).at(-1)).toBe(1);
});

test("demand is arrivals, not completions", () => {
  expect(timeline().counts(40, { rate: 70, throughput: 5 }).at(-1)).toBe(21);
});

test("even a hold is brought within the bounds", () => {
  expect(timeline({ replicas: 40 }).run(2, {})[0].guards).toEqual([{ code: "maximum", before: 40, after: 21 }]);
  expect(timeline({ replicas: 0 }).counts(2, {})).toEqual([1]);
});

test("load at a rounding edge does not flap", () => {
  const line = timeline();
  let turn = 0;
  const proposals = line.run(400, () => ({ rate: turn++ % 4 < 2 ? 50 : 55, span: 20 })).slice(2);
  expect(new Set(proposals.map(({ proposal }) => proposal.replicas))).toEqual(new Set([11, 12]));
  expect(new Set(proposals.map(({ replicas }) => replicas))).toEqual(new Set([12]));
});

test("nothing is taken away while the objective is broken", () => {
  const line = timeline();
  expect(line.run(60, { rate: 0, throughput: 20, meanLatency: 9 }).at(-1).guards).toEqual([
    { code: "objective-broken", before: 1, after: 11 },
  ]);
  expect(line.counts(20, { rate: 0, throughput: 0 }).at(-1)).toBe(1);
});

test("a platform's limit caps the count and stops the shift from winding up", () => {
  const line = timeline({ replicas: 5 });
  const last = line.run(200, { rate: 50, meanLatency: 9, limit: 5 }).at(-1);
  expect(last.guards).toEqual([{ code: "platform-limit", before: 11, after: 5 }]);
  expect(line.shift).toBe(0);
});

test("the window is a mean by time for load and by request for latency", () => {
  const line = timeline();
  line.run(30, { rate: 10, throughput: 10, meanLatency: 1 });
  const { traffic } = line.run(10, { rate: 30, throughput: 30, meanLatency: 0.2 }).at(-1);
  expect(traffic).toMatchObject({ rate: 20, meanLatency: expect.closeTo(0.4), serviceTime: null });
  expect(line.run(2, { rate: 44, span: 20 })[0].traffic.rate).toBe(44);
});

test("time that runs backward counts as one interval", () => {
  const line = timeline();
  line.run(10, { rate: 0 });
  line.time -= 14 * 86400;
  expect(line.counts(10, { rate: 0 })).toEqual([11, 11, 11, 11, 1]);
});

// 35 a second keep 3.5 replicas busy.
const SLOW_DEPENDENCY = { rate: 35, throughput: 35, meanLatency: 3, serviceTime: 0.1 };

test("replicas that do not help are not kept, and the cap goes with the slow dependency", () => {
  const line = timeline({ replicas: 5 });
  const decisions = line.run(900, SLOW_DEPENDENCY);
  expect(Math.max(...decisions.map(({ replicas }) => replicas))).toBeLessThanOrEqual(10);
  expect(Math.max(...decisions.slice(-290).map(({ replicas }) => replicas))).toBeLessThanOrEqual(6);
  expect(decisions.map(reasonOf).join()).toContain("more cannot help");
  expect(line.counts(300, { rate: 70, throughput: 70, meanLatency: 0.11, serviceTime: 0.1 }).at(-1)).toBe(21);
});

test("a burst is served even while a dependency is slow", () => {
  const line = timeline({ replicas: 5 });
  line.run(400, SLOW_DEPENDENCY);
  expect(line.replicas).toBeLessThanOrEqual(6);
  // 70 a second keep 7 busy.
  expect(line.counts(20, { ...SLOW_DEPENDENCY, rate: 70 }).at(-1)).toBeGreaterThanOrEqual(10);
});

test("overload with timeouts is not taken for a slow dependency", () => {
  const line = timeline({ replicas: 5 });
  const overload = (replicas) => ({ rate: 35, throughput: 35, serviceTime: 0.5, meanLatency: replicas > 18 ? 1 : 30 });
  expect(line.counts(1200, overload).at(-1)).toBe(19);
});

test("whatever is observed, counts stay within the bounds and the knowledge stays finite", () => {
  const maybe = (max) => fc.option(fc.double({ min: 0, max, noNaN: true }));
  const count = fc.option(fc.nat(30));
  const seen = fc.record({
    rate: maybe(1e12),
    throughput: maybe(1e3),
    meanLatency: maybe(9),
    serviceTime: maybe(1),
    span: maybe(60),
    ready: count,
    limit: count,
  });
  const episodes = fc.array(fc.tuple(fc.option(seen), fc.integer({ min: -1e6, max: 1e6 })), {
    minLength: 1,
    maxLength: 15,
  });
  fc.assert(
    fc.property(fc.constantFrom(CALIBRATION, null), episodes, (calibration, script) => {
      const line = timeline({ calibration });
      for (const [values, jump] of script) {
        line.time += jump;
        const counts = line.counts(24, values);
        expect(counts.filter((replicas) => !(Number.isInteger(replicas) && replicas >= 1 && replicas <= 21))).toEqual(
          [],
        );
      }
      const { learned } = line.knowledge.targets.get("app");
      expect(
        JSON.stringify(learned, (_, value) => (Number.isFinite(value) || typeof value !== "number" ? value : "broken")),
      ).not.toContain("broken");
    }),
    { numRuns: 60 },
  );
});

test("replicas whose loss lowers the throughput are taken again at once", () => {
  const line = timeline({ replicas: 5 });
  line.run(400, { rate: 35, throughput: 35, meanLatency: 3, serviceTime: 0.1 });
  expect(line.replicas).toBe(5);
  expect(line.counts(100, { rate: 35, throughput: 10, meanLatency: 9, serviceTime: 0.5 }).at(-1)).toBeGreaterThan(5);
});

test("during a rollout replicas are added, but none is taken away", () => {
  const line = timeline();
  expect(line.run(60, { rate: 0, rollout: true }).at(-1).guards).toEqual([{ code: "rollout", before: 1, after: 11 }]);
  expect(line.counts(20, { rate: 70, rollout: true }).at(-1)).toBe(21);
});
