import { expect, onTestFinished, test, vi } from "vitest";
import { sizing, unavoidableLateShare } from "../../../src/analysis/backtest/demand.ts";
import { runJob } from "../../../src/analysis/backtest/job.ts";
import { historyOf, loadOf, split } from "../../../src/analysis/backtest/load.ts";
import { Meter } from "../../../src/analysis/backtest/meter.ts";
import { underPolicy, withKpaTargetFor, withMinimum } from "../../../src/analysis/backtest/policies.ts";
import { replay } from "../../../src/analysis/backtest/replay.ts";
import { alone } from "../../../src/analysis/backtest/scenario.ts";
import { ElasticityTally, elasticSpeedup, Scorecard } from "../../../src/analysis/backtest/scorecard.ts";
import { cheapestSetting, leastMinimum } from "../../../src/analysis/backtest/search.ts";
import { NO_COUNTS } from "../../../src/analysis/backtest/simulated-target.ts";
import { inputsOf } from "../../../src/analysis/backtest/target-scenario.ts";
import { areaOf } from "../../../src/qpn/net.ts";
import { SERVICE, scenarioFor, traceOf, WAVES } from "./support.js";

function elasticityOf(demand, supply) {
  const tally = new ElasticityTally();
  for (const [i, needed] of demand.entries()) tally.add(needed, supply[i]);
  return tally.result(900);
}

test("the elasticity metrics match a case worked by hand", () => {
  const found = elasticityOf([2, 4, 4, 2], [2, 2, 5, 4]);
  expect(found).toEqual({
    underAccuracy: 0.125,
    overAccuracy: 0.3125,
    underTimeshare: 0.25,
    overTimeshare: 0.5,
    instability: 2 / 3,
    jitter: 0,
  });
  const unscaled = elasticityOf([2, 4, 4, 2], [3, 3, 3, 3]);
  expect(unscaled.jitter).toBe(-2);
  expect(elasticSpeedup(unscaled, found)).toBeCloseTo(1.6 ** 0.25, 9);
  expect(elasticSpeedup(unscaled, elasticityOf([2, 4], [4, 4]))).toBeNull();
});

test("demand is what queueing theory gives for random routing", () => {
  const objective = { latency: 5, attainment: 0.95 };
  // In M/M/1, e^(−(μ − λ) t) of the requests take longer than t.
  const perReplica = 2 + Math.log(0.05) / 5;
  const replicasFor = sizing({ ...SERVICE, routing: "random" }, objective);
  expect([0, 0.8, 2.5].map((busy) => replicasFor(busy * perReplica))).toEqual([1, 1, 3]);
  expect(unavoidableLateShare(SERVICE, { latency: 1 })).toBeCloseTo(Math.exp(-2), 2);
});

test("ramps keep the number of requests, and a gap keeps the last rate", () => {
  const load = loadOf(traceOf([1, 9, 2, 4], 300));
  expect(areaOf(load, 1200)).toBeCloseTo(16 * 300, 6);
  expect(new Set(load.values).size).toBeGreaterThan(50);
  expect(areaOf(loadOf({ times: [0, 600], rates: [2, 5], step: 60 }), 660)).toBe(1500);
});

test("history ends where scoring begins", () => {
  const trace = traceOf([1, 2, 3, 4, 5, 6]);
  const parts = (period) => Object.values(split(trace, period)).map(({ rates }) => [...rates].join(""));
  expect(parts({ history: Infinity })).toEqual(["123", "456"]);
  expect(parts({ from: { back: 180 }, to: { back: 60 }, history: 60 })).toEqual(["3", "45"]);
  expect(parts({ from: { back: Infinity }, history: Infinity })).toEqual(["", "123456"]);
  expect(parts({ from: { at: trace.times[4] }, history: 0 })).toEqual(["", "56"]);
});

const scoreOf = (scenario, target, proceed) => replay(alone(scenario, target), { proceed })?.targets[0].score ?? null;
const named = (scenario, name) => underPolicy(name, scenario.target, scenario.service);

