import { expect, test } from "vitest";
import { claimsOf } from "../../../src/analysis/backtest/claims.ts";
import { underPolicy, withMinimum } from "../../../src/analysis/backtest/policies.ts";
import { replay } from "../../../src/analysis/backtest/replay.ts";
import { alone } from "../../../src/analysis/backtest/scenario.ts";
import { checkSeeds, stabilityAtSight } from "../../../src/analysis/backtest/seeds.ts";
import { scenarioFor } from "./support.js";

/** An hour of M/M/1, in which e^(−3 (2 − rate)) of the requests are late: 1 % at a rate of 0.465. */
function oneReplica(rate, seed) {
  const inputs = scenarioFor(Array(120).fill(rate), { spread: 1, seed });
  return alone(inputs, withMinimum(underPolicy("fixed", inputs.target, inputs.service), 1));
}

const holdsUnder = (rate, seed) => replay(oneReplica(rate, seed)).targets[0].score.holds;
const SEEDS = [1, 11, 21, 31, 41, 51, 61, 71];

function checked(rate, seed) {
  const scenario = oneReplica(rate, seed);
  return checkSeeds({ scenario, known: stabilityAtSight(scenario, replay(scenario)) });
}

test("at the limit no seed's result passes for stable, and the seed that is named does give the other answer", () => {
  expect(new Set(SEEDS.map((seed) => holdsUnder(0.465, seed))).size).toBe(2);
  const checks = SEEDS.map((seed) => checked(0.465, seed));
  expect(checks.map(({ result }) => result)).not.toContain("stable");
  const { samples } = checks.find(({ result }) => result === "differs");
  expect(holdsUnder(0.465, samples.at(-1).seed)).toBe(!samples[0].holds);
});

test("a clear miss is stable, and takes no rerun", () => {
  expect(checked(1.6, 1)).toMatchObject({ result: "stable", samples: [{ holds: false }] });
  expect(checkSeeds({ scenario: oneReplica(1.6, 1), known: null })).toBeNull();
});

test("late requests in one burst leave more doubt than as many that are spread evenly", () => {
  const scenario = oneReplica(1, 1);
  const [{ target }] = scenario.targets;
  const resultOf = (late) => {
    const score = { holds: true, requests: 100_000, lateShare: 0.005, series: { step: 300, late } };
    return stabilityAtSight(scenario, { targets: [{ target, score }] }).result;
  };
  expect([Array(100).fill(5), [...Array(99).fill(0), 500]].map(resultOf)).toEqual(["stable", "close"]);
});

test("a verdict rests on the winner, the runner-up and the misses that would have been cheaper", () => {
  const result = (min, replicaHours, holds) => ({ target: { replicas: { min } }, score: { replicaHours, holds } });
  const outcomes = [
    { name: "fixed", targets: [result(1, 1, false)], raised: result(5, 5, true) },
    { name: "winner", targets: [result(1, 4.5, true)], raised: null },
    { name: "cheap", targets: [result(1, 3, false)], raised: result(2, 6, true) },
    { name: "dear", targets: [result(1, 7, false)], raised: null },
  ];
  const claims = claimsOf(outcomes, { min: 1, max: 12 }, 1);
  expect(claims.map(({ policy, target }) => `${policy} ${target.replicas.min}`).join()).toBe(
    "winner 1,fixed 5,fixed 4,cheap 1",
  );
});
