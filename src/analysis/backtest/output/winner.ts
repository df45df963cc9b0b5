// Which policy was the cheapest to hold the objective.
import { countOf, formatNumber } from "../../../util/format.ts";
import type { Report } from "../report.ts";

/** Costs within 1 % are no ground for choosing a policy. */
const TIE = 1.01;

/** A way to hold the objective. */
interface Entry {
  readonly policy: string;
  readonly minimum: number;
  readonly hours: number;
}

/** Cheapest first. A policy that misses enters with the minimum that mends it, and the fixed count always enters. */
function entriesOf({ policies, plan, load, replicas }: Report): Entry[] {
  const entries = policies.flatMap(({ policy, holds, settings, replicaHours, leastMinimum: least }) => {
    if (holds) return { policy, minimum: settings["replicas.min"] ?? replicas.min, hours: replicaHours };
    return least ? { policy, minimum: least.replicas, hours: least.replicaHours } : [];
  });
  const count = plan?.fixed?.replicas;
  if (count && !entries.some(({ policy }) => policy === "fixed"))
    entries.push({ policy: "fixed", minimum: count, hours: (count * load.duration) / 3600 });
  return entries.sort((a, b) => a.hours - b.hours);
}

function listOf(names: readonly string[]): string {
  return [names.slice(0, -1).join(", "), ...names.slice(-1)].filter(Boolean).join(" and ");
}

/** No policy can cost less than the minimum, so there is then nothing to compare or to tune. */
export function isMinimumEnough({ plan, replicas }: Report): boolean {
  return plan?.fixed?.replicas === replicas.min;
}

export function winnerOf(report: Report): string[] {
  const entries = entriesOf(report);
  const [best] = entries;
  if (!best) return [];
  const tied = entries.filter(({ hours }) => hours <= TIE * best.hours);
  const nameOf = ({ policy, minimum }: Entry): string =>
    minimum === report.replicas.min ? policy : `${policy} with replicas.min ${minimum}`;
  const cost = ({ hours }: Entry): string => `${formatNumber(hours)} replica-hours`;

  const fixed = tied.find(({ policy }) => policy === "fixed");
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