test("an overloaded hour shows in the worst hour and the windows, and less in the whole", () => {
  const hours = (...rates) => rates.flatMap((rate) => Array(60).fill(rate));
  const scenario = scenarioFor(hours(1, 1, 1, 1, 1, 1, 1, 8), { spread: 0 });
  const score = scoreOf(scenario, withMinimum(named(scenario, "fixed"), 3));
  expect(score).toMatchObject({ holds: false, replicaHours: 12, changesPerHour: 0, peakReplicas: 3 });
  expect(score.worstHour).toBeGreaterThan(0.99);
  expect(score.windowsOver).toBeCloseTo(1 / 4, 2);
  expect(score.lateShare).toBeCloseTo(8 / 11, 1);
  expect(score.timeoutShare).toBeCloseTo(2 / 11, 1);
  expect(score.series.requests.reduce((a, b) => a + b)).toBe(score.requests);
});

test("history and degraded figures reach our policies, and leave the peers alone", () => {
  const scenario = scenarioFor(WAVES.slice(0, 20), { replicas: { min: 1, max: 5 } });
  const cost = (changes, name) => scoreOf({ ...scenario, ...changes }, named(scenario, name)).replicaHours;
  const others = [{ metering: { averaging: 60, lag: 30, hasServiceTime: false } }, { history: null }];
  const [ours, theirs] = [cost({}, "fuzzy"), cost({}, "hpa:cpu")];
  for (const changes of others) {
    expect(cost(changes, "fuzzy")).not.toBe(ours);
    expect(cost(changes, "hpa:cpu")).toBe(theirs);
  }
});

test("predictive follows the load within the objective, and makes use of its history", () => {
  const rates = WAVES.map((rate) => rate / 3);
  const scenario = { ...scenarioFor(rates, { replicas: { min: 1, max: 4 } }), duration: 1800 };
  const [informed, fresh] = [scenario.history, null].map((history) =>
    scoreOf({ ...scenario, history }, named(scenario, "predictive")),
  );
  expect(informed.holds).toBe(true);
  expect(informed.replicaHours).toBeLessThan(0.8 * 4 * 0.5);
  expect(informed.replicaHours).not.toBe(fresh.replicaHours);
});

test("the KPA is given a reading every second, whatever our own interval", () => {
  const read = vi.spyOn(Meter.prototype, "read");
  onTestFinished(() => read.mockRestore());
  const scenario = scenarioFor([2, 2], { interval: 30 });
  scoreOf(scenario, named(scenario, "kpa"));
  // After each second but the last.
  expect(read).toHaveBeenCalledTimes(59);
});

test("a peer's default target fits the replica that is replayed, whatever else the config says", () => {
  const { target, service } = scenarioFor([2, 2]);
  const onRate = { ...target, hpa: { metric: "rate", target: 3 } };
  expect(underPolicy("hpa:cpu", onRate, service).hpa).toEqual(target.hpa);
  expect(withKpaTargetFor(target, 8).kpa).toEqual(scenarioFor([2, 2], { concurrency: 8 }).target.kpa);
  expect(withKpaTargetFor({ ...target, kpa: { metric: "concurrency", target: 2 } }, 8).kpa.target).toBe(2);
});

test("the score tells refused, failed and slow requests apart", () => {
  const flags = { spread: 1, objective: 1, whenFull: "refuse", failures: 0.1 };
  const scenario = scenarioFor(Array(400).fill(2 / 0.9), flags);
  // One slot at an offered load of 1 refuses half, and serves e⁻² of the rest too slowly.
  expect(scoreOf(scenario, named(scenario, "fixed"))).toMatchObject({
    failedShare: expect.closeTo(0.1, 2),
    refusedShare: expect.closeTo(0.45, 1.7),
    slowShare: expect.closeTo(0.45 * Math.exp(-2), 2),
    lateShare: expect.closeTo(0.55 + 0.45 * Math.exp(-2), 1.7),
  });
});

test("our policies are not told what only a flag states, and the HPA sees only the work", () => {
  const flags = { concurrency: 4, serviceTime: 1, wait: 5, objective: 30 };
  const scenario = scenarioFor(Array(40).fill(8), flags);
  expect([scenario.service.concurrency, named(scenario, "predictive").concurrency]).toEqual([4, 1]);
  // Eight of four slots each are busy, against a target of 80 %.
  expect(scoreOf(scenario, named(scenario, "hpa:cpu")).series.replicas.at(-1)).toBeCloseTo(3, 0);
});

