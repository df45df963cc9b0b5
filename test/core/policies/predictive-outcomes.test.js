// Refusals, failures and slowness under the default policy, on figures that are made up.
import { describe, expect, test } from "vitest";
import { adoptPastTraffic } from "../../../src/core/knowledge.ts";
import { warmUpOf } from "../../../src/core/model/transients.ts";
import { estimateLateShare, quickFailuresOf } from "../../../src/core/outcomes.ts";
import { storedTarget, storedTargetV1, toStored } from "../../../src/core/stored.ts";
import { controller, drive, MINUTE, queues } from "./predictive-support.js";

const RANDOM = { app: { routing: "random" }, interval: 5 };

/** 30 requests a second of 0.1 s, as a gateway tells them. */
function healthy(replicas) {
  const seen = queues(30, replicas);
  return { ...seen, serviceTime: null, refusedShare: 0, failedShare: 0, servedLatency: seen.meanLatency };
}

const allEndAs = (share) => () => ({
  ...healthy(1),
  throughput: 30,
  meanLatency: 0.002,
  servedLatency: null,
  lateShare: 1,
  [share]: 1,
});

function settled() {
  const control = controller(RANDOM);
  const { replicas } = drive(control, 20 * MINUTE, healthy, 8).at(-1);
  return { control, replicas, model: control.known.learned.model };
}

describe("a function that serves nothing for five minutes", () => {
  test.for(["failedShare", "refusedShare"])("with a %s of 1 is as fast afterwards as before", (share) => {
    const { control, replicas, model } = settled();
    const before = model.replica;
    const during = drive(control, 5 * MINUTE, allEndAs(share)).map((decision) => decision.replicas);
    const after = drive(control, 40 * MINUTE, healthy).at(-1).replicas;
    expect(model.replica).toMatchObject({ concurrency: before.concurrency, refuses: false });
    // The truth is 0.1 s, which further readings may bring it nearer to.
    expect(model.replica.serviceTime).toBeGreaterThan(0.095);
    expect(model.replica.serviceTime).toBeLessThan(before.serviceTime + 0.005);
    expect(Math.max(...during)).toBeLessThan(2 * replicas);
    expect(Math.abs(after - replicas)).toBeLessThanOrEqual(1);
  });

  test("keeps its replicas for the rollback, though its callers give up", () => {
    const { control } = settled();
    const { replicas } = drive(control, 15, allEndAs("failedShare")).at(-1);
    const last = drive(control, 10 * MINUTE, () => ({ ...allEndAs("failedShare")(), rate: 2, throughput: 2 })).at(-1);
    expect(last.replicas).toBeGreaterThanOrEqual(replicas);
    expect(last.guards.map(({ code }) => code)).toContain("failing");
  });

  test("keeps its warm start", () => {
    const { control } = settled();
    const { warmedFor } = control.known.large.predictive;
    expect(warmedFor).not.toBeNull();
    drive(control, 5 * MINUTE, allEndAs("failedShare"));
    expect(control.known.large.predictive.warmedFor).toBe(warmedFor);
  });
});

test("failures count against the budget where the late share is unknown", () => {
  const control = controller(RANDOM);
  const seen = { rate: 100, throughput: 100, meanLatency: 0.005, failedShare: 0.03, refusedShare: 0 };
  drive(control, 100, () => seen);
  expect(control.known.learned.budget.balance).toBeCloseTo(-200, -1);
});

test("quick failures among batches buy no replicas", () => {
  const control = controller(RANDOM);
  const batch = { rate: 4, throughput: 4, meanLatency: 0.009, servedLatency: 0.01, failedShare: 0.1, lateShare: 0.1 };
  const decisions = drive(control, 10 * MINUTE, (_, time) => (time % 30 === 0 ? batch : { rate: 0, throughput: 0 }));
  expect(Math.max(...decisions.slice(12).map(({ replicas }) => replicas))).toBe(1);
});

test("timeouts within a loose objective are no quick failures", () => {
  const seen = { failedShare: 0.4, refusedShare: 0, servedLatency: 8 };
  expect(quickFailuresOf({ ...seen, meanLatency: 0.6 * 8 + 0.4 * 10 }, 15)).toBe(0);
  expect(quickFailuresOf({ ...seen, meanLatency: 0.6 * 8 + 0.4 * 0.01 }, 15)).toBe(0.4);
});

test("a router's exact count ends the caution that its first histogram began", () => {
  function priceAfter(first) {
    const control = controller(RANDOM);
    drive(control, 5, (replicas) => ({ ...healthy(replicas), ...first }), 8);
    return drive(control, 20 * MINUTE, healthy).at(-1).proposal.price;
  }
  const histogram = [
    [0.5, 1],
    [2.5, 1],
  ];
  expect(priceAfter({ histogram })).toBeCloseTo(priceAfter({}), 1);
});

