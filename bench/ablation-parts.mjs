// The parts of the predictive policy and of its model, and how to build the product without one.
import { readFileSync } from "node:fs";

/** Each part is switched off by making one function return at once, so the product needs no switches. */
const PARTS = {
  "blending the averages": ["predictive/forecaster.ts", "blendOf", "rates[1]"],
  "the trend rules": ["predictive/regression.ts", "estimate", "0"],
  "the unannounced jump": ["predictive/forecaster.ts", "spikeOf", "{ rate: 0, chance: 0 }"],
  regimes: ["predictive/regimes.ts", "membershipOf", "{ regimes: [0], degrees: [1] }"],
  seasonality: ["predictive/load-history.ts", "stretchesAt", "[]"],
  "warm start": ["predictive/warm-start.ts", "minutesOf", "[]"],
  "price feedback": ["predictive/price.ts", "pressureOn", "0"],
  "the base price's drift": ["predictive/price.ts", "steerPrice", ""],
  "a reserve that grows": ["predictive/price.ts", "reserveOf", "MIN_RESERVE * dailyBudget(budget, allowed)"],
  "the cost of a move": ["predictive/choice.ts", "moveCost", "0"],
  "dearer moves on restless load": ["predictive/choice.ts", "paceOf", "{ dwell: USUAL_DWELL, perMove: MOVE_COST }"],
  "confirming a fall": ["predictive/policy.ts", "confirmed", "observed"],
  "the limit on what a debt buys": ["predictive/policy.ts", "toleratedAt", "0"],
  "the floor for a slow warm-up": ["predictive/floors.ts", "warmUpFloor", "{ code: 'slow-warm-up' }"],
  "the backlog's risk": ["predictive/choice.ts", "backlogRisk", "0"],
  "excusing what no count saves": ["predictive/spending.ts", "excusing", "{ requests, late, elapsed }"],
  "the floor for batches": ["predictive/floors.ts", "batchFloor", "{ code: 'unexplained-lateness' }"],
  "the floor for a queue's backlog": ["predictive/floors.ts", "backlogFloor", "{ code: 'backlog' }"],
  "the warm-up": ["model/transients.ts", "isWarmingUp", "false"],
  "leaving backlogs out": ["model/transients.ts", "isDraining", "false"],
  "the correction": ["model/correction.ts", "fitCorrection", "NO_CORRECTION"],
  "fading what is contradicted": ["model/estimator.ts", "heedSpell", ""],
  "learning from a failed trial": ["model/estimator.ts", "isUntried", "false"],
  "the change test": ["model/change.ts", "hasChanged", "false"],
  "holding back suspect points": ["model/change.ts", "cleared", "[point]"],
  "undoing a change that passed": ["model/change.ts", "undoPassedChange", ""],
  "forgetting an episode that passed": ["model/episode.ts", "hasPassedUnaided", "false"],
};

/** The esbuild plugins that leave `part` out. */
export function without(part) {
  if (!part) return [];
  const [file, name, result] = PARTS[part];
  const setup = (build) =>
    build.onLoad({ filter: new RegExp(`${file}$`) }, ({ path }) => {
      const source = readFileSync(path, "utf8");
      const opening = source.indexOf(`function ${name}(`);
      if (opening < 0) throw new Error(`${path} has no function ${name}`);
      const body = source.indexOf(" {\n", source.indexOf("): ", opening)) + 3;
      return { contents: `${source.slice(0, body)}return ${result};\n${source.slice(body)}`, loader: "ts" };
    });
  return [{ name: part, setup }];
}
