// A report as a page that needs nothing else: no script, and charts as inline SVG.

import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { htmlPage, table, tag, wide } from "../../../util/html.ts";
import { type Chart, escaped, type Line, lineChart } from "../../../util/line-chart.ts";
import { type ArrangementReport, type ClusterReport, type PolicyReport, type Report, runsOf } from "../report.ts";
import { clusterVerdicts, loadText } from "./cluster-verdicts.ts";
import { clusterInputRows, inputRows, policyLegend, scaleText } from "./inputs.ts";
import {
  clusterDetailTables,
  clusterLegend,
  clusterTable,
  detailTables,
  elasticityTable,
  scoreTable,
} from "./tables.ts";
import { verdicts } from "./verdicts.ts";

/** With its value. A line must not break at its hyphens. */
const FLAG = /(?<!\S)--[a-z-]+ \S+/g;
const PLOT = { width: 800, height: 150 };
const TIME_UNITS = [
  ["days", 86400],
  ["hours", 3600],
  ["minutes", 60],
] as const;

const prose = (text: string): string => escaped(text).replace(/(?<!\S)--[a-z-]+/g, "<code>$&</code>");
const bullets = (texts: string[]): string => `<ul>${texts.map((text) => `<li>${prose(text)}</li>`).join("\n")}</ul>`;
const tableIfAny = (rows: readonly string[][]): string[] => (rows.length > 0 ? [table(rows)] : []);

function runningTotals(values: readonly number[]): number[] {
  let total = 0;
  return values.map((value) => {
    total += value;
    return total;
  });
}

/** Draws series with a point for each `step` seconds, on one time axis. */
function plotter(duration: number, step: number) {
  const [unit, seconds] = TIME_UNITS.find(([, length]) => duration > 3 * length) ?? ["seconds", 1];
  const line = (name: string, values: readonly (number | null)[]): Line => ({
    name,
    points: values.map((y, i) => ({ x: Math.min(duration, (i + 1) * step) / seconds, y })),
  });
  const chart = (title: string, y: Chart["y"], lines: Line[], height = PLOT.height): string =>
    wide(lineChart({ title, x: { label: unit, end: duration / seconds }, y, lines, plot: { ...PLOT, height } }));
  return { line, chart };
}

function definitions(rows: readonly [string, string][]): string {
  const entries = rows.map(
    ([label, value]) => `${tag("dt", label)}<dd>${escaped(value).replace(FLAG, "<code>$&</code>")}</dd>`,
  );
  return `<dl>${entries.join("\n")}</dl>`;
}

const SCORE_TERMS: [string, string][] = [
  ["late", "Requests that were refused, failed (as by timing out) or were slower than the objective"],
  ["worst hour", "The same in the worst hour; ≥ where the hours have too few requests to tell"],
  ["windows over", "The 20 s stretches in which even the mean request was too slow"],
  ["cost", "Replica-hours: one replica for one hour is 1"],
  ["changes/h", "How often the number of replicas changed"],
  ["holds with", "For a policy that misses, the least replicas.min with which it holds"],
];

const ELASTICITY_TERMS: [string, string][] = [
  ["missing, spare", "Replicas too few, or too many, as a share of those needed"],
  ["time under, time over", "The share of the time with too few, or too many"],
  ["instability", "The share of the time in which the replicas did not move as the need did"],
  ["jitter/h", "Changes made less changes of the need: above zero is nervous, below it calm or sluggish"],
  [
    "speed-up",
    "The first four against a fixed count at the median need; above 1 is better, and - means that one is zero",
  ],
];

/** The late requests so far, as a percentage of those that the objective allows in the whole run. */
function budgetSpent({ series, requests }: PolicyReport, attainment: number): number[] {
  return runningTotals(series.late).map((late) => (100 * late) / Math.max(1e-9, (1 - attainment) * requests));
}

