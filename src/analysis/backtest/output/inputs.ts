// What was replayed and what was assumed, in words.

import { ALL_POLICIES } from "../../../core/policies/index.ts";
import { MIN_EPOCH } from "../../../traces/times.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { formatTime } from "../load.ts";
import type { ClusterReport, InputsReport, Report } from "../report.ts";
import { type Assumed, SERVICE_TIMES, USUAL } from "../target-scenario.ts";

export function listOf(names: readonly string[], last = "and"): string {
  return [names.slice(0, -1).join(", "), ...names.slice(-1)].filter(Boolean).join(` ${last} `);
}

export const scaleText = (scale: number): string => `${formatNumber(scale)} times`;

/** No trace holds these two, and every figure rests on them. */
const KEY_ASSUMPTIONS = {
  "--service-time": {
    noun: "service time",
    rule: `enough for the peak to need scaling, but within ${formatDuration(SERVICE_TIMES.min)} to ${formatDuration(SERVICE_TIMES.max)} and well under the objective`,
  },
  "--objective": { noun: "objective", rule: `${USUAL.serviceTimesInObjective} service times` },
} as const;

const keyAssumptionsIn = (assumed: Assumed) => Object.entries(KEY_ASSUMPTIONS).filter(([flag]) => flag in assumed);

/** To be said before the run, while there is time to stop it. `name` tells the targets of a cluster apart. */
export function assumptionWarnings(assumed: Assumed, name?: string): string[] {
  const warnings = keyAssumptionsIn(assumed).map(
    ([flag, { rule }]) => `No ${flag} given${name ? ` for ${name}` : ""}; assuming ${assumed[flag]} (${rule}).`,
  );
  return warnings.length > 0 ? [`${warnings.join(" ")} The result will not describe your service.`] : [];
}

/** To stand beside the verdict. */
export function assumptionCaveat(all: Assumed): string[] {
  const assumed = keyAssumptionsIn(all);
  if (assumed.length === 0) return [];
  const [nouns, flags] = [assumed.map(([, { noun }]) => noun), assumed.map(([flag]) => flag)];
  return [`This rests on an assumed ${nouns.join(" and ")}; give yours with ${flags.join(" and ")}.`];
}

/** To stand beside the verdict too. `name` tells the targets of a cluster apart. */
export function learnedCaveat({ learned }: InputsReport, name = "the function"): string[] {
  if (!learned) return [];
  const { low, high } = learned.capacityRange;
  const capacity =
    high === null
      ? `at least ${formatNumber(low)} requests a second. No limit has shown yet, so fewer replicas may do`
      : `${formatNumber(low)} to ${formatNumber(high)} requests a second, four times in five`;
  const evidence = learned.requests > 0 ? ` from ${countOf(learned.requests, "request")}` : "";
  return [`This rests on what the daemon has learned of ${name}${evidence}: a replica can serve ${capacity}.`];
}

/** What a function does besides serving and queueing. */
function traitsOf({ wait, refuses, failureShare, isQueue }: InputsReport["plant"]): string {
  const traits = [
    wait ? `a further wait of ${formatDuration(wait)}` : [],
    isQueue ? "behind a durable queue" : [],
    refuses ? "refuses when full" : [],
    failureShare ? `${formatShare(failureShare)} fail` : [],
  ];
  return traits
    .flat()
    .map((trait) => `, ${trait}`)
    .join("");
}

function gapRows({ missing, filled, skipped, duration }: InputsReport["load"]): [string, string][] {
  const left = skipped.reduce((sum, { seconds }) => sum + seconds, 0);
  const gaps = [
    missing > 0
      ? `${formatDuration(missing)} (${formatShare(missing / duration)}) with no figures, replayed at the last rate before each`
      : [],
    filled > 0
      ? `${formatDuration(filled)} (${formatShare(filled / duration)}) with no figures, replayed at its mean rate`
      : [],
    left > 0 ? `${formatDuration(left)} in ${countOf(skipped.length, "long gap")} left out` : [],
  ].flat();
  return gaps.length > 0 ? [["Gaps", gaps.join("; ")]] : [];
}

function flagRow(label: string, values: Readonly<Record<string, string>>, remark = ""): [string, string][] {
  const flags = Object.entries(values).map(([flag, value]) => `${flag} ${value}`);
  return flags.length > 0 ? [[label, flags.join(" ") + remark]] : [];
}

