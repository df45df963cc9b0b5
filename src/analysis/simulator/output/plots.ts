import type { MeasureName } from "../../../qpn/measures.ts";
import { type Line, lineChart } from "../../../util/line-chart.ts";
import type { Result } from "../job.ts";
import { parseAmount } from "../settings.ts";
import type { Outcome } from "../study.ts";
import { pointText, type Sweep } from "../sweep.ts";
import { kebab, LABELS, UNSTABLE } from "./tables.ts";

export type Plotted = keyof typeof LABELS;

const MAX_PLACES = 8;

/** The note under a chart that has unstable points. */
export function noteFor(lines: readonly Line[]): string | undefined {
  return lines.some(({ points }) => points.some(({ flagged }) => flagged)) ? `× ${UNSTABLE}` : undefined;
}

/** A chart of each measure, by file name. The first numeric sweep is the x axis, and the others make the lines. */
export function sweepPlots(
  title: string,
  sweeps: readonly Sweep[],
  outcomes: readonly Outcome[],
): Record<string, string> {
  const numeric = sweeps.find(({ values }) => values.length > 1 && values.every((text) => parseAmount(text) !== null));
  const axis = numeric ?? sweeps[0];
  if (!axis) return {};
  const groups = new Map<string, { x: number; result: Result }[]>();
  for (const { point, result } of outcomes) {
    const { [axis.name]: text = "", ...others } = point;
    const name = pointText(others) || "simulated";
    const x = numeric ? (parseAmount(text) ?? 0) : axis.values.indexOf(text);
    groups.set(name, [...(groups.get(name) ?? []), { x, result }]);
  }
  const plot = (measure: Plotted): string => {
    const lines = [...groups].map(([name, runs]) => ({
      name,
      points: runs
        .map(({ x, result }) => ({ x, y: result[measure], flagged: !result.stable }))
        .sort((a, b) => a.x - b.x),
    }));
    const x = { label: axis.name, categories: numeric ? undefined : axis.values };
    return lineChart({ title, x, y: { label: LABELS[measure] }, lines, note: noteFor(lines) });
  };
  return Object.fromEntries(
    (Object.keys(LABELS) as Plotted[]).map((measure) => [`${kebab(measure)}.svg`, plot(measure)]),
  );
}

/** The places where requests stay most, in the net's order: as many as a chart can tell apart. */
export function busiestPlaces({ places }: Result): string[] {
  const visited = Object.entries(places).filter(([, { responseTime }]) => responseTime);
  const ranked = (visited.length > 0 ? visited : Object.entries(places))
    .toSorted(([, a], [, b]) => (b.population ?? 0) - (a.population ?? 0))
    .slice(0, MAX_PLACES);
  return Object.keys(places).filter((name) => ranked.some(([busy]) => busy === name));
}

export function seriesPlot(
  title: string,
  { series, stable }: Result,
  places: readonly string[],
  measure: MeasureName,
): string {
  const lines = places.map((name) => ({
    name,
    points: (series?.times ?? []).map((x, i) => ({ x, y: series?.places[name]?.[i]?.[measure] ?? null })),
  }));
  return lineChart({
    title,
    x: { label: "time (s)" },
    y: { label: LABELS[measure] },
    lines,
    note: stable ? undefined : UNSTABLE,
  });
}
