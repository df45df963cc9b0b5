// A report's conclusions, for the terminal and the page alike.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { SeedCheck } from "../backtest.ts";
import { TIE } from "../claims.ts";
import { BASELINE } from "../policies.ts";
import type { Report, Size } from "../report.ts";
import { assumptionCaveat, learnedCaveat, listOf, scaleText } from "./inputs.ts";
import { doubtText } from "./seeds.ts";

/** A way to hold the objective. */
interface Entry {
  readonly policy: string;
  readonly minimum: number;
  readonly hours: number;
}

/** Cheapest first. A policy that misses enters with the minimum with which it holds, and the fixed count always enters. */
function entriesOf({ policies, plan, load, replicas }: Report): Entry[] {
  const entries = policies.flatMap(({ policy, holds, settings, replicaHours, leastMinimum: least }) => {
    if (holds) return { policy, minimum: settings["replicas.min"] ?? replicas.min, hours: replicaHours };
    return least ? { policy, minimum: least.replicas, hours: least.replicaHours } : [];
  });
  const count = plan?.fixed?.replicas;
  if (count && !entries.some(({ policy }) => policy === BASELINE))
    entries.push({ policy: BASELINE, minimum: count, hours: (count * load.duration) / 3600 });
  return entries.sort((a, b) => a.hours - b.hours);
}

/** No policy can cost less than the minimum, so there is then nothing to compare or to tune. */
function isMinimumEnough({ plan, replicas }: Report): boolean {
  return plan?.fixed?.replicas === replicas.min;
}

function winnerOf(report: Report): string[] {
  const entries = entriesOf(report);
  const [best] = entries;
  if (!best) return [];
  const tied = entries.filter(({ hours }) => hours <= TIE * best.hours);
  const nameOf = ({ policy, minimum }: Entry): string =>
    minimum === report.replicas.min ? policy : `${policy} with replicas.min ${minimum}`;
  const cost = ({ hours }: Entry): string => `${formatNumber(hours)} replica-hours`;

  const fixed = tied.find(({ policy }) => policy === BASELINE);
  if (fixed) {
    const count = countOf(fixed.minimum, "replica");
    const lead = isMinimumEnough(report)
      ? `No autoscaler is needed: the minimum of ${count}`
      : `Scaling saved nothing here: a fixed count of ${count}`;
    const others = tied.filter((entry) => entry !== fixed).map(nameOf);
    const tie = others.length > 0 ? ` It ties with ${listOf(others)}.` : "";
    return [`${lead} holds the objective, on ${cost(fixed)}.${tie}`];
  }
  const next = entries[tied.length];
  const then = next ? ` Next is ${nameOf(next)}, on ${formatNumber(next.hours)}.` : "";
  if (tied.length > 1) return [`A tie: ${listOf(tied.map(nameOf))} hold the objective on about ${cost(best)}.${then}`];
  if (!next) return [`${nameOf(best)} holds the objective, on ${cost(best)}.`];
  return [`${nameOf(best)} holds the objective on the fewest replica-hours, ${formatNumber(best.hours)}.${then}`];
}

function obstacleOf({ obstacle, plant, objective, replicas, plan }: Report): string[] {
  switch (obstacle?.cause) {
    case undefined:
      return [];
    case "service-time":
      if (2 * (plant.failureShare ?? 0) > obstacle.lateShare)
        return [
          `Nothing can hold the objective: ${formatShare(obstacle.lateShare)} of the requests fail or are slow on any number of replicas. Mend the failures, or relax the objective.`,
        ];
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
  const tunable = policies.filter(({ settings }) => Object.keys(settings).some((key) => key !== "replicas.min"));
  if (tunable.length === 0 || !plan?.fixed || isMinimumEnough(report)) return [];
  const peers = new Set(tunable.map(({ policy }) => policy.split(":")[0]));
  return [
    tune
      ? "The peers were tuned in hindsight and only just hold, so leave a margin."
      : `The peers (${[...peers].join(", ")}) ran untuned, and may do much better. For a fair comparison add --tune, which takes longer.`,
  ];
}

/** With a budget of fewer late requests than this, one or two of them decide the result. */
const MIN_BUDGET = 10;

function doubtOf({ load, objective }: Report): string[] {
  const requests = load.meanRate * load.duration;
  if ((1 - objective.attainment) * requests >= MIN_BUDGET) return [];
  return [
    `About ${Math.round(requests)} requests are too few to judge this objective, so another --seed may give another result. Score a longer part.`,
  ];
}

/** The table has the rest. */
const MAX_DOUBTS = 2;

function seedDoubtOf({ seeds: { depends, overtaken, checks }, replicas }: Report): string[] {
  if (!depends) return [];
  const nameOf = ({ policy, minimum }: SeedCheck): string => {
    if (policy === BASELINE) return `a fixed count of ${minimum}`;
    return minimum === replicas.min ? policy : `${policy} with replicas.min ${minimum}`;
  };
  const open = checks.filter(({ result }) => result !== "stable");
  const doubts = [
    ...open.map((check) => `${nameOf(check)} ${doubtText(check)}`),
    ...(overtaken ? [`${overtaken.policy} is the cheaper with --seed ${overtaken.seed}`] : []),
  ];
  const isShown = overtaken || open.some(({ result }) => result === "differs");
  return [
    `This ${isShown ? "depends" : "may depend"} on the seed: ${doubts.slice(0, MAX_DOUBTS).join("; ")}. Leave a margin, or score more load.`,
  ];
}

/** A paragraph each, the answer first. */
export function verdicts(report: Report): string[] {
  const { seeds, seed, load } = report;
  const answers = [...winnerOf(report), ...obstacleOf(report)];
  return [
    ...answers.map((text, index) => (seeds.depends && index === 0 ? `With --seed ${seed}: ${text}` : text)),
    ...seedDoubtOf(report),
    ...(load.scale === 1 ? [] : [`This is for a scaled load, ${scaleText(load.scale)} what was recorded.`]),
    ...assumptionCaveat(report.assumed),
    ...learnedCaveat(report),
    ...doubtOf(report),
    ...fairnessOf(report),
    ...planOf(report),
  ];
}