const LEARNED_FROM = { daemon: " (from the running daemon)", state: " (from the state directory)" } as const;

/** What was replayed, as labels and values. */
export function inputRows(
  { load, objective, replicas, plant, metrics, assumed, learned }: InputsReport,
  remark: string | null = "the peers decide as often as their originals, on exact figures",
): [string, string][] {
  const from = load.start >= MIN_EPOCH ? ` from ${formatTime(load.start)}` : "";
  const history = load.history > 0 ? `after ${formatDuration(load.history)} of history` : "with no history";
  const figures = [
    `a decision every ${formatDuration(metrics.interval)}`,
    metrics.averaging > metrics.interval ? `means over ${formatDuration(metrics.averaging)}` : [],
    metrics.lag > 0 ? `${formatDuration(metrics.lag)} late` : [],
    metrics.hasServiceTime ? [] : "no service time",
  ];
  const scaled = load.scale === 1 ? "" : `, scaled to ${scaleText(load.scale)} what was recorded`;
  return [
    ["Load", `${load.source}: ${formatDuration(load.duration)}${from}, ${history}`],
    ...gapRows(load),
    ["Rate", `mean ${formatNumber(load.meanRate)}/s, peak ${formatNumber(load.peakRate)}/s${scaled}`],
    [
      "Objective",
      `${Number((100 * objective.attainment).toPrecision(10))} % within ${formatDuration(objective.latency)}, on ${replicas.min} to ${countOf(replicas.max, "replica")}`,
    ],
    [
      "Replica",
      `${plant.concurrency} at a time, ${formatDuration(plant.serviceTime)} each (standard deviation ${formatDuration(plant.spread * plant.serviceTime)})${traitsOf(plant)}, ready after ${formatDuration(plant.startup)}; ${plant.routing}, timeout ${formatDuration(plant.timeout)}`,
    ],
    ["Controller", `${figures.flat().join(", ")}${remark === null ? "" : `; ${remark}`}`],
    ...(learned ? flagRow("Learned", learned.figures, LEARNED_FROM[learned.source]) : []),
    ...flagRow("Assumed", assumed),
  ];
}

/** The same for a screen, which leaves the finer points to the page. */
export function briefInputRows(inputs: InputsReport): [string, string][] {
  const { plant, metrics, assumed, learned } = inputs;
  const isExact = metrics.averaging <= metrics.interval && metrics.lag === 0 && metrics.hasServiceTime;
  // Beside learned figures, any other would pass for one.
  const shown = Object.entries(assumed).filter(([flag]) => learned || flag in KEY_ASSUMPTIONS || flag === "--replicas");
  const replica = `${formatDuration(plant.serviceTime)} a request, ${plant.concurrency} at a time${traitsOf(plant)}, ${formatDuration(plant.startup)} to start; ${plant.routing}`;
  return inputRows({ ...inputs, assumed: Object.fromEntries(shown) }, null)
    .filter(([label]) => label !== "Controller" || !isExact)
    .map(([label, value]) => [label, label === "Replica" ? replica : value]);
}

/** Who the policies are. */
export function policyLegend({ policies }: Report): string {
  const run = ALL_POLICIES.filter(({ name }) => policies.some(({ policy }) => policy.split(":")[0] === name));
  return `${run.map(({ name, summary }) => (summary ? `${name}: ${summary}` : name)).join("; ")}.`;
}

/** What was replayed, as labels and values: the cluster, then each target. */
export function clusterInputRows(
  { cluster, targets }: ClusterReport,
  describe = (target: InputsReport) => inputRows(target, null),
): [string, string][][] {
  const failures = cluster.failures.map(({ node, from, to }): [string, string] => [
    "Failure",
    `node ${node} after ${formatDuration(from)}, for ${formatDuration(to - from)}`,
  ]);
  return [
    [["Cluster", `${countOf(cluster.replicas, "replica")} on ${countOf(cluster.nodes, "node")}`], ...failures],
    ...targets.map((target): [string, string][] => [
      ["Target", `${target.name}, under ${target.policy}, priority ${formatNumber(target.priority)}`],
      ...describe(target),
    ]),
  ];
}