test("a long gap is left out, and the clock that the policies see jumps over it", () => {
  const trace = traceOf([1, 9, 1, 1]);
  for (const index of [2, 3]) trace.times[index] += 86400;
  const parts = split(trace, { from: { back: Infinity }, history: 0 });
  const scenario = { ...inputsOf(parts, { seed: 1, serviceTime: 0.01, interval: 50 }, null), demand: null };
  expect([scenario.duration, areaOf(scenario.load, 240)]).toEqual([240, 720]);
  const times = [];
  const target = named(scenario, "fuzzy");
  replay(alone(scenario, target), { onDecision: ({ time }) => times.push(time - scenario.start) });
  expect(times).toEqual([50, 100, 86550, 86600]);
});

test("history by the second is calibrated as it is, and kept by the minute", () => {
  const { calibration, load } = historyOf(traceOf([...Array(30).fill([1, 3]).flat(), ...Array(70).fill(5)], 1), 2);
  expect(calibration).toMatchObject({ samples: 130, step: 1, median: 10, max: 10 });
  expect([[...load.rates], load.step]).toEqual([[4, 10], 60]);
});

test("a late share that is exactly the budget holds", () => {
  const holdsWith = (late) => {
    const target = { counters: () => ({ ...NO_COUNTS, completed: 100, late }) };
    return new Scorecard(target, scenarioFor([2, 2], { attainment: 0.93 })).score().holds;
  };
  expect([7, 8].map(holdsWith)).toEqual([true, false]);
});

test("tuning never leaves a peer dearer than it was", () => {
  // A target beyond the top of the dial, which so lax an objective allows.
  const scenario = scenarioFor([3, 3, 3, 3], { objective: 100, spread: 0 });
  const target = { ...named(scenario, "hpa"), hpa: { metric: "rate", target: 50 } };
  const tuned = runJob({ scenario: alone(scenario, target), tune: true, maxMinimum: 1, progress: [0] });
  expect(tuned.targets[0].score.replicaHours).toBe(scoreOf(scenario, target).replicaHours);
});

test("a replay repeats under its seed, and ends when told to", () => {
  const scenario = scenarioFor(WAVES);
  const target = named(scenario, "kpa:rate");
  expect(scoreOf(scenario, target)).toEqual(scoreOf(scenario, target));
  expect(scoreOf({ ...scenario, seed: 2 }, target).requests).not.toBe(scoreOf(scenario, target).requests);
  expect(scoreOf(scenario, target, (share) => share < 0.5)).toBeNull();
});

/** A search on a made-up peer. Returns its result, the true optimum and the number of runs. */
function tuneOn(cost, holds) {
  let runs = 0;
  const dial = { top: 1, turn: (value) => ({ value, replicas: {} }) };
  const best = cheapestSetting(dial, { min: 1, max: 12, hours: 1 }, (target) => {
    runs++;
    const setting = [target.value, target.replicas.min];
    return holds(...setting) ? { target, score: { replicaHours: cost(...setting) } } : null;
  });
  const grid = Array.from({ length: 12_000 }, (_, i) => [((i % 1000) + 1) / 1000, Math.floor(i / 1000) + 1]);
  const optimum = Math.min(...grid.filter((setting) => holds(...setting)).map((setting) => cost(...setting)));
  return { ratio: best.score.replicaHours / optimum, runs };
}

const following = (value, minimum) => (Math.max(minimum, 1 / value) + Math.max(minimum, 5 / value)) / 2;

test.for([
  [
    "a higher minimum allows a higher target",
    following,
    (value, minimum) => value <= Math.min(0.8, 0.1 + 0.15 * minimum),
  ],
  ["only warm replicas help", following, (value, minimum) => minimum >= 5 && value <= 0.6],
  [
    "it flaps near the edge",
    (value, minimum) => following(value, minimum) + 40 * Math.max(0, value - 0.5),
    (value) => value <= 0.7,
  ],
])("tuning comes close to the optimum in few runs where %s", ([, cost, holds]) => {
  const { ratio, runs } = tuneOn(cost, holds);
  // Below the edge the search moves in steps of 8 %, so it can be half of one off.
  expect(ratio).toBeLessThan(1.04);
  expect(runs).toBeLessThan(60);
});

test("the least minimum is found wherever it lies, and not where there is none", () => {
  const found = (least) =>
    leastMinimum({ replicas: { min: 1 } }, 20, (target) => (target.replicas.min >= least ? { target } : null));
  for (let least = 2; least <= 20; least++) expect(found(least).target.replicas.min).toBe(least);
  expect(found(21)).toBeNull();
});