function charts({ shown: policies, load, objective }: Report): string[] {
  const [first] = policies;
  if (!first) return [];
  const { step, rate, demand } = first.series;
  const { line, chart } = plotter(load.duration, step);
  // A policy that misses by far would press the others flat, so its line leaves the chart.
  const maxSpent = 200;
  const spent = policies.map((row) => {
    const values = budgetSpent(row, objective.attainment);
    return line(
      row.policy,
      values.map((value, i) => ((values[i - 1] ?? 0) > maxSpent ? null : Math.min(maxSpent, value))),
    );
  });
  const most = Math.max(...policies.flatMap(({ series }) => series.replicas), ...demand.map((value) => value ?? 0));
  return [
    tag("h2", "Over time"),
    `<p>${tag("small", `Each point is the mean of ${formatDuration(step)}. A policy that spends over 100 % of the error budget misses the objective.`)}</p>`,
    chart(
      load.scale === 1 ? "Load" : `Load, scaled ${scaleText(load.scale)}`,
      { label: "requests a second", reach: 0 },
      [line("arrivals", rate)],
    ),
    chart("Error budget spent", { label: "% of the late requests allowed", reach: 100 }, spent, 220),
    ...policies.map(({ policy, lateShare, replicaHours, series }) =>
      chart(
        `${policy}: ${formatNumber(replicaHours)} replica-hours, ${formatShare(lateShare)} late`,
        { label: "replicas", reach: most },
        [line("paid for", series.replicas), ...(demand[0] === null ? [] : [line("needed", demand)])],
      ),
    ),
  ];
}

export function pageOf(report: Report): string {
  const { source, scale } = report.load;
  const title = `Backtest of ${source}${scale === 1 ? "" : `, scaled ${scaleText(scale)}`}`;
  const elasticity = elasticityTable(report);
  const explanation =
    "SPEC's metrics compare the replicas that serve with the fewest that would hold the objective if each moment's load lasted. Time under is no failure: a policy may run short at times and still hold the objective over the whole run.";
  return htmlPage(title, [
    bullets(verdicts(report)),
    table(scoreTable(report), (row) => !report.shown[row]?.holds),
    `<p>${tag("small", policyLegend(report))}</p>`,
    definitions(SCORE_TERMS),
    ...detailTables(report).flatMap(tableIfAny),
    tag("h2", "What was replayed"),
    definitions(inputRows(report)),
    ...charts(report),
    ...(elasticity.length > 0
      ? [tag("h2", "Elasticity"), tag("p", explanation), table(elasticity), definitions(ELASTICITY_TERMS)]
      : []),
  ]);
}

function weightedLateSoFar({ targets }: ArrangementReport): number[] {
  const points = targets[0]?.series.late ?? [];
  return runningTotals(
    points.map((_, i) => targets.reduce((sum, { priority, series }) => sum + priority * (series.late[i] ?? 0), 0)),
  );
}

const isScaled = ({ targets }: ClusterReport): boolean => targets.some(({ load }) => load.scale !== 1);

function clusterCharts(report: ClusterReport): string[] {
  const [{ cluster }, arrangements] = [report, runsOf(report)];
  const targets = arrangements[0]?.targets ?? [];
  const step = targets[0]?.series.step ?? cluster.duration;
  const { line, chart } = plotter(cluster.duration, step);
  return [
    tag("h2", "Over time"),
    `<p>${tag("small", `Each point is the mean of ${formatDuration(step)}.`)}</p>`,
    chart(
      isScaled(report) ? "Load, scaled" : "Load",
      { label: "requests a second", reach: 0 },
      targets.map(({ name, series }) => line(name, series.rate)),
    ),
    chart(
      "Late requests so far",
      { label: "weighted by priority", reach: 0 },
      arrangements.map((one) => line(one.arrangement, weightedLateSoFar(one))),
    ),
    ...arrangements.map((one) =>
      chart(
        `Replicas: ${one.arrangement}`,
        { label: "replicas", reach: 0 },
        one.targets.map(({ name, series }) => line(name, series.replicas)),
      ),
    ),
  ];
}

export function clusterPage(report: ClusterReport): string {
  const [answer = "", ...grounds] = clusterVerdicts(report);
  const title = `Backtest of ${countOf(report.targets.length, "target")} on ${countOf(report.cluster.nodes, "node")}`;
  return htmlPage(isScaled(report) ? `${title}, at ${loadText(report)}` : title, [
    `<p class="answer">${prose(answer)}</p>`,
    bullets(grounds),
    ...runsOf(report).map((run) => table(clusterTable(run), (row) => run.targets[row]?.holds === false)),
    `<p>${tag("small", clusterLegend(report))}</p>`,
    ...clusterDetailTables(report).flatMap(tableIfAny),
    ...clusterCharts(report),
    tag("h2", "What was replayed"),
    ...clusterInputRows(report).map(definitions),
  ]);
}
