// What was replayed, in words.

import { POLICY_NAMES, type PolicyName } from "../../../core/settings.ts";
import { MIN_EPOCH } from "../../../traces/time-text.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { Premises, Report } from "../report.ts";
import { formatTime } from "../source.ts";
import { TELLING } from "./made-up.ts";

/** What was replayed, as labels and values. */
export function setting(
  { load, objective, replicas, plant, metrics, assumed }: Premises,
  remark: string | null = "hpa, kpa and openfaas-alert decide as often as their originals, on exact figures",
): [string, string][] {
  const from = load.start >= MIN_EPOCH ? ` from ${formatTime(load.start)}` : "";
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
      `${plant.concurrency} at a time, ${formatDuration(plant.serviceTime)} each (standard deviation ${formatDuration(plant.spread * plant.serviceTime)}), ready after ${formatDuration(plant.startup)}; ${plant.routing}, timeout ${formatDuration(plant.timeout)}`,
    ],
    ["Controller", `${figures.flat().join(", ")}${remark === null ? "" : `; ${remark}`}`],
  ];
  return guesses.length > 0 ? [...rows, ["Assumed", guesses.join(" ")]] : rows;
}

/** The same for a screen, which leaves the finer points to the page. */
export function briefSetting(premises: Premises): [string, string][] {
  const { plant, metrics, assumed } = premises;
  const isExact = metrics.averaging <= metrics.interval && metrics.lag === 0 && metrics.hasServiceTime;
  const telling = Object.entries(assumed).filter(([flag]) => flag in TELLING || flag === "--replicas");
  const replica = `${formatDuration(plant.serviceTime)} a request, ${plant.concurrency} at a time, ${formatDuration(plant.startup)} to start; ${plant.routing}`;
  return setting({ ...premises, assumed: Object.fromEntries(telling) }, null)
    .filter(([label]) => label !== "Controller" || !isExact)
    .map(([label, value]) => [label, label === "Replica" ? replica : value]);
}

const ABOUT: Readonly<Record<PolicyName, string>> = {
  predictive: "ours, by forecast",
  fuzzy: "ours, by rules",
  hpa: "Kubernetes' autoscaler",
  kpa: "Knative's autoscaler",
  "openfaas-alert": "OpenFaaS's own",
  fixed: "no scaling",
};

/** Who the policies are. */
export function whoIsWho({ policies }: Report): string {
  const run = POLICY_NAMES.filter((name) => policies.some(({ policy }) => policy.split(":")[0] === name));
  return `${run.map((name) => `${name}: ${ABOUT[name]}`).join("; ")}.`;
}
