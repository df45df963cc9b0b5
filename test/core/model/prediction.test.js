import fc from "fast-check";
import { expect, test } from "vitest";
import { reasonOf } from "../../../src/core/reason.ts";
import { ROUTINGS } from "../../../src/core/settings.ts";
import { timeline } from "../../support/timeline.js";

/** A target that is held at `replicas`, whatever its load. */
function pinned(replicas, app = {}) {
  return timeline({ replicas, app: { replicas: { min: replicas, max: replicas }, ...app } });
}

const near = (exact, share) => ({
  asymmetricMatch: (value) => Math.abs(value / exact - 1) < share,
  toString: () => `within ${share} of ${exact}`,
});

/** The chance of waiting in M/M/c. */
function erlangC(servers, busy) {
  let blocked = 1;
  for (let n = 1; n <= servers; n++) blocked = (busy * blocked) / (n + busy * blocked);
  return blocked / (1 - (busy / servers) * (1 - blocked));
}

/** The rate at which the response time's tail falls in Erlang/M/1, where it is exponential. */
function roundRobinDecay(replicas, rate, serviceRate) {
  let root = 0;
  for (let round = 0; round < 500; round++) root = (rate / (rate + serviceRate * (1 - root))) ** replicas;
  return serviceRate * (1 - root);
}

test.for([
  ["random", 4, 8, 3 - 2],
  ["random", 10, 15, 3 - 1.5],
  ["round-robin", 6, 12, roundRobinDecay(6, 12, 3)],
  ["round-robin", 15, 36, roundRobinDecay(15, 36, 3)],
])(
  "with %s routing, %d replicas and %d a second, the table gives the exact queue",
  ([routing, replicas, rate, decay]) => {
    const { predicted } = pinned(replicas, { routing })
      .run(2400, { rate, serviceTime: 1 / 3 })
      .at(-1);
    expect(predicted).toEqual({
      meanLatency: near(1 / decay, 0.06),
      lateShare: near(Math.exp(-2 * decay), 0.25),
      horizon: 20,
    });
  },
);

test.for([
  ["shared-queue", 6, 1],
  ["shared-queue", 2, 3],
  ["random", 1, 6],
])("with %s routing, %d replicas that serve %d at once are M/M/6", ([routing, replicas, concurrency]) => {
  const { predicted } = pinned(replicas, { routing, concurrency })
    .run(2400, { rate: 15, serviceTime: 1 / 3 })
    .at(-1);
  expect(predicted.meanLatency).toEqual(near(1 / 3 + erlangC(6, 5) / (18 - 15), 0.06));
});

test("better routing is predicted to wait less", () => {
  const latencies = ["random", "round-robin", "least-busy", "shared-queue"].map(
    (routing) => pinned(8, { routing }).run(2, { rate: 20, serviceTime: 1 / 3 })[0].predicted.meanLatency,
  );
  expect(latencies).toEqual(latencies.toSorted((a, b) => b - a));
  expect(new Set(latencies).size).toBe(4);
});

test("there is no prediction until a request has been seen, nor for a hold", () => {
  const line = timeline();
  expect(line.run(2, { rate: 50 })[0].predicted).toBeNull();
  expect(line.run(2, { rate: 50, serviceTime: 0.1 })[0].predicted.meanLatency).toBeGreaterThan(0.1);
  expect(line.run(2, { rate: 50 })[0].predicted.meanLatency).toBeGreaterThan(0.1);
  expect(line.run(2, {})[0].predicted).toBeNull();
});

test.for(ROUTINGS)("under %s, a change is simulated from the backlog and the start-up, beside no change", (routing) => {
  const change = (seen) =>
    timeline({ replicas: 4, app: { routing } }).run(2, { rate: 50, serviceTime: 0.1, ...seen })[0];
  const decision = change({ inFlight: 0 });
  expect(decision).toMatchObject({ previous: 4, replicas: 11, predicted: { horizon: 40 } });
  // Four replicas fall behind by 10 a second, so what completes at t came at 0.8 t: 4 s earlier on average.
  expect(decision.predicted.unchanged.meanLatency).toEqual(near(4.2, 0.25));
  expect(decision.predicted.meanLatency).toBeLessThan(1);
  expect(reasonOf(decision)).toMatch(
    /; expecting \d+ ms and [\d.]+ % late, against [\d.]+ s and [\d.]+ % late without the change$/,
  );
  expect(change({ inFlight: 400 }).predicted.meanLatency).toBeGreaterThan(3 * decision.predicted.meanLatency);
  expect(change({ inFlight: 0, ready: 1 }).predicted.meanLatency).toBeGreaterThan(2 * decision.predicted.meanLatency);
});

