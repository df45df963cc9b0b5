// An experiment's result: the verdict, a table for a person to read, and CSV and SVG files.

import { type Cell, toCsv } from "../../util/csv.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import { type Line, lineChart } from "../../util/line-chart.ts";
import { type Iteration, MARKS, MAX_LATE_SHARE, type Step } from "./step.ts";

/** The steps of one decision mode, by rising vehicle count. */
export interface ModeSteps {
  readonly decision: Step["decision"];
  readonly steps: readonly Step[];
}

export interface Verdict {
  readonly decision: Step["decision"];
  /** The largest count that held, if any did. */
  readonly largest: number | null;
  /** The smallest count above it that failed. Without one, the limit was not found. */
  readonly failsAt: number | null;
  readonly summary: string;
}

export function byMode(steps: readonly Step[]): ModeSteps[] {
  return [...new Set(steps.map(({ decision }) => decision))].map((decision) => ({
    decision,
    steps: steps.filter((step) => step.decision === decision),
  }));
}

export function verdictOf({ decision, steps }: ModeSteps): Verdict {
  const counts = (wanted: Step["outcome"]): number[] =>
    steps.filter(({ outcome }) => outcome === wanted).map(({ vehicles }) => vehicles);
  const [held, failed, unproven] = [counts("holds"), counts("fails"), counts("unproven")];
  const largest = held.at(-1) ?? null;
  const failsAt = failed.find((count) => count > (largest ?? 0)) ?? null;
  const failedBelow = failed.filter((count) => count < (largest ?? 0));

  const headline = (): string => {
    if (largest === null) return failsAt === null ? "no step proves anything" : "no count holds the objective";
    const vehicles = countOf(largest, "vehicle");
    if (held.length === steps.length) return `every count holds, up to ${vehicles}; the limit lies higher`;
    const above = failsAt === null ? "the limit was not found" : `${failsAt} fails`;
    return `the largest count that holds is ${vehicles}; ${above}`;
  };
  const summary = [
    headline(),
    ...(failedBelow.length > 0 ? [`smaller counts that fail: ${failedBelow.join(", ")}`] : []),
    ...(unproven.length > 0 ? [`unproven: ${unproven.join(", ")}`] : []),
  ].join("; ");
  return { decision, largest, failsAt, summary };
}

const shown = (value: number | null, format: (value: number) => string): string =>
  value === null ? "–" : format(value);
const modeOf = ({ decision }: Pick<Step, "decision">): string => decision ?? "unknown";
const outcomeText = ({ outcome, marks }: Step): string =>
  marks.length > 0 ? `${outcome} (${marks.join(", ")})` : outcome;

export function stepLine(step: Step): string {
  const facts = `roundtrip ${shown(step.roundtrip, formatDuration)} at scale ${shown(step.replicas, String)}`;
  return `${countOf(step.vehicles, "vehicle")}, decision ${modeOf(step)}: ${facts}, ${outcomeText(step)}`;
}

export function tableOf(steps: readonly Step[]): string[][] {
  return [
    ["decision", "vehicles", "roundtrip", "p99", "invocation", "CPU", "memory", "scale", "late", "outcome"],
    ...steps.map((step) => [
      modeOf(step),
      String(step.vehicles),
      ...[step.roundtrip, step.roundtripP99, step.invocation].map((seconds) => shown(seconds, formatDuration)),
      ...[step.cpu, step.memory].map((share) => shown(share, formatShare)),
      shown(step.replicas, String),
      shown(step.lateShare, formatShare),
      outcomeText(step),
    ]),
  ];
}

/** What goes below the table. */
export function conclusionOf(steps: readonly Step[], objective: number): string[] {
  const marks = new Set(steps.flatMap((step) => step.marks));
  return [
    ...Array.from(marks, (mark) => `${mark}: ${MARKS[mark]}.`),
    `A count holds if ${formatShare(1 - MAX_LATE_SHARE)} of its messages are answered within ${formatDuration(objective)} and the backlog does not grow.`,
    ...byMode(steps).map((mode) => `Decision ${modeOf(mode)}: ${verdictOf(mode).summary}.`),
  ];
}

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

function numbered({ steps }: ModeSteps): NumberedIteration[] {
  return steps
    .flatMap(({ decision, vehicles, iterations }) => iterations.map((one) => ({ decision, vehicles, ...one })))
    .map((one, index) => ({ ...one, iteration: index + 1 }));
}

/** To the microsecond, so that a shift of -0.3 does not read -0.30000000000000004. */
const rounded = (cell: Cell): Cell => (typeof cell === "number" ? Number(cell.toFixed(6)) : cell);

export function csvFiles(steps: readonly Step[]): Record<string, string> {
  const stepRows = steps.map((step) => [...STEP_COLUMNS.map((column) => rounded(step[column])), step.marks.join(" ")]);
  const iterationRows = byMode(steps)
    .flatMap(numbered)
    .map((iteration) => ITERATION_COLUMNS.map((column) => rounded(iteration[column])));
  return {
    "steps.csv": toCsv([[...STEP_COLUMNS, "marks"], ...stepRows]),
    "iterations.csv": toCsv([ITERATION_COLUMNS, ...iterationRows]),
  };
}

export function plotFiles(steps: readonly Step[], objective: number): Record<string, string> {
  const linesOf = (key: string, pointsOf: (mode: ModeSteps) => Line["points"]): Line[] => {
    const lines = byMode(steps).map((one) => ({ name: one.decision ?? "mode unknown", points: pointsOf(one) }));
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
      lines: linesOf(key, (mode) =>
        mode.steps.map((step) => {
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
      lines: linesOf(key, (mode) => numbered(mode).map((one) => ({ x: one.iteration, y: one[key] }))),
    }),
  ]);
  return Object.fromEntries([...byVehicles, ...byIteration]);
}
