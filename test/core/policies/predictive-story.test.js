// A decision tells one story: its reason, its prediction, the chart of the load and the what-if agree.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { emptyTable } from "../../../src/core/model/table.ts";
import { whatIf } from "../../../src/core/model/what-if.ts";
import { predictiveDetails } from "../../../src/core/policies/predictive/proposal.ts";
import { reasonOf } from "../../../src/core/reason.ts";
import { formatNumber } from "../../../src/util/format.ts";
import { controller, drive, MINUTE, queues } from "./predictive-support.js";

const [INTERVAL, WINDOW, ALLOWED] = [5, 20, 0.01];
const table = emptyTable();

function predicting(app) {
  const control = controller({ interval: INTERVAL, table, app });
  control.settings.replay = false;
  return control;
}

function ask({ known, settings }, question) {
  const work = whatIf(table, known.learned.model, settings.targets[0], question);
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

test("whatever the load does, the reason agrees with the chart, the prediction and the what-if", () => {
  const said = new Set();
  const spell = fc.tuple(fc.integer({ min: 1, max: 60 }), fc.constantFrom(10, 30, 120));
  fc.assert(
    fc.property(fc.array(spell, { minLength: 3, maxLength: 5 }), (spells) => {
      const control = predicting({ replicas: { min: 1, max: 14 } });
      const chart = [];
      for (const [rate, seconds] of [[10, 180], ...spells]) {
        for (const decision of drive(control, seconds, (replicas) => queues(rate, replicas), 3)) {
          const { traffic, predicted, replicas, previous } = decision;
          const reason = reasonOf(decision);
          chart.push(traffic.rate);
          const [, load, before, now] = /^the load (is|rose|fell) (?:from ([\d.]+) to )?([\d.]+)\/s, /.exec(reason);
          const shown = chart.slice(-1 - WINDOW / INTERVAL);
          expect(now, reason).toBe(formatNumber(traffic.rate));
          if (load !== "is") {
            expect(before, reason).toBe(formatNumber(shown[0]));
            const furthest = load === "rose" ? Math.max(...shown) : Math.min(...shown);
            expect(Math.abs(furthest - traffic.rate), reason).toBeLessThan(Math.abs(traffic.rate - shown[0]) / 5);
          }
          // One figure for the new count and one for the old, and no price.
          expect(reason.match(/% late/g)?.length ?? 0, reason).toBe(replicas === previous ? 0 : 2);
          expect(reason).not.toMatch(/would be late|replica-seconds/);
          const verdict = /enough|is too much/.exec(reason)?.[0];
          if (verdict === "enough") expect(predicted.lateShare, reason).toBeLessThanOrEqual(ALLOWED);
          if (verdict === "is too much") expect(predicted.unchanged.lateShare, reason).toBeGreaterThan(ALLOWED);
          if (replicas === 14) expect(reason).not.toContain("worth it");
          said.add(load).add(verdict);
        }
        const last = drive(control, INTERVAL, (replicas) => queues(rate, replicas)).at(-1);
        chart.push(last.traffic.rate);
        if (seconds < 120 || last.replicas !== last.previous) continue;
        // Both come from runs of the net, which cannot tell very small shares apart.
        const answer = ask(control, { rate: last.traffic.rate, replicas: last.replicas });
        const [low, high] = [answer.lateShare, last.predicted.lateShare].sort((a, b) => a - b);
        expect(high, reasonOf(last)).toBeLessThan(1.5 * low + ALLOWED / 5);
        said.add("what-if");
      }
    }),
    { numRuns: 10 },
  );
  expect([...said]).toEqual(expect.arrayContaining(["rose", "fell", "enough", "is too much", "what-if"]));
});

test("a load that has turned is not said to rise", () => {
  const control = predicting();
  const run = (rate, seconds) => drive(control, seconds, (replicas) => queues(rate, replicas), 6).map(reasonOf);
  run(30, 5 * MINUTE);
  expect(run(108, WINDOW).at(-1)).toMatch(/^the load rose from 30 to 108\/s/);
  expect(run(80, WINDOW).at(-1)).toMatch(/^the load fell from 108 to 80\/s/);
  expect(run(80, WINDOW).at(-1)).toMatch(/^the load is 80\/s/);
});

test("replicas that are kept for a restless load are said to be", () => {
  const control = predicting();
  const run = (rate, seconds) => drive(control, seconds, (replicas) => queues(rate, replicas), 6).map(reasonOf);
  for (let swing = 0; swing < 4; swing++) for (const rate of [10, 80]) run(rate, 40);
  expect(run(10, 40).at(-1)).toMatch(/^the load is 10\/s, .* enough, with some to spare as it may reach \d+/);
});

test("the forecast, the risk and the price are among the details, each with what it assumes", () => {
  const last = drive(predicting(), 5 * MINUTE, (replicas) => queues(30, replicas), 6).at(-1);
  expect(reasonOf(last)).toBe(`the load is 30/s, for which ${last.replicas} replicas are enough`);
  expect(predictiveDetails(last.proposal)).toEqual([
    expect.stringMatching(/^the forecast for \d+ s ahead was [\d. to]+\/s/),
    expect.stringMatching(
      `^over all the loads that might come.* on ${last.replicas} replicas and .* on ${last.replicas - 1}$`,
    ),
    expect.stringMatching(/^the error budget .* was worth [\d.]+ replica-seconds$/),
  ]);
});

test("a queue that more replicas drain is no obstacle, even before a replica is known", () => {
  const control = predicting({ replicas: { min: 1, max: 8 } });
  const run = (rate, seconds) =>
    drive(control, seconds, (replicas) => ({ ...queues(rate, replicas, 0.15), serviceTime: null }));
  const decisions = [...run(4, 40), ...run(14, 90)];
  expect(decisions.some(({ traffic }) => traffic.lateShare > ALLOWED)).toBe(true);
  expect(decisions.flatMap(({ proposal }) => proposal.obstacle ?? [])).toEqual([]);
});

describe("an obstacle clears within a minute of its cause", () => {
  const sound = (replicas) => ({ ...queues(10, replicas), failedShare: 0, refusedShare: 0 });
  const FAULTS = {
    "replicas-do-not-help": (replicas) => ({ ...sound(replicas), lateShare: 0.4, failedShare: 0.4 }),
    "service-too-slow": (replicas) => ({ ...sound(replicas), ...queues(10, replicas, 0.5) }),
    "maximum-too-low": (replicas) => ({ ...sound(replicas), ...queues(400, replicas) }),
  };

  test.for(Object.keys(FAULTS))("%s", (obstacle) => {
    const control = predicting();
    expect(drive(control, 10 * MINUTE, FAULTS[obstacle], 8).at(-1).proposal.obstacle).toBe(obstacle);
    const after = drive(control, MINUTE, sound).at(-1);
    expect(after.proposal.obstacle).toBeNull();
    if (obstacle === "replicas-do-not-help") expect(after.predicted.lateShare).toBeLessThan(0.05);
  });
});
