import { describe, expect, test } from "vitest";
import { target } from "../../src/config/targets.ts";
import { reasonOf } from "../../src/core/reason.ts";
import { codesOf, MINUTE, site, withoutTraffic } from "../field/support.js";

const adding = (fields) => ({ tell: (seen) => ({ ...seen, ...fields }) });

describe("scale to zero", () => {
  function asleep(app = {}) {
    const sleeper = site({ app: { scaleToZero: { after: "2m" }, replicas: { min: 2, max: 20 }, ...app } });
    expect(sleeper.counts(3 * MINUTE, 0).at(-1)).toBe(0);
    return sleeper;
  }

  test("is opt-in", () => {
    expect(site().counts(60 * MINUTE, 0)).not.toContain(0);
  });

  test.each(["predictive", "fuzzy", "kpa"])("under %s, a request wakes it to its minimum at least", (policy) => {
    expect(asleep({ policy }).counts(15, 1)[0]).toBeGreaterThanOrEqual(2);
  });

  test("a replica that the platform woke is kept for the whole idle time, though no request has shown yet", () => {
    const app = asleep();
    app.scale(1);
    expect(app.counts(105, 0)).not.toContain(0);
  });

  test("one lost reading lets it sleep on, but a lasting outage wakes it", () => {
    const app = asleep();
    expect([...app.counts(15, 0, { tell: withoutTraffic }), ...app.counts(30, 0)]).toEqual([0, 0, 0]);
    expect(app.counts(60, 0, { tell: withoutTraffic }).at(-1)).toBe(2);
  });

  test("it never sleeps while the requests in flight are unknown", () => {
    expect(
      site({ app: { scaleToZero: { after: "1m" } } }).counts(5 * MINUTE, 0, adding({ inFlight: null })),
    ).not.toContain(0);
  });

  test("a restart leaves it asleep", () => {
    expect(site({ app: { scaleToZero: { after: "15m" } }, replicas: 0 }).counts(30, 0)).toEqual([0, 0]);
  });

  test("so does a restart whose first reading has no rate yet", () => {
    const app = site({ app: { scaleToZero: { after: "15m" } }, replicas: 0 });
    expect([...app.counts(15, 0, { tell: withoutTraffic }), ...app.counts(30, 0)]).toEqual([0, 0, 0]);
  });

  test("so does a long absence of the platform, though the first reading after it has no rate", () => {
    const app = asleep();
    expect(app.counts(10 * MINUTE, 0, { tell: () => undefined }).at(-1)).toBe(0);
    expect([...app.counts(15, 0, { tell: withoutTraffic }), ...app.counts(30, 0)]).toEqual([0, 0, 0]);
  });

  test("a scheduled minimum wakes it", () => {
    const app = asleep({ schedules: [{ start: "5 0 * * *", end: "0 1 * * *", min: 3 }] });
    expect(app.counts(3 * MINUTE, 0).at(-1)).toBe(3);
  });
});

test("a warm reserve stands above the busy replicas, and does not ratchet or flap", () => {
  const app = site({ app: { reserve: 8 } });
  app.run(5 * MINUTE, 30);
  const counts = app.counts(20 * MINUTE, 30);
  expect(new Set(counts)).toEqual(new Set([12]));
  expect(app.counts(10 * MINUTE, 0).at(-1)).toBe(8);
});

describe("a downstream limit", () => {
  test("caps the count, and the price does not wind up behind it", () => {
    const app = site({ app: { downstream: { limit: 100, perReplica: 21 } }, replicas: 4 });
    app.run(MINUTE, 60);
    const { base } = app.known.learned.policies.predictive;
    const decisions = app.run(10 * MINUTE, 60);
    expect(Math.max(...decisions.map(({ replicas }) => replicas))).toBe(4);
    expect(codesOf(decisions)).toContain("downstream");
    expect(app.known.learned.policies.predictive.base).toBe(base);
  });

  test("below the minimum is refused", () => {
    const given = {
      name: "a",
      slo: { latency: 1 },
      replicas: { min: 3, max: 9 },
      downstream: { limit: 40, perReplica: 20 },
    };
    expect(target.safeParse(given).error.issues[0].message).toBe("allows 2 replicas, fewer than replicas.min (3)");
  });
});

describe("the operator's word", () => {
  test("a pin holds against load and idleness, within the range", () => {
    const app = site({ app: { scaleToZero: { after: "1m" } } });
    expect(
      new Set([...app.counts(60, 60, adding({ pinned: 3 })), ...app.counts(180, 0, adding({ pinned: 3 }))]),
    ).toEqual(new Set([3]));
    expect(app.counts(15, 0, adding({ pinned: 99 }))).toEqual([20]);
  });

  test("a pause leaves even a count outside the range", () => {
    expect(site({ replicas: 25 }).counts(45, 1, adding({ paused: true }))).toEqual([25, 25, 25]);
  });
});

describe("retries", () => {
  const failing = (share) => (rate) =>
    adding({ rate, throughput: rate, lateShare: share, meanLatency: 0.01, serviceTime: null, inFlight: 1 });

  test("of requests that fail at once buy no replicas", () => {
    const app = site({ replicas: 4 });
    const usual = app.counts(10 * MINUTE, 20).at(-1);
    const storm = [20, 60, 120, 180, 180, 180].flatMap((rate) => app.run(60, 20, failing(0.98)(rate)));
    expect(Math.max(...storm.map(({ replicas }) => replicas))).toBeLessThanOrEqual(2 * usual);
    expect(reasonOf(storm.at(-1))).toMatch(/^most of 180\/s fail quickly, so the rise is taken for retries; /);
  });

  test("do not hide load that replicas refuse for want of room", () => {
    const app = site({ replicas: 2 });
    app.run(10 * MINUTE, 5);
    const refusing = (seen) => ({
      ...seen,
      rate: 120,
      throughput: 120,
      meanLatency: 0.05,
      lateShare: Math.max(0, 1 - (9 * seen.ready) / 120),
    });
    expect(app.counts(2 * MINUTE, 5, { tell: refusing }).at(-1)).toBeGreaterThanOrEqual(14);
  });
});
