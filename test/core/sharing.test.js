import { expect, test } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { step } from "../../src/core/step.ts";
import { emptyKnowledge } from "../support/knowledge.js";

const served = (name, more) => ({ name, slo: { latency: 2 }, replicas: { min: 1, max: 20 }, ...more });
const CALC = { name: "calc", background: true, replicas: { min: 1, max: 20 } };
const nodesAt = (...speeds) => speeds.map((speed, i) => ({ name: `n${i}`, speed, memory: 2 ** 30 }));

/** A platform that grants each decision at once. A load of 5 a second keeps a replica busy; null is no observation. */
function cluster(replicas, targets) {
  const settings = configSchema("/").parse({ interval: 5, capacity: { replicas }, targets });
  const knowledge = emptyKnowledge();
  let counts = Object.fromEntries(targets.map(({ name }) => [name, 1]));
  let time = 1_700_000_000;
  function observed(name, load) {
    const { rate, ...more } = typeof load === "number" ? { rate: load } : (load ?? {});
    const traffic = rate === undefined ? {} : { rate, throughput: rate, serviceTime: 0.2, inFlight: rate * 0.2 };
    return { replicas: counts[name], ready: counts[name], ...traffic, ...more };
  }
  return (seconds, loads, nodes) =>
    Array.from({ length: seconds / 5 }, (_, turn) => {
      const now = typeof loads === "function" ? loads(turn) : loads;
      const seen = targets
        .filter(({ name }) => now[name] !== null)
        .map(({ name }) => [name, observed(name, now[name])]);
      time += 5;
      const { decision } = step({ ...settings, replay: true }, knowledge, { time, targets: new Map(seen), nodes });
      counts = Object.fromEntries(Array.from(decision.targets, ([name, { replicas }]) => [name, replicas]));
      return counts;
    });
}

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count);
const changesOf = (run, name) => run.filter((counts, i) => i > 0 && counts[name] !== run[i - 1][name]).length;

test.for(["a", "b"])(
  "under equal loads the higher priority, %s, is served, and the other keeps its minimum",
  (high) => {
    const targets = ["a", "b"].map((name) =>
      served(name, { priority: name === high ? 10 : 1, replicas: { min: 3, max: 20 } }),
    );
    const run = cluster(12, targets)(60, { a: 40, b: 40 });
    expect(Math.max(...run.map(total))).toBe(12);
    expect(run.at(-1)).toEqual({ a: 3, b: 3, [high]: 9 });
  },
);

test("minimums are kept even where they do not fit", () => {
  const targets = ["a", "b"].map((name) => served(name, { replicas: { min: 3, max: 9 } }));
  expect(cluster(4, targets)(30, { a: 40, b: 40 }).at(-1)).toEqual({ a: 3, b: 3 });
});

test("reservations of different sizes fill the nodes' memory and no more", () => {
  const targets = [
    served("a", { reservation: { memory: "512MiB" } }),
    served("b", { reservation: { memory: "128MiB" } }),
  ];
  const run = cluster(undefined, targets)(60, { a: 30, b: 30 }, nodesAt(1, 1, 1));
  expect(Math.max(...run.map(({ a, b }) => 512 * a + 128 * b))).toBeLessThanOrEqual(3072);
  expect(run.at(-1).b).toBeGreaterThan(6);
  expect(run.at(-1).a).toBeGreaterThan(1);
});

test("a group's members count in their leader's share, and follow what it got", () => {
  const member = { name: "m", group: { leader: "a", defaultScale: 2 }, replicas: { min: 1, max: 40 } };
  expect(cluster(13, [served("a"), member])(60, { a: 60 }).at(-1)).toEqual({ a: 4, m: 8 });
});

test("the background fills what is left, gives it back in the same step, and waits before it returns", () => {
  const run = cluster(16, [served("a"), CALC]);
  const calm = run(100, { a: { rate: 5, pinned: 3 } }).at(-1);
  expect(total(calm)).toBe(16);
  const rush = run(30, { a: 90 });
  expect(rush.map(total)).toEqual(rush.map(() => 16));
  expect(rush.at(-1)).toEqual({ a: 15, calc: 1 });
  const after = run(100, { a: { rate: 5, pinned: 3 } });
  expect([after[5], after.at(-1)]).toEqual([{ a: 3, calc: 1 }, calm]);
});

test("the background does not follow a load that comes and goes", () => {
  const run = cluster(16, [served("a", { policy: "hpa", hpa: { metric: "rate", target: 4 } }), CALC]);
  const pinned = (turn) => ({ a: { rate: 5, pinned: turn % 8 < 4 ? 10 : 4 } });
  run(200, pinned);
  expect(new Set(run(400, pinned).map(({ calc }) => calc))).toEqual(new Set([6]));
});

test("two background targets get equal parts", () => {
  const run = cluster(13, [served("a", { replicas: { min: 3, max: 3 } }), CALC, { ...CALC, name: "other" }]);
  expect(run(200, { a: 1 }).at(-1)).toEqual({ a: 3, calc: 5, other: 5 });
});

test.for([
  ["pinned", { rate: 1, pinned: 7 }],
  ["paused", { rate: 1, paused: true }],
  ["unseen", null],
  ["unmeasured", {}],
])("a target that is %s does not give way to a higher priority", ([, state]) => {
  const run = cluster(12, [served("a", { priority: 100 }), served("b")]);
  run(30, { a: 1, b: { rate: 1, pinned: 7 } });
  expect(run(60, { a: 60, b: state }).at(-1)).toEqual({ a: 5, b: 7 });
});

test("a lost node's room goes at once, from the lower priority, and comes back with the node", () => {
  const run = cluster(16, [served("a", { priority: 10 }), served("b")]);
  const loads = { a: 35, b: 30 };
  expect(total(run(120, loads, nodesAt(1, 1, 1, 1)).at(-1))).toBe(16);
  const [lost] = run(5, loads, nodesAt(1, 1, 1, 0));
  expect(total(lost)).toBe(12);
  expect(lost.a).toBeGreaterThan(7);
  expect(total(run(30, loads, nodesAt(1, 1, 1, 1)).at(-1))).toBe(16);
});

test("a slow node stops growth, and takes no replica from a target with an objective", () => {
  const slow = nodesAt(1, 0.5);
  expect(cluster(16, [served("a"), CALC])(60, { a: 90 }, slow).at(-1)).toEqual({ a: 11, calc: 1 });
  const run = cluster(16, [served("a"), CALC]);
  run(60, { a: 90 }, nodesAt(1, 1));
  expect(run(60, { a: 90 }, slow).at(-1)).toEqual({ a: 15, calc: 1 });
});

test.for([28, 50])("two equal targets at about %i a second do not pass replicas to and fro", (rate) => {
  const run = cluster(13, [served("a"), served("b")]);
  const loads = (turn) => ({ a: rate * (1 + 0.05 * Math.sin(turn)), b: rate * (1 - 0.05 * Math.sin(turn)) });
  run(120, loads);
  expect(changesOf(run(300, loads), "a")).toBeLessThanOrEqual(2);
});
