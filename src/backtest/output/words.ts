// A report in sentences, for the terminal and the page alike.
import { countOf, formatDuration, formatNumber, formatShare } from "../../support/format.ts";
import { LEAST_EPOCH } from "../../traces/time-text.ts";
import type { PolicyReport, Premises, Report, Size } from "../report.ts";
import { formatTime } from "../source.ts";

/** What was replayed, as labels and values. */
export function setting(
  { load, objective, replicas, plant, metrics, assumed }: Premises,
  remark = "peers keep their own pace and exact figures",
): [string, string][] {
  const from = load.start >= LEAST_EPOCH ? ` from ${formatTime(load.start)}` : "";
  const history = load.history > 0 ? `after ${formatDuration(load.history)} of history` : "with no history";
  const figures = [
    `a decision every ${formatDuration(metrics.interval)}`,
    metrics.averaging > metrics.interval ? `means over ${formatDuration(metrics.averaging)}` : [],
    metrics.lag > 0 ? `${formatDuration(metrics.lag)} late` : [],
    metrics.hasServiceTime ? [] : "no service time",
  ];
  const guesses = Object.entries(assumed).map(([flag, value]) => `${flag} ${value}`);
  const filled = `${formatDuration(load.missing)} (${formatShare(load.missing / load.duration)}) with no figures, replayed at the last rate before each`;
  const gaps: [string, string][] = load.missing > 0 ? [["Gaps", filled]] : [];
  const rows: [string, string][] = [
    ["Load", `${load.source}: ${formatDuration(load.duration)}${from}, ${history}`],
    ...gaps,
    ["Rate", `mean ${formatNumber(load.meanRate)}/s, peak ${formatNumber(load.peakRate)}/s`],
    [
      "Objective",
      `${Number((100 * objective.attainment).toPrecision(10))} % within ${formatDuration(objective.latency)}, on ${replicas.min} to ${countOf(replicas.max, "replica")}`,
    ],
    [
      "Replica",
      `${plant.concurrency} at a time, ${formatDuration(plant.serviceTime)} each (spread ${formatNumber(plant.spread)}), ready after ${formatDuration(plant.startup)}; ${plant.routing}, timeout ${formatDuration(plant.timeout)}`,
    ],
    ["Controller", `${figures.flat().join(", ")}; ${remark}`],
  ];
  return guesses.length > 0 ? [...rows, ["Assumed", guesses.join(" ")]] : rows;
}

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

function missOf({ policy, lateShare, leastMinimum: least }: PolicyReport): string {
  const missed = `${policy} misses the objective, with ${formatShare(lateShare)} late`;
  if (!least) return `${missed}, and no minimum was found that helps.`;
  return `${missed}. It holds with replicas.min ${least.replicas}, on ${formatNumber(least.replicaHours)} replica-hours.`;
}

function planOf({ plan }: Report): string[] {
  if (!plan) return [];
  const size = ({ replicas, nodes }: Size): string => `${countOf(replicas, "replica")} (${countOf(nodes, "node")})`;
  const fixed = plan.fixed ? ` Without scaling, it takes ${size(plan.fixed)} to hold the objective.` : "";
  return [
    `At ${plan.replicasPerNode} to a node, the load needs ${size(plan.peak)} at its peak and ${size(plan.typical)} or fewer half of the time.${fixed}`,
  ];
}

function winnerOf({ policies }: Report): string[] {
  const [best, next] = policies.filter(({ holds }) => holds).sort((a, b) => a.replicaHours - b.replicaHours);
  if (!best) return [];
  const hours = formatNumber(best.replicaHours);
  if (!next) return [`${best.policy} holds the objective, on ${hours} replica-hours.`];
  return [`${best.policy} holds the objective on the fewest replica-hours, ${hours}.`];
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

/** The conclusions, a paragraph each. */
export function verdicts(report: Report): string[] {
  const { policies, obstacle } = report;
  const isHopeless = obstacle !== null && obstacle.cause !== "bursts";
  return [
    ...winnerOf(report),
    ...obstacleOf(report),
    ...(isHopeless ? [] : policies.filter(({ holds }) => !holds).map(missOf)),
    ...planOf(report),
    ...doubtOf(report),
  ];
}