test("with no change, a backlog and an overload still show", () => {
  const predicted = (seen) => pinned(10).run(2, { serviceTime: 0.1, ...seen })[0].predicted;
  expect(predicted({ rate: 50, inFlight: 6 }).meanLatency).toBeLessThan(0.15);
  expect(predicted({ rate: 50, inFlight: 1000 })).toMatchObject({
    meanLatency: near(5, 0.1),
    lateShare: near(0.8, 0.15),
  });
  expect(predicted({ rate: 200 }).meanLatency).toBeGreaterThan(10);
});

const plantOf = (line) => line.knowledge.targets.get("app").learned.model;

test("the service time follows a drift, but not during a rollout", () => {
  const line = pinned(10);
  line.run(100, { rate: 50, serviceTime: 0.1 });
  line.run(100, { rate: 50, serviceTime: 9, rollout: true });
  expect(plantOf(line).replica.serviceTime).toBeCloseTo(0.1);
  line.run(100, { rate: 50, serviceTime: 0.15 });
  expect(plantOf(line).replica.serviceTime).toEqual(near(0.15, 0.01));
});

test("the start-up time is learned, and sets the horizon", () => {
  const line = timeline({ replicas: 4 });
  line.run(44, { rate: 50, serviceTime: 0.01, ready: 4 });
  line.run(2, { rate: 50 });
  expect(plantOf(line).startup).toBe(43);
  expect(line.run(2, { rate: 400 })[0].predicted.horizon).toBe(80);
});

test("even service and a slow network are learned at one load, and predict another", () => {
  const line = pinned(1);
  const deterministic = (rate) => ({
    rate,
    serviceTime: 0.1,
    meanLatency: 0.03 + 0.1 * (1 + (0.1 * rate) / (2 * (1 - 0.1 * rate))),
  });
  for (const rate of [0.5, 6, 0.5, 6]) line.run(600, deterministic(rate));
  const { predicted } = line.run(20, { rate: 8 }).at(-1);
  expect(predicted.meanLatency).toEqual(near(deterministic(8).meanLatency, 0.12));
});

test("without a service time, it is inferred from the latency at a few loads", () => {
  const line = pinned(5, { routing: "random" });
  for (const rate of [10, 20, 30]) line.run(200, { rate, meanLatency: 1 / (10 - rate / 5) });
  // A longer service with less spread gives nearly the same three latencies, so the model owns to a range.
  const { serviceTime, capacityRange } = plantOf(line).replica;
  expect(serviceTime).toEqual(near(0.1, 0.1));
  expect(capacityRange.high).toEqual(near(10, 0.05));
  expect(line.run(20, { rate: 25 }).at(-1).predicted.meanLatency).toEqual(near(0.2, 0.05));
});

// 35 a second is a low load that calls for 5 replicas, but keeps 7 busy.
const HEAVY = { rate: 35, serviceTime: 0.2 };

test("a step down stops at the fewest replicas that are predicted to hold the objective", () => {
  const decisions = timeline({ replicas: 16, app: { routing: "random" } }).run(400, HEAVY);
  // In M/M/1, 1 % late needs 35 ÷ n < 5 − ln(100) ÷ 2, so n = 13; 12 gives 1.55 % and 14 gives 0.67 %.
  const last = decisions.at(-1);
  expect([13, 14]).toContain(last.replicas);
  expect(last.guards).toEqual([{ code: "predicted-violation", before: 5, after: last.replicas }]);
  const steps = decisions.filter(({ replicas, previous }) => replicas < previous);
  expect(Math.max(...steps.map(({ predicted }) => predicted.lateShare))).toBeLessThanOrEqual(0.01);
});

test.for([
  ["the check is switched off", { fuzzy: { checkStepDown: false } }, HEAVY],
  ["replicas serve several requests at once", { concurrency: 4 }, HEAVY],
  ["service alone is slower than the objective", { slo: { latency: 0.1 } }, HEAVY],
])("the step down is taken whole when %s", ([, app, seen]) => {
  expect(timeline({ replicas: 16, app }).counts(30, seen).at(-1)).toBe(5);
});

test("where only the latency is known, and it does not rise, the step down is taken in stages", () => {
  const line = timeline({ replicas: 16, app: { fuzzy: { adjustmentFactor: 0 } } });
  expect(line.counts(600, { rate: 35, meanLatency: 0.25 }).at(-1)).toBe(5);
});

