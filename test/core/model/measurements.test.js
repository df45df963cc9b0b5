import fc from "fast-check";
import { expect, test } from "vitest";
import { mean } from "../../../bench/support.mjs";
import { curvesOf } from "../../../src/core/model/estimator.ts";
import { estimateLateShare } from "../../../src/core/outcomes.ts";
import { cluster, MINUTE } from "../policies/predictive-support.js";

const ALLOWED = 0.01;

const cases = fc.record({
  plant: fc.record({
    concurrency: fc.constantFrom(1, 1, 4, 8, 50),
    serviceTime: fc.constantFrom(0.1, 0.2, 0.4),
    spread: fc.constantFrom(0.1, 0.5, 1),
    refuses: fc.boolean(),
  }),
  metering: fc.constantFrom(undefined, { averaging: 20, lag: 5, hasServiceTime: false }),
  /** The replicas that the load keeps busy, and the counts that it is held at in turn. */
  busy: fc.constantFrom(0.6, 1.7, 2.8),
  counts: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 2, maxLength: 2 }),
});

test("after a count has held or failed at a steady load for five minutes, the next decisions do not predict the opposite", () => {
  const verdicts = new Set();
  function check({ plant, metering, busy, counts }) {
    let [pinned] = counts;
    const load = Math.min(100, (busy * plant.concurrency) / plant.serviceTime);
    const tell = (seen) => ({ ...seen, pinned });
    const slo = { latency: 10 * plant.serviceTime };
    const app = cluster({ plant, load, metering, tell, initial: pinned, interval: 5, app: { slo } });
    app.settings.replay = false;
    for (pinned of counts) {
      app.run(MINUTE);
      const { lateShare } = app.run(5 * MINUTE);
      const { decisions, lateShare: next } = app.run(MINUTE / 2);
      // A decision's prediction counts the present backlog, and the model's own does not.
      const { learned, recent } = app.known;
      const curves = curvesOf(learned.model, recent.tracking, app.settings.targets[0], app.knowledge.modelCache.table);
      const steady = curves.settledShare(load / curves.capacity / pinned, pinned);
      const predicted = [steady, mean(decisions.map((decision) => decision.predicted.lateShare))];
      // Close to the objective chance decides, and lateness that has ended was the backlog of the count before.
      if (Math.max(lateShare, next) < ALLOWED / 3) {
        verdicts.add("held");
        expect(Math.max(...predicted)).toBeLessThan(ALLOWED);
      } else if (Math.min(lateShare, next) > 3 * ALLOWED) {
        verdicts.add("failed");
        expect(Math.min(...predicted)).toBeGreaterThan(ALLOWED);
      }
    }
  }
  fc.assert(fc.property(cases, check), { numRuns: 15, endOnFailure: true });
  expect(verdicts).toEqual(new Set(["held", "failed"]));
});

test("waiting on top of an even service is a longer tail than a slower service with the same mean", () => {
  const histogram = [
    [1, 0.025],
    [2.5, 1],
  ];
  const observed = { rate: 2, span: 20, meanLatency: 1.35, histogram };
  expect(estimateLateShare(observed, 2, 5, 1.35)).toBeLessThan(0.01);
  expect(estimateLateShare(observed, 2, 5, 1.2)).toBeGreaterThan(0.02);
});
