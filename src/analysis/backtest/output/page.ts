import { formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { PolicyReport, Report } from "../report.ts";
import { definitions, htmlPage, plotter, runningTotals, table, tag } from "./html.ts";
import { elasticityTable, scoreTable } from "./tables.ts";
import { verdicts } from "./verdicts.ts";
import { setting, whoIsWho } from "./words.ts";

const SCORE_TERMS: [string, string][] = [
  ["late", "Requests that were slower than the objective, or timed out"],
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
  const mostSpent = 200;
  const spent = policies.map((row) => {
    const values = budgetSpent(row, objective.attainment);
    return line(
      row.policy,
      values.map((value, i) => ((values[i - 1] ?? 0) > mostSpent ? null : Math.min(mostSpent, value))),
    );
  });
  const most = Math.max(...policies.flatMap(({ series }) => series.replicas), ...demand.map((value) => value ?? 0));
  return [
    tag("h2", "Over time"),
    `<p>${tag("small", `Each point is the mean of ${formatDuration(step)}. A policy that spends over 100 % of the error budget misses the objective.`)}</p>`,
    chart("Load", { label: "requests a second", reach: 0 }, [line("arrivals", rate)]),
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
  const title = `Backtest of ${report.load.source}`;
  const elasticity = elasticityTable(report);
  const explanation =
    "SPEC's metrics compare the replicas that serve with the fewest that would hold the objective if each moment's load lasted. Time under is no failure: a policy may run short at times and still hold the objective over the whole run.";
  return htmlPage(title, [
    `<ul>${verdicts(report)
      .map((verdict) => tag("li", verdict))
      .join("\n")}</ul>`,
    table(scoreTable(report), (row) => !report.shown[row]?.holds),
    `<p>${tag("small", whoIsWho(report))}</p>`,
    definitions(SCORE_TERMS),
    tag("h2", "What was replayed"),
    definitions(setting(report)),
    ...charts(report),
    ...(elasticity.length > 0
      ? [tag("h2", "Elasticity"), tag("p", explanation), table(elasticity), definitions(ELASTICITY_TERMS)]
      : []),
  ]);
}