test("any observation gives finite predictions, and the same ones every time", () => {
  const magnitude = fc.option(fc.constantFrom(0, 1e-9, 0.001, 0.3, 40, 5000, 1e12));
  const seen = fc.record({
    rate: magnitude,
    meanLatency: magnitude,
    serviceTime: magnitude,
    inFlight: magnitude,
    ready: fc.option(fc.nat(400)),
  });
  const app = fc.record({
    routing: fc.constantFrom(...ROUTINGS),
    concurrency: fc.constantFrom(1, 3, 500),
    replicas: fc.record({ max: fc.constantFrom(2, 400) }),
  });
  fc.assert(
    fc.property(app, fc.array(seen, { minLength: 1, maxLength: 3 }), (settings, script) => {
      const play = () => {
        const line = timeline({ app: settings });
        return script.flatMap((values) => line.run(24, values)).flatMap(({ predicted }) => predicted ?? []);
      };
      const predictions = play();
      const isSound = ({ meanLatency, lateShare }) =>
        meanLatency > 0 && meanLatency < Infinity && lateShare >= 0 && lateShare <= 1;
      expect(predictions.filter((one) => !isSound(one) || !isSound(one.unchanged ?? one))).toEqual([]);
      expect(play()).toEqual(predictions);
    }),
    { numRuns: 20 },
  );
});

test("traffic that is even only to a busy replica is predicted at both loads", () => {
  const line = pinned(1);
  const [light, heavy] = [
    { rate: 5, serviceTime: 0.1, meanLatency: 0.15 },
    { rate: 8.5, serviceTime: 0.1, meanLatency: 0.2 },
  ];
  for (const seen of [light, heavy, light, heavy]) line.run(400, seen);
  for (const { meanLatency, ...seen } of [light, heavy]) {
    expect(line.run(20, seen).at(-1).predicted.meanLatency).toEqual(near(meanLatency, 0.08));
  }
});

test("a step down never ends in overload, however loose the objective", () => {
  const counts = timeline({ replicas: 16, app: { slo: { latency: 30 } } }).counts(60, { rate: 35, serviceTime: 0.18 });
  expect(counts.at(-1)).toBe(7);
});

/** The prediction for going from one count to another, on the first step. */
function forced(from, to, seen, app = {}) {
  const line = timeline({ replicas: from, app: { replicas: { min: to, max: to }, ...app } });
  return line.run(2, seen)[0].predicted;
}

test("a change is predicted for service that outlasts the horizon", () => {
  const predicted = forced(5, 6, { rate: 0.05, serviceTime: 60, inFlight: 3 }, { routing: "shared-queue" });
  expect(predicted.meanLatency).toEqual(near(60 + (60 * erlangC(6, 3)) / 3, 0.1));
});

test("a change under a tiny load is not predicted from a request or two", () => {
  expect(forced(1, 2, { rate: 0.002, serviceTime: 0.3 }).meanLatency).toEqual(near(0.3, 0.05));
});

test("at thousands a second, a prediction still reaches past the start-up", () => {
  const predicted = forced(4, 12, { rate: 5000, serviceTime: 0.001, inFlight: 5 });
  expect(predicted.horizon).toBe(40);
  expect(predicted.meanLatency).toBeLessThan(predicted.unchanged.meanLatency / 4);
});

test("a backlog too large to simulate counts in full", () => {
  const predicted = forced(4, 11, { rate: 50, serviceTime: 0.1, inFlight: 50_000 }, { routing: "shared-queue" });
  expect(predicted.meanLatency).toBeGreaterThan(400);
});

test.for([
  ["shared-queue", 200, 1],
  ["random", 1, 200],
])("with %s routing, %d replicas that serve %d at once are M/M/200", ([routing, replicas, concurrency]) => {
  const [{ predicted }] = pinned(replicas, { routing, concurrency }).run(2, { rate: 190, serviceTime: 1 });
  expect(predicted.meanLatency).toEqual(near(1 + erlangC(200, 190) / 10, 0.05));
});

test.for([0.41, 0.42, 0.425, 0.43])(
  "idle replicas come down though service of %d s nearly spends the budget",
  (serviceTime) => {
    const line = timeline({ replicas: 20 });
    line.run(2, { rate: 1, serviceTime });
    expect(line.counts(300, { rate: 0 }).at(-1)).toBe(1);
  },
);
