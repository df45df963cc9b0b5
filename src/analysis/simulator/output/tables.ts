// Results as rows of text, for a person to read.
import { MEASURES, type Means, type MeasureName } from "../../../qpn/measures.ts";
import { formatDuration, formatNumber, quote } from "../../../util/format.ts";
import type { Result } from "../job.ts";
import type { Outcome } from "../study.ts";

export const LABELS: Readonly<Record<MeasureName | "meanInstances", string>> = {
  throughput: "throughput (/s)",
  responseTime: "response time (s)",
  population: "population",
  waiting: "waiting",
  utilisation: "utilisation",
  power: "power",
  meanInstances: "instances paid for",
};

export const UNSTABLE = "unstable: overloaded, so the values depend on the run's length";

/** `responseTime` as `response-time`, for a file's name. */
export function kebab(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export type Table = string[][];

const HEADINGS = MEASURES.map((name) => LABELS[name]);
const shown = (value: number | null | undefined): string => (typeof value === "number" ? formatNumber(value) : "-");
const meansRow = (means: Partial<Means>): string[] => MEASURES.map((name) => shown(means[name]));
const flag = ({ stable }: Result): string => (stable ? "" : "unstable");
const sweptNames = (outcomes: readonly Outcome[]): string[] => Object.keys(outcomes[0]?.point ?? {});

export function singleTable(result: Result): Table {
  const { formula, confidence, percentiles, stable } = result;
  const exact: Partial<Means> = formula ?? {};
  const mark = stable ? "" : " *";
  return [
    ["", "mean", "95 % interval", formula ? "M/M/∞" : ""],
    ...MEASURES.map((name) => [
      LABELS[name],
      shown(result[name]) + mark,
      confidence[name]?.map(formatNumber).join(" to ") ?? "-",
      formula ? shown(exact[name]) : "",
    ]),
    ...Object.entries(percentiles).map(([name, value]) => [`${name} response time (s)`, shown(value) + mark]),
    [LABELS.meanInstances, shown(result.meanInstances) + mark],
    ["instance-seconds", shown(result.instanceSeconds) + mark],
    ["requests", String(result.requests)],
    ["simulated time", formatDuration(result.seconds)],
  ];
}

export function sweepTable(outcomes: readonly Outcome[]): Table {
  return [
    [...sweptNames(outcomes), ...HEADINGS, "p99 (s)", LABELS.meanInstances],
    ...outcomes.flatMap(({ point, result }) => [
      [
        ...Object.values(point),
        ...meansRow(result),
        shown(result.percentiles.p99),
        shown(result.meanInstances),
        flag(result),
      ],
      ...(result.formula
        ? [[...Object.keys(point).map((_, i) => (i ? "" : " M/M/∞")), ...meansRow(result.formula)]]
        : []),
    ]),
  ];
}

export function placesTable(outcomes: readonly Outcome[]): Table {
  return [
    [...sweptNames(outcomes), "place", ...HEADINGS, "p99 (s)"],
    ...outcomes.flatMap(({ point, result }) =>
      Object.entries(result.places).map(([name, place]) => [
        ...Object.values(point),
        name,
        ...meansRow(place),
        shown(place.percentiles.p99),
        flag(result),
      ]),
    ),
  ];
}

/** The population of some places over time. */
export function seriesTable({ series }: Result, places: readonly string[]): Table {
  return [
    ["population up to (s)", ...places],
    ...(series?.times ?? []).map((time, i) => [
      String(Number(time.toPrecision(12))),
      ...places.map((name) => shown(series?.places[name]?.[i]?.population)),
    ]),
  ];
}

/** What a reader of the results must know about overload, a sentence each. */
export function warningsOf(outcomes: readonly Outcome[]): string[] {
  const results = outcomes.map(({ result }) => result);
  const growing = [...new Set(results.flatMap((result) => result.growing))].map((name) => quote(name));
  const piles =
    growing.length > 0
      ? ` Tokens pile up in ${growing.slice(0, 5).join(", ")}${growing.length > 5 ? " and more" : ""}.`
      : "";
  return [
    ...(results.every(({ stable }) => stable) ? [] : [`${UNSTABLE}.${piles}`]),
    ...(results.some(({ shortened }) => shortened)
      ? ["A run was cut short, since its backlog would not have fitted in memory."]
      : []),
    ...(results.some(isUnsettled)
      ? ["A run was too short to settle. Give it more --requests, fewer --replications or a longer --warm-up."]
      : []),
  ];
}

/** A run that ends early has seen only its quick requests leave, which breaks Little's law, or has a very wide interval. */
function isUnsettled({ stable, population, throughput, responseTime, confidence }: Outcome["result"]): boolean {
  if (!stable || !population || !throughput || !responseTime) return false;
  const [low, high] = confidence.responseTime ?? [responseTime, responseTime];
  return Math.abs((throughput * responseTime) / population - 1) > 0.05 || high - low > responseTime;
}
