// The result as CSV and SVG, by file name.

import { type Cell, toCsv } from "../../util/csv.ts";
import { type Line, lineChart } from "../../util/line-chart.ts";
import type { Iteration } from "./readings.ts";
import type { Step } from "./step.ts";
import { type Series, seriesOf } from "./verdict.ts";

const STEP_COLUMNS = [
  "decision",
  "vehicles",
  "outcome",
  "roundtrip",
  "roundtripP50",
  "roundtripP99",
  "invocation",
  "cpu",
  "memory",
  "replicas",
  "sent",
  "answered",
  "lateShare",
  "settling",
] as const;
const ITERATION_COLUMNS = ["decision", "iteration", "vehicles", "shift", "scale", "roundtrip"] as const;

const BY_VEHICLES = [
  { key: "roundtrip", title: "Mean roundtrip time", unit: "seconds", factor: 1 },
  { key: "invocation", title: "Mean invocation time", unit: "milliseconds", factor: 1000 },
  { key: "cpu", title: "CPU use", unit: "%, mean of the nodes", factor: 100 },
  { key: "memory", title: "Memory use", unit: "%, mean of the nodes", factor: 100 },
] as const;
const BY_ITERATION = [
  { key: "shift", title: "Shift of the fuzzy sets", unit: "deviations; negative is left" },
  { key: "scale", title: "Scale", unit: "gatherer replicas" },
  { key: "roundtrip", title: "Mean roundtrip time", unit: "seconds" },
] as const;

interface NumberedIteration extends Iteration, Pick<Step, "decision" | "vehicles"> {
  readonly iteration: number;
}

function numbered({ steps }: Series): NumberedIteration[] {
  return steps
    .flatMap(({ decision, vehicles, iterations }) => iterations.map((one) => ({ decision, vehicles, ...one })))
    .map((one, index) => ({ ...one, iteration: index + 1 }));
}

/** To the microsecond, so that a shift of -0.3 does not read -0.30000000000000004. */
const rounded = (cell: Cell): Cell => (typeof cell === "number" ? Number(cell.toFixed(6)) : cell);

export function csvFiles(steps: readonly Step[]): Record<string, string> {
  const stepRows = steps.map((step) => [...STEP_COLUMNS.map((column) => rounded(step[column])), step.marks.join(" ")]);
  const iterationRows = seriesOf(steps)
    .flatMap(numbered)
    .map((iteration) => ITERATION_COLUMNS.map((column) => rounded(iteration[column])));
  return {
    "steps.csv": toCsv([[...STEP_COLUMNS, "marks"], ...stepRows]),
    "iterations.csv": toCsv([ITERATION_COLUMNS, ...iterationRows]),
  };
}

export function plotFiles(steps: readonly Step[], objective: number): Record<string, string> {
  const linesOf = (key: string, pointsOf: (series: Series) => Line["points"]): Line[] => {
    const lines = seriesOf(steps).map((one) => ({ name: one.decision ?? "mode unknown", points: pointsOf(one) }));
    if (key !== "roundtrip") return lines;
    const xs = lines.flatMap(({ points }) => points.map(({ x }) => x)).sort((a, b) => a - b);
    const ends = [...xs.slice(0, 1), ...xs.slice(-1)];
    return [...lines, { name: "objective", points: ends.map((x) => ({ x, y: objective })) }];
  };
  const isUnproven = ({ outcome }: Step): boolean => outcome === "unproven";
  const byVehicles = BY_VEHICLES.map(({ key, title, unit, factor }) => [
    `${key}-by-vehicles.svg`,
    lineChart({
      title: `${title} by vehicle count`,
      x: { label: "vehicles" },
      y: { label: unit },
      lines: linesOf(key, (series) =>
        series.steps.map((step) => {
          const value = step[key];
          return { x: step.vehicles, y: value === null ? null : value * factor, flagged: isUnproven(step) };
        }),
      ),
      note: steps.some(isUnproven) ? "× unproven: see the step's marks in steps.csv" : undefined,
    }),
  ]);
  const byIteration = BY_ITERATION.map(({ key, title, unit }) => [
    `${key}-by-iteration.svg`,
    lineChart({
      title: `${title} by iteration`,
      x: { label: "iteration (one window of the controller)" },
      y: { label: unit },
      lines: linesOf(key, (series) => numbered(series).map((one) => ({ x: one.iteration, y: one[key] }))),
    }),
  ]);
  return Object.fromEntries([...byVehicles, ...byIteration]);
}
