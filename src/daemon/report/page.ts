// A report as one page that needs nothing else.
import { htmlPage, link, table, tag } from "../../util/html.ts";
import { escaped } from "../../util/line-chart.ts";
import type { Report, TargetReport } from "./report.ts";
import { dayTable, limitLines, spellText, summaryOf, targetTable, targetText, titleOf } from "./words.ts";

function listUnder(heading: string, items: readonly string[]): string[] {
  return items.length === 0
    ? []
    : [tag("h3", heading), `<ul>${items.map((item) => `<li>${item}</li>`).join("\n")}</ul>`];
}

function sectionOf(name: string, target: TargetReport, dryRun: boolean, dashboard: string): string[] {
  const spells = target.spells.map((spell) => {
    const address = `${dashboard}#${new URLSearchParams({ target: name, at: `${spell.at}` })}`;
    return `${link(address, spellText(spell))}<br>${tag("small", `At its worst, ${spell.reason}`)}`;
  });
  return [
    tag("h2", name),
    tag("p", targetText(target, dryRun)),
    ...listUnder("Worst spells", spells),
    ...listUnder("What limited it", limitLines(target).map(escaped)),
    table(dayTable(target), (row) => target.days[row]?.held === false),
  ];
}

/** Each spell links to its explanation at the address `dashboard`. */
export function pageOf(report: Report, dashboard: string): string {
  const targets = Object.entries(report.targets);
  return htmlPage(titleOf(report), [
    ...summaryOf(report).map((line) => tag("p", line)),
    ...(targets.length > 0 ? [table(targetTable(report), (row) => targets[row]?.[1].held === false)] : []),
    ...targets.flatMap(([name, target]) => sectionOf(name, target, report.dryRun, dashboard)),
  ]);
}
