// Results as CSV and JSON, for a program to read. Every row says whether its run was stable.
import { MEASURES } from "../../../qpn/measures.ts";
import type { Statistics } from "../../../qpn/report.ts";
import { type Cell, toCsv } from "../../../util/csv.ts";
import type { Result } from "../job.ts";
import { type Assignments, parseNumber } from "../settings.ts";
import type { Outcome } from "../study.ts";
import { UNSTABLE } from "./tables.ts";

const PERCENTILES = ["p50", "p90", "p95", "p99"] as const;
const TOTALS = ["meanInstances", "instanceSeconds", "requests", "seconds"] as const;
const STATISTICS = [...MEASURES, ...PERCENTILES, ...MEASURES.flatMap((name) => [`${name}Low`, `${name}High`])];
const STABILITY = ["stable", "warning"];

const typed = (text: string): number | string => parseNumber(text) ?? text;
const stabilityOf = ({ stable }: Result): Cell[] => [stable, stable ? null : UNSTABLE];

function statisticsOf(statistics: Statistics): Cell[] {
  return [
    ...MEASURES.map((name) => statistics[name]),
    ...PERCENTILES.map((name) => statistics.percentiles[name]),
    ...MEASURES.flatMap((name) => statistics.confidence[name] ?? [null, null]),
  ];
}

/** A column for each swept parameter, then `columns`. A parameter that shares a name with one is marked with a $. */
function csvOf(outcomes: readonly Outcome[], columns: readonly string[], rowsOf: (result: Result) => Cell[][]): string {
  const swept = [...new Set(outcomes.flatMap(({ point }) => Object.keys(point)))];
  const header = [...columns, ...STABILITY];
  const cellsOf = (point: Assignments): Cell[] => swept.map((name) => typed(point[name] ?? ""));
  return toCsv([
    [...swept.map((name) => (header.includes(name) ? `$${name}` : name)), ...header],
    ...outcomes.flatMap(({ point, result }) =>
      rowsOf(result).map((row) => [...cellsOf(point), ...row, ...stabilityOf(result)]),
    ),
  ]);
}

export function resultsCsv(outcomes: readonly Outcome[]): string {
  return csvOf(outcomes, [...STATISTICS, ...TOTALS], (result) => [
    [...statisticsOf(result), ...TOTALS.map((name) => result[name])],
  ]);
}

export function placesCsv(outcomes: readonly Outcome[]): string {
  return csvOf(outcomes, ["place", ...STATISTICS], ({ places }) =>
    Object.entries(places).map(([name, place]) => [name, ...statisticsOf(place)]),
  );
}

export function seriesCsv(outcomes: readonly Outcome[]): string {
  return csvOf(outcomes, ["time", "place", ...MEASURES], ({ series }) =>
    (series?.times ?? []).flatMap((time, i) =>
      Object.entries(series?.places ?? {}).map(([place, means]) => [
        time,
        place,
        ...MEASURES.map((name) => means[i]?.[name]),
      ]),
    ),
  );
}

/** A run's report at the top level, with the swept values under `parameters`. */
export function recordOf({ point, result }: Outcome): object {
  const parameters = Object.entries(point).map(([name, text]) => [name, typed(text)]);
  return {
    ...(parameters.length > 0 && { parameters: Object.fromEntries(parameters) }),
    ...(!result.stable && { warning: UNSTABLE }),
    ...result,
  };
}
