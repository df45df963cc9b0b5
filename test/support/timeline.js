import { configSchema } from "../../src/config/config.ts";
import { adoptCalibration } from "../../src/core/knowledge.ts";
import { step } from "../../src/core/step.ts";
import { emptyKnowledge } from "./knowledge.js";

/** Low, average and high lie at 30, 50 and 70 a second. */
export const CALIBRATION = { samples: 1000, step: 20, median: 50, stddev: 10, max: 100 };

/**
 * Drives the step every 2 s for a target `app` of 1 to 21 replicas with an objective of 2 s, on a platform that
 * grants each decision at once. `run(seconds, seen)` returns app's decisions; `seen` may depend on the replicas.
 */
export function timeline({ app = {}, others = [], calibration = CALIBRATION, replicas = 11 } = {}) {
  const target = { name: "app", policy: "fuzzy", slo: { latency: 2 }, replicas: { min: 1, max: 21 }, ...app };
  const settings = configSchema("/").parse({ interval: 2, targets: [...others, target] });
  const knowledge = emptyKnowledge();
  if (calibration) adoptCalibration(knowledge, "app", calibration);
  const line = {
    time: 1_700_000_000,
    knowledge,
    replicas,
    get shift() {
      return knowledge.targets.get("app").learned.policies.fuzzy.shift;
    },
    run(seconds, seen) {
      return Array.from({ length: seconds / 2 }, () => {
        const values = typeof seen === "function" ? seen(line.replicas) : seen;
        const targets = new Map(others.map(({ name }) => [name, {}]));
        if (values) targets.set("app", { replicas: line.replicas, ready: line.replicas, ...values });
        line.time += 2;
        line.all = step(settings, knowledge, { time: line.time, targets }).decision.targets;
        line.replicas = line.all.get("app").replicas;
        return line.all.get("app");
      });
    },
    counts: (seconds, seen) => line.run(seconds, seen).map((decision) => decision.replicas),
  };
  return line;
}
