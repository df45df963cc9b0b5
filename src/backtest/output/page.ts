import { formatDuration, formatNumber, formatShare } from "../../support/format.ts";
import type { PolicyReport, Report } from "../report.ts";
import { definitions, htmlPage, plotter, runningTotals, table, tag } from "./html.ts";
import { elasticityTable, scoreTable } from "./tables.ts";
import { setting, verdicts } from "./words.ts";

/** The late requests so far, as a percentage of those that the objective allows in the whole run. */
function budgetSpent({ series, requests }: PolicyReport, attainment: number): number[] {
  return runningTotals(series.late).map((late) => (100 * late) / Math.max(1e-9, (1 - attainment) * requests));
}

function charts({ policies, load, objective }: Report): string[] {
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
    "SPEC's metrics compare the replicas that serve with the fewest that the load of each moment needs. Lower is better, except for the speed-up over a system that does not scale.";
  return htmlPage(title, [
    definitions(setting(report)),
    tag("h2", "Result"),
    table(scoreTable(report), (row) => !report.policies[row]?.holds),
    `<ul>${verdicts(report)
      .map((verdict) => tag("li", verdict))
      .join("\n")}</ul>`,
    ...charts(report),
    ...(elasticity.length > 0
      ? [tag("h2", "Elasticity"), table(elasticity), `<p>${tag("small", explanation)}</p>`]
      : []),
  ]);
}