describe("an objective that is no bound of the histogram", () => {
  const shareOf = (mean, histogram, objective) =>
    estimateLateShare({ throughput: 10, span: 20, servedLatency: mean, histogram }, objective, 5);

  test("has next to none late at 450 ms, where calls take 280 ms", () => {
    const histogram = [
      [0.1, 0],
      [0.25, 0.14],
      [0.5, 1],
    ];
    expect(shareOf(0.28, histogram, 0.45)).toBeLessThan(0.001);
  });

  test("goes by the mean above the last bound", () => {
    expect(shareOf(15, [[10, 0.02]], 60)).toBeLessThan(0.001);
    expect(shareOf(120, [[10, 0]], 60)).toBeGreaterThan(0.95);
  });
});

test("a debt buys few replicas beyond those that hold the objective", () => {
  const { control, replicas } = settled();
  const { budget, policies } = control.known.learned;
  budget.balance = policies.predictive.balance = -50_000;
  const inDebt = drive(control, 10 * MINUTE, healthy).at(-1).replicas;
  // On ten replicas a tenth of a per cent are late.
  expect(inDebt).toBeGreaterThanOrEqual(replicas);
  expect(inDebt).toBeLessThanOrEqual(10);
});

test("a first batch that ends after its arrivals leaves knowledge that can be saved", () => {
  const control = controller(RANDOM);
  drive(control, 5, () => ({ rate: 0, throughput: 10, meanLatency: 0.2, lateShare: 0 }));
  drive(control, 2 * MINUTE, () => ({ rate: 2, throughput: 2, meanLatency: 0.2, lateShare: 0 }));
  expect(control.known.learned.model.evidence).not.toEqual([]);
  expect(storedTarget.safeParse(toStored(control.known.learned)).error).toBeUndefined();
});

test("what version 1 had learned beyond a stated concurrency is kept", () => {
  const control = controller({ app: { concurrency: 4 } });
  const entry = toStored(control.known.learned);
  const plant = { serviceTime: 0.1, overhead: 0, relief: 2, variability: 2, startup: 10 };
  Object.assign(
    control.known.learned,
    storedTargetV1.parse({ ...entry, plant, budget: { ...entry.pricing, ...entry.budget } }),
  );
  drive(control, 4, () => ({ rate: 0, throughput: 0 }));
  expect(control.known.learned.model.replica).toMatchObject({ concurrency: 8, serviceTime: 0.1 });
});

test("an outage in the monitor's history does not make a function one that refuses", () => {
  const { knowledge, settings, known } = controller(RANDOM);
  const minutes = [0, 0, 0, 0.4, 1, 1, 0.7, 0, 0].map((refusedShare) => ({
    ...healthy(7),
    ...(refusedShare > 0 && { refusedShare, lateShare: refusedShare }),
    span: MINUTE,
    ready: 7,
  }));
  adoptPastTraffic(knowledge, settings.targets[0], minutes);
  expect(known.learned.model.replica.refuses).toBe(false);
});

describe("under a load that sways every half hour", () => {
  /** For `coldFor` seconds, half of what a new replica is sent is late. */
  function swaying(coldFor) {
    const control = controller(RANDOM);
    const startedAt = Array(12).fill(0);
    function seen(replicas, time) {
      startedAt.length = Math.min(startedAt.length, replicas);
      while (startedAt.length < replicas) startedAt.push(time);
      const cold = startedAt.filter((at) => time - at < coldFor).length / replicas;
      const warm = queues(45 + 25 * Math.cos((2 * Math.PI * time) / (30 * MINUTE)), replicas);
      return { ...warm, lateShare: warm.lateShare + (cold / 2) * (1 - warm.lateShare) };
    }
    drive(control, 90 * MINUTE, seen, startedAt.length);
    const counts = drive(control, 30 * MINUTE, seen).map(({ replicas }) => replicas);
    return { warmUp: warmUpOf(control.known.learned.model), swing: Math.max(...counts) - Math.min(...counts) };
  }

  test("replicas that are warm at once follow it", () => {
    const { warmUp, swing } = swaying(0);
    expect(warmUp).toBeLessThan(5);
    expect(swing).toBeGreaterThanOrEqual(6);
  });

  test("replicas that are slow for two minutes are found out, and kept", () => {
    const { warmUp, swing } = swaying(2 * MINUTE);
    expect(warmUp).toBeGreaterThan(30);
    expect(swing).toBeLessThanOrEqual(1);
  });
});
