// What each chart shows, as plain data.

import type { FuzzySets, GaussianSet } from "../../core/calibration.ts";
import type { Columns, Figure, HistoryReply } from "../../daemon/api/history.ts";
import { durationText, numberText, rateText, timeText, wholeText } from "../words.ts";
import type { Line, Plot } from "./chart.tsx";

export type Figures = Columns<Figure>;

/** Rows that are more than so many steps apart have a gap between them, which no line may cross. */
const MAX_STEPS = 3;
const CURVE_POINTS = 120;

/** Adds a row of unknowns wherever rounds are missing. */
export function withGaps({ series, step }: HistoryReply): Figures {
  const { time, ...figures } = series;
  const isBeforeGap = time.map((at, row) => (time[row + 1] ?? at) - at > MAX_STEPS * step);
  const columns = Object.entries(figures).map(([name, values]) => [
    name,
    values.flatMap((value, row) => (isBeforeGap[row] ? [value, null] : [value])),
  ]);
  return {
    time: time.flatMap((at, row) => (isBeforeGap[row] ? [at, at + step] : [at])),
    ...Object.fromEntries(columns),
  };
}

function overTime(x: number[], scale: Plot["scale"], formatY: Plot["formatY"], lines: Line[]): Plot {
  return { kind: "time", x, lines, scale, formatX: timeText, formatY };
}

/** Each forecast is drawn at the time that it was for, so the band runs ahead of the load and can be held against it. */
export function loadPlot({ time, rate, forecastLow, forecastHigh, forecastLead }: Figures, step: number): Plot {
  const load: Line = { label: "arrivals", colour: "blue", values: rate };
  if (forecastLead.every((lead) => lead === null)) return overTime(time, "linear", rateText, [load]);
  const end = time.at(-1) ?? 0;
  const ahead = Math.min(time.length, Math.round((forecastLead.at(-1) ?? 0) / step));
  const x = [...time, ...Array.from({ length: ahead }, (_, row) => end + (row + 1) * step)];
  const madeFor = time.map((at, row) => at + step * Math.round((forecastLead[row] ?? 0) / step));
  // Rounds come a little late, and the first two rows of a day may be only seconds apart.
  const rows = x.map((at) =>
    madeFor.includes(at) ? madeFor.lastIndexOf(at) : madeFor.findLastIndex((due) => Math.abs(due - at) < 0.75 * step),
  );
  const moved = (values: Line["values"]): Line["values"] => rows.map((row) => values[row] ?? null);
  return overTime(x, "linear", rateText, [
    { ...load, values: x.map((_, row) => rate[row] ?? null), present: time.length - 1 },
    { label: "forecast", colour: "orange", style: "band", values: moved(forecastHigh), lower: moved(forecastLow) },
  ]);
}

export function replicasPlot({ time, replicas, ready, decided }: Figures, dryRun: boolean): Plot {
  const wanted: Line = { label: "would be", colour: "blue", values: decided, stepped: true };
  return overTime(time, "whole", numberText, [
    { label: "ready", colour: "green", style: "area", values: ready, stepped: true },
    { label: "requested", colour: "orange", style: "dashed", values: replicas, stepped: true },
    ...(dryRun ? [wanted] : []),
  ]);
}

const positive = (values: Line["values"]): Line["values"] => values.map((value) => value || null);

export function latencyPlot({ time, meanLatency }: Figures, objective: number): Plot {
  return overTime(time, "log", durationText, [
    { label: "mean", colour: "blue", values: positive(meanLatency) },
    { label: "objective", colour: "red", style: "dashed", values: time.map(() => objective) },
  ]);
}

export function budgetPlot({ time, budgetLeft }: Figures): Plot {
  const colour = (budgetLeft.at(-1) ?? 0) <= -0.5 ? "red" : "green";
  return overTime(time, "whole", wholeText, [{ label: "left", colour, style: "area", values: budgetLeft }]);
}

export function predictionPlot({ time, predictedLatency, measuredLatency }: Figures): Plot {
  return overTime(time, "linear", durationText, [
    { label: "predicted", colour: "orange", values: predictedLatency },
    { label: "measured", colour: "blue", values: measuredLatency },
  ]);
}

/** The median of |predicted − measured| ÷ measured, if any prediction has been checked. */
export function medianError({ predictedLatency, measuredLatency }: Figures): number | null {
  const errors = predictedLatency.flatMap((predicted, row) => {
    const measured = measuredLatency[row];
    return predicted !== null && measured ? Math.abs(predicted - measured) / measured : [];
  });
  return errors.sort((a, b) => a - b)[errors.length >> 1] ?? null;
}

const degreeOf = ({ mean, sigma }: GaussianSet, rate: number): number => Math.exp(-(((rate - mean) / sigma) ** 2) / 2);

/** `shift` is in deviations, and `sets` includes it. */
export function setsPlot(sets: FuzzySets, shift: number, rate: number, rateLabel = "load now"): Plot {
  const { sigma } = sets.average;
  const from = Math.max(0, Math.min(0.9 * rate, sets.low.mean - (2.5 + Math.max(0, shift)) * sigma));
  const to = Math.max(1.1 * rate, sets.high.mean + (2.5 - Math.min(0, shift)) * sigma);
  const grid = (start: number, end: number): number[] =>
    Array.from({ length: CURVE_POINTS + 1 }, (_, point) => start + ((end - start) * point) / CURVE_POINTS);
  // A load far out would leave the sets too few points of the first grid.
  const close = grid(sets.low.mean - 3 * sigma, sets.high.mean + 3 * sigma).filter((at) => at > from && at < to);
  const x = [...new Set([...grid(from, to), ...close, rate])].sort((a, b) => a - b);
  const coloured = [
    ["low", "green"],
    ["average", "blue"],
    ["high", "orange"],
  ] as const;
  const curve = (set: GaussianSet, by = 0): number[] => x.map((at) => degreeOf(set, at + by * sigma));
  const lines = coloured.flatMap(([label, colour]): Line[] => [
    { label, colour, style: "area", values: curve(sets[label]) },
    { label: "", colour, style: "dashed", values: shift === 0 ? x.map(() => null) : curve(sets[label], shift) },
  ]);
  const now: Line = {
    label: rateLabel,
    colour: "red",
    style: "upright",
    values: x.map((at) => (at === rate ? 1.05 : null)),
  };
  const formatY = (degree: number): string => (degree > 1 ? "" : numberText(Number(degree.toFixed(2))));
  return { kind: "load", x, lines: [...lines, now], scale: "unit", formatX: rateText, formatY };
}
