import { expect, test } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { budgetLeft } from "../../src/core/budget.ts";
import { createKnowledge, knowledgeOf } from "../../src/core/knowledge.ts";
import { POLICY_NAMES } from "../../src/core/settings.ts";
import { step } from "../../src/core/step.ts";
import { storedTarget, toStored } from "../../src/core/stored.ts";
import { emptyKnowledge } from "../support/knowledge.js";

/** The budget that is left after ten seconds of `app`. */
function after(policy, knowledge, app) {
  const settings = configSchema(".").parse({
    targets: [{ name: "app", policy, slo: { latency: 1 }, replicas: { max: 20 } }],
  });
  step(settings, knowledge, { time: 0, elapsed: 10, targets: new Map(app ? [["app", app]] : []) });
  return budgetLeft(knowledgeOf(knowledge, "app").learned.budget);
}

const served = (lateShare) => ({ rate: 100, lateShare, serviceTime: 0.01, meanLatency: 0.02, replicas: 4 });

test.each(POLICY_NAMES)(
  "under %s the budget is the late requests allowed less those that were, and outlasts a restart",
  (policy) => {
    const knowledge = emptyKnowledge();
    expect(after(policy, knowledge, { rate: 100 })).toBeNull();
    expect(after(policy, knowledge, served(0))).toBeCloseTo(10);
    expect(after(policy, knowledge, undefined)).toBeCloseTo(10);

    const saved = JSON.stringify(toStored(knowledgeOf(knowledge, "app").learned));
    const restarted = createKnowledge([["app", storedTarget.parse(JSON.parse(saved))]]);
    expect(after(policy, restarted, served(0.05))).toBeCloseTo(-30);
  },
);

test("a change of policy keeps the budget", () => {
  const knowledge = emptyKnowledge();
  after("hpa", knowledge, served(0.05));
  expect(after("predictive", knowledge, served(0))).toBeCloseTo(-30);
});
