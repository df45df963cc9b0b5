// What `simulate` prints and writes.
import { basename } from "node:path";
import { kebab } from "../../../analysis/simulator/output/labels.ts";
import { busiestPlaces, seriesPlot, sweepPlots } from "../../../analysis/simulator/output/plots.ts";
import { placesCsv, recordOf, resultsCsv, seriesCsv } from "../../../analysis/simulator/output/records.ts";
import {
  placesTable,
  seriesTable,
  singleTable,
  sweepTable,
  type Table,
  warningsOf,
} from "../../../analysis/simulator/output/tables.ts";
import type { Outcome } from "../../../analysis/simulator/study.ts";
import type { Sweep } from "../../../analysis/simulator/sweep.ts";
import { MEASURES } from "../../../qpn/measures.ts";
import { printTables } from "../../../util/terminal.ts";
import { note, printJson } from "../../output.ts";

export interface View {
  readonly json?: boolean;
  readonly csv?: boolean;
  /** True for all places. */
  readonly places?: true | readonly string[];
}

/** The outcome of a study that has no sweep. */
function singleOf([first]: readonly Outcome[]): Outcome | undefined {
  return first && Object.keys(first.point).length === 0 ? first : undefined;
}

const seriesPlaces = ({ result }: Outcome, { places }: View): readonly string[] =>
  typeof places === "object" ? places : busiestPlaces(result);

function tablesOf(outcomes: readonly Outcome[], view: View): Table[] {
  const single = singleOf(outcomes);
  const tables: Table[] = [single ? singleTable(single.result) : sweepTable(outcomes)];
  if (view.places) tables.push(placesTable(outcomes));
  if (single?.result.series) tables.push(seriesTable(single.result, seriesPlaces(single, view)));
  const warnings = warningsOf(outcomes);
  if (warnings.length > 0) tables.push(warnings.map((warning, i) => [single && i === 0 ? `* ${warning}` : warning]));
  return tables;
}

export function printOutcomes(outcomes: readonly Outcome[], view: View): void {
  const single = singleOf(outcomes);
  if (view.json) printJson(single ? recordOf(single) : { points: outcomes.map(recordOf) });
  else if (!view.csv) printTables(tablesOf(outcomes, view));
  else if (single?.result.series) process.stdout.write(seriesCsv(outcomes));
  else process.stdout.write((view.places ? placesCsv : resultsCsv)(outcomes));
  if (view.json || view.csv) for (const warning of warningsOf(outcomes)) note(warning);
}

/** The files of `--out`, by name. */
export function filesOf(
  model: string,
  sweeps: readonly Sweep[],
  outcomes: readonly Outcome[],
  view: View,
): Record<string, string> {
  const title = basename(model);
  const single = singleOf(outcomes);
  const files: Record<string, string> = { "results.csv": resultsCsv(outcomes), ...sweepPlots(title, sweeps, outcomes) };
  if (single || view.places) files["places.csv"] = placesCsv(outcomes);
  if (!single?.result.series) return files;
  files["series.csv"] = seriesCsv(outcomes);
  for (const measure of MEASURES)
    files[`series-${kebab(measure)}.svg`] = seriesPlot(title, single.result, seriesPlaces(single, view), measure);
  return files;
}
