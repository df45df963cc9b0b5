// A report's conclusions, for the terminal and the page alike.
import { countOf, formatDuration, formatShare } from "../../../util/format.ts";
import type { Report, Size } from "../report.ts";
import { madeUpCaveat } from "./made-up.ts";
import { isMinimumEnough, winnerOf } from "./winner.ts";

function obstacleOf({ obstacle, plant, objective, replicas, plan }: Report): string[] {
  switch (obstacle?.cause) {
    case undefined:
      return [];
    case "service-time":
      return [
        `Nothing can hold the objective: the service time alone makes ${formatShare(obstacle.lateShare)} of the requests take over ${formatDuration(objective.latency)}. Make the function quicker, or relax the objective.`,
      ];
    case "maximum": {
      const needed = plan && plan.peak.replicas > replicas.max ? ` The peak needs ${plan.peak.replicas}.` : "";
      return [
        `Nothing can hold the objective: the maximum of ${countOf(replicas.max, "replica")} misses it even when it runs all the time.${needed} Raise the maximum.`,
      ];
    }
    case "bursts":
      return [
        `Scaling alone cannot be counted on to hold the objective: ${formatShare(obstacle.share)} of the requests come in bursts that are quicker than the start-up of ${formatDuration(plant.startup)}. Only replicas that are already running help, so raise the minimum.`,
      ];
  }
}

function planOf(report: Report): string[] {
  const { plan, replicas } = report;
  if (!plan || isMinimumEnough(report)) return [];
  const size = ({ replicas, nodes }: Size): string => `${countOf(replicas, "replica")} (${countOf(nodes, "node")})`;
  const isShort = plan.fixed !== null && plan.fixed.replicas < plan.peak.replicas;
  const above = plan.peak.replicas > replicas.max ? `, which is above the maximum of ${replicas.max},` : "";
  const fewer = isShort ? " Fewer can hold the objective, since some requests may be late." : "";
  return [
    `At ${plan.replicasPerNode} to a node, the load needs ${size(plan.peak)} at its peak${above} and ${plan.typical.replicas} or fewer half of the time.${fewer}`,
  ];
}

/** A peer on its usual target is not at its best, and a reader must not take it to be. */
function fairnessOf(report: Report): string[] {
  const { policies, plan, tune } = report;
  const hasPeer = policies.some(({ settings }) => Object.keys(settings).some((key) => key !== "replicas.min"));
  if (!hasPeer || !plan?.fixed || isMinimumEnough(report)) return [];
  return [
    tune
      ? "The peers were tuned in hindsight and only just hold, so leave a margin."
      : "The peers (hpa, kpa, openfaas-alert) ran untuned, and may do much better. For a fair comparison add --tune, which takes longer.",
  ];
}

/** With a budget of fewer late requests than this, one or two of them decide the result. */
const LEAST_BUDGET = 10;

function doubtOf({ load, objective }: Report): string[] {
  const requests = load.meanRate * load.duration;
  if ((1 - objective.attainment) * requests >= LEAST_BUDGET) return [];
  return [
    `About ${Math.round(requests)} requests are too few to judge this objective, so another --seed may give another result. Score a longer part.`,
  ];
}

/** A paragraph each, the answer first. */
export function verdicts(report: Report): string[] {
  return [
    ...winnerOf(report),
    ...obstacleOf(report),
    ...madeUpCaveat([report.assumed]),
    ...doubtOf(report),
    ...fairnessOf(report),
    ...planOf(report),
  ];
}
