// Faults that users of other autoscalers reported, as far as they concern the step.
// The tests in this folder go by these numbers:
//  1. All or nothing: https://github.com/openfaas/faas/issues/391
//  2. Averages erase periodic bursts: https://github.com/knative/serving/issues/9092
//  3. An empty result read as no traffic: https://github.com/kedacore/keda/issues/3065
//  4. A counter is reset: https://github.com/prometheus-community/helm-charts/issues/5526
//  5. Scaling down kills a running call: https://github.com/openfaas/faas/issues/1410
//  6. Scaling restarts every task: https://github.com/portainer/portainer/issues/1569
//  7. Update out of sequence: https://github.com/moby/moby/issues/30794
//  8. A redeploy resets the replicas: https://github.com/docker/cli/issues/2235
//  9. Two scalers fight: https://github.com/kedacore/keda/issues/5288
// 10. Replicas cannot be placed: https://github.com/kubernetes/kubernetes/issues/79158
// 11. The clock jumps: https://github.com/raspberrypi/linux/issues/1751
// 12. Daylight saving: https://github.com/kubernetes/kubernetes/issues/121594
// 13. Under-voltage slows a node: https://github.com/raspberrypi/linux/issues/2512
// 14. SD card wear: https://github.com/jbruce12000/kiln-controller/issues/143
// 15. Memory reads as zero: https://github.com/raspberrypi/Raspberry-Pi-OS-64bit/issues/124
import { describe, expect, test } from "vitest";
import { reasonOf } from "../../src/core/reason.ts";
import { codesOf, HOUR, MINUTE, site, withoutTraffic } from "./support.js";

const SEEDS = [1, 2, 3];
const [least, most] = [(counts) => Math.min(...counts), (counts) => Math.max(...counts)];

/** A site that has served `rate` for long enough to have settled. */
function settled(rate, options) {
  const app = site({ replicas: Math.ceil(rate / 6), ...options });
  app.run(5 * MINUTE, rate / 2);
  return Object.assign(app, { usual: app.counts(20 * MINUTE, rate).at(-1) });
}

test.each(SEEDS)("1: a load near an alert's threshold gets a few replicas, not all or nothing (seed %i)", (seed) => {
  const app = site({ seed });
  const before = app.counts(20 * MINUTE, 8);
  const after = app.counts(10 * MINUTE, 4.9);
  expect(most(before)).toBeLessThanOrEqual(4);
  expect([2, 3]).toContain(before.at(-1));
  expect(least(after)).toBeGreaterThanOrEqual(before.at(-1) - 1);
});

describe("3: missing figures are not no traffic", () => {
  test("the replicas are held for as long as they are missing, and the reason says so", () => {
    const app = settled(60);
    const decisions = app.run(10 * MINUTE, 60, { tell: withoutTraffic });
    expect(new Set(decisions.map(({ replicas }) => replicas))).toEqual(new Set([app.usual]));
    expect(reasonOf(decisions.at(-1))).toMatch(/the load is unknown/);
  });

  test("known idleness shrinks them", () => {
    expect(
      settled(60)
        .counts(30 * MINUTE, 0)
        .at(-1),
    ).toBe(1);
  });
});

test("4: one sample that a counter's reset made low costs no replica that is needed", () => {
  const app = settled(30);
  const counts = [
    ...app.counts(15, 30, { tell: (seen) => ({ ...seen, rate: 8, throughput: 8 }) }),
    ...app.counts(60, 30),
  ];
  expect(least(counts)).toBeGreaterThanOrEqual(Math.min(6, app.usual));
});

test("5: a call that is still running keeps the last replica, and the idle time counts from its end", () => {
  const app = site({ app: { scaleToZero: { after: "15m" } } });
  const running = (seen) => ({ ...seen, inFlight: 1 });
  expect(app.counts(20 * MINUTE, 0).at(-1)).toBe(0);
  expect(app.counts(120, 0, { tell: running })).not.toContain(0);
  expect(app.counts(14 * MINUTE, 0)).not.toContain(0);
  expect(app.counts(2 * MINUTE, 0).at(-1)).toBe(0);
});

describe("8: a redeploy resets the replicas", () => {
  test.each(SEEDS)("they are asked for again at the first step (seed %i)", (seed) => {
    const app = settled(60, { seed });
    app.scale(1);
    expect(app.counts(15, 60)[0]).toBeGreaterThanOrEqual(10);
  });

  test("nothing is learned from the rollout's latency, and no replica is taken during it", () => {
    const app = settled(60);
    const { model, policies } = structuredClone(app.known.learned);
    app.slow = 5;
    const counts = app.counts(60, 20, { tell: (seen) => ({ ...seen, rollout: true }) });
    expect(least(counts)).toBeGreaterThanOrEqual(app.usual);
    expect(app.known.learned.model).toMatchObject({ replica: model.replica, correction: model.correction });
    expect(app.known.learned.policies.predictive.base).toBe(policies.predictive.base);
  });
});

describe("10: replicas that cannot be placed", () => {
  const told = (seen) => ({ ...seen, unplaced: seen.ready < seen.replicas });

  test.each([
    ["says so", told],
    ["is silent", undefined],
  ])("are reported and not climbed on, when the platform %s", (_, tell) => {
    const app = site({ replicas: 4 });
    app.room = 4;
    const first = app.run(3 * MINUTE, 60, { tell });
    const { base } = app.known.learned.policies.predictive;
    const full = app.run(10 * MINUTE, 60, { tell });
    expect(most(first.map(({ replicas }) => replicas))).toBeLessThan(20);
    expect(most(full.map(({ replicas }) => replicas))).toBeLessThanOrEqual(12);
    expect(reasonOf(full.at(-1))).toMatch(/the cluster is full/);
    expect(app.known.learned.policies.predictive.base).toBe(base);
    expect([2, 3]).toContain(app.counts(20 * MINUTE, 8, { tell }).at(-1));
  });

  test.each([
    ["says so", told, 1],
    ["is silent", undefined, 3],
  ])("do not pass for a slow start when room comes, if the platform %s", (_, tell, factor) => {
    const app = site({ replicas: 2 });
    app.run(2 * MINUTE, 18, { tell });
    const { startup } = app.known.learned.model;
    app.room = app.counts(15, 18, { tell })[0];
    app.run(105, 60, { tell });
    app.room = Infinity;
    app.run(15, 60, { tell });
    expect(startup).toBeGreaterThan(0);
    expect(app.known.learned.model.startup).toBeLessThanOrEqual(factor * startup);
  });

  test("are asked for again once there is room", () => {
    const app = site({ replicas: 4 });
    app.room = 4;
    app.run(5 * MINUTE, 60, { tell: told });
    app.room = Infinity;
    expect(app.run(10 * MINUTE, 60, { tell: told }).at(-1).traffic.lateShare).toBeLessThan(0.05);
  });
});

test.each([-14 * 24 * HOUR, 6 * HOUR])(
  "11: a clock that jumps by %i s changes no count and no waiting time",
  (jump) => {
    const [steady, jumping] = [0, jump].map((by) => {
      const app = site({ replicas: 6, app: { scaleToZero: { after: "5m" } } });
      const counts = [...app.counts(5 * MINUTE, 30), ...app.counts(2 * MINUTE, 0)];
      app.time += by;
      return [...counts, ...app.counts(5 * MINUTE, 0)];
    });
    expect(jumping).toEqual(steady);
    expect(steady.indexOf(0)).toBe(40);
  },
);

describe("13: a node that is under-powered", () => {
  const nodesAt = (speed) => ["a", "b", "c"].map((name, index) => ({ name, speed: index === 0 ? speed : 1 }));

  test("costs no replica, and stays out of the service time", () => {
    const app = settled(60);
    const { serviceTime } = app.known.learned.model.replica;
    app.slow = 2;
    const decisions = [
      ...app.run(3 * MINUTE, 60, { nodes: nodesAt(0.5) }),
      ...app.run(2 * MINUTE, 20, { nodes: nodesAt(0.5) }),
    ];
    expect(least(decisions.map(({ replicas }) => replicas))).toBeGreaterThanOrEqual(app.usual);
    expect(decisions.at(-1).replicas).toBeGreaterThan(app.usual);
    expect(codesOf(decisions)).toContain("node-impaired");
    expect(app.known.learned.model.replica.serviceTime).toBe(serviceTime);
  });

  test("for good is learned as a slow node, so that the replicas can go again", () => {
    const app = settled(60);
    app.slow = 2;
    expect(app.counts(HOUR, 8, { nodes: nodesAt(0.5) }).at(-1)).toBeLessThan(app.usual);
    expect(app.known.learned.model.replica.serviceTime).toBeGreaterThan(0.11);
  });
});

test("15: a node of 1 GiB with 256 MiB kept free holds 6 replicas of 128 MiB", () => {
  const app = site({ app: { reservation: { memory: "128MiB" } } });
  const counts = app.counts(5 * MINUTE, 60, { nodes: [{ name: "pi", speed: 1, memory: 768 * 2 ** 20 }] });
  expect(most(counts)).toBe(6);
});
