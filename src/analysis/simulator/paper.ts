// The experiments in section 6 of Zafarzade and Ataie, "A Unified Queueing-Based Framework for Comparative Evaluation
// of Serverless Autoscaling Strategies under Bursty Workloads", arXiv:2610.35564 (2026).
import type { MeasureName } from "../../qpn/measures.ts";
import { type Line, lineChart } from "../../util/line-chart.ts";
import type { Result } from "./job.ts";
import { noteFor, seriesPlot } from "./output/plots.ts";
import { resultsCsv, seriesCsv } from "./output/records.ts";
import { kebab, LABELS } from "./output/tables.ts";
import type { Assignments } from "./settings.ts";
import type { Strategy } from "./strategies.ts";
import { type Outcome, type Parallelism, perform, planRuns, type Run, strategySource } from "./study.ts";
import { parseSweep } from "./sweep.ts";

/** A model over a range of arrival rates. What `settings` leaves out is the default, which is the paper's. */
export interface Curve {
  readonly name: string;
  readonly strategy: Strategy;
  readonly settings: Assignments;
  readonly rates: readonly string[];
}

export interface Figure {
  readonly number: number;
  readonly title: string;
  readonly curves: readonly Curve[];
  /** In the order of the paper's panels. */
  readonly panels: readonly MeasureName[];
}

/** The paper's range, with the rates between for which it gives a figure. */
const RATES = "1:10,10.5,11,12,12.5,13:15";

function curve(name: string, strategy: Strategy, settings: Assignments = {}, rates = RATES): Curve {
  return { name, strategy, settings, rates: parseSweep(`rate=${rates}`).values };
}

/** 15 instances are far from their limit at the paper's last rate, so ours go on until they reach it. */
const SPR_RATES = `${RATES},20:40:5,42,44`;

export const FIGURES: readonly Figure[] = [
  {
    number: 5,
    title: "SPR",
    curves: [
      curve("15 instances", "spr", {}, SPR_RATES),
      curve("unlimited", "spr", { instances: "unlimited", arrivals: "poisson" }, SPR_RATES),
    ],
    panels: ["throughput", "responseTime", "waiting", "population", "power"],
  },
  {
    number: 7,
    title: "CLS, 12 tokens wide or deep",
    curves: [2, 3, 4, 6].map((instances, i) => {
      const tokens = 12 / instances;
      return curve(
        `M${i + 1}: ${instances} × ${tokens}`,
        "cls",
        { instances: `${instances}`, tokens: `${tokens}` },
        "1:7,7.5,8:12",
      );
    }),
    panels: ["population", "responseTime", "throughput", "power"],
  },
  {
    number: 8,
    title: "MBS by threshold",
    curves: [curve("0.7", "mbs"), curve("0.8", "mbs", { upper: "0.8" }), curve("0.9", "mbs", { upper: "0.9" })],
    panels: [],
  },
  {
    number: 9,
    title: "MBS by routing",
    curves: [
      // The paper does not give its probabilities, and equal ones would be random routing again.
      curve("probabilistic", "mbs", { routing: "probabilistic", probabilities: "3,2" }),
      curve("random", "mbs", { routing: "random" }),
      curve("round-robin", "mbs"),
    ],
    panels: ["throughput", "population", "responseTime", "power"],
  },
  {
    number: 10,
    title: "The three strategies",
    curves: [curve("SPR", "spr"), curve("CLS", "cls"), curve("MBS", "mbs")],
    panels: ["population", "throughput", "responseTime", "power"],
  },
];

/** Figure 8 shows the utilisation of each of these. */
export const INSTANCE_PLACES = Array.from({ length: 8 }, (_, i) => `FI${i + 1}`);

/** Figure 6 is one short run of CLS from an empty net. */
export const DYNAMIC = {
  settings: { instances: "3", tokens: "15", rate: "3.75", duration: "200", "warm-up": "0" },
  places: INSTANCE_PLACES.slice(0, 3),
  seriesStep: 2,
};

export interface Rerun {
  /** Every point of figures 5 and 7 to 10. */
  readonly outcomes: readonly Outcome[];
  /** Charts and CSV, by file name. */
  readonly files: Readonly<Record<string, string>>;
}

type ResultAt = (curve: Curve, rate: string) => Result;

/** The paper's length for CLS; it takes up to 500,000 for SPR and 1,000,000 for MBS. */
const REQUESTS = "300000";

const keyOf = ({ strategy, settings }: Curve, rate: string): string => JSON.stringify([strategy, settings, rate]);

/** The figures share some curves, and each is run once. */
async function runCurves(common: Assignments, parallelism: Parallelism): Promise<ResultAt> {
  const runs = new Map<string, Run>();
  for (const curve of FIGURES.flatMap(({ curves }) => curves)) {
    const points = curve.rates.map((rate) => ({ ...curve.settings, rate }));
    const detail = { places: curve.strategy === "mbs" ? INSTANCE_PLACES : [] };
    for (const run of await planRuns(await strategySource(curve.strategy), common, points, detail))
      runs.set(keyOf(curve, run.point.rate ?? ""), run);
  }
  const keys = [...runs.keys()];
  const outcomes = await perform([...runs.values()], parallelism);
  return (curve, rate) => (outcomes[keys.indexOf(keyOf(curve, rate))] as Outcome).result;
}

function chartsOf({ number, title, curves, panels }: Figure, resultAt: ResultAt): [name: string, svg: string][] {
  const line = (name: string, curve: Curve, read: (result: Result) => number | null | undefined): Line => ({
    name,
    points: curve.rates.map((rate) => {
      const result = resultAt(curve, rate);
      return { x: Number(rate), y: read(result) ?? null, flagged: !result.stable };
    }),
  });
  const chart = (file: string, heading: string, label: string, lines: Line[]): [string, string] => [
    `figure-${number}-${file}.svg`,
    lineChart({
      title: `Figure ${number}: ${heading}`,
      x: { label: "arrival rate (/s)" },
      y: { label },
      lines,
      note: noteFor(lines),
    }),
  ];
  if (panels.length > 0) {
    return panels.map((measure) =>
      chart(
        kebab(measure),
        title,
        LABELS[measure],
        curves.map((curve) => line(curve.name, curve, (result) => result[measure])),
      ),
    );
  }
  return curves.map((curve) => {
    const lines = INSTANCE_PLACES.map((name) => line(name, curve, ({ places }) => places[name]?.utilisation));
    return chart(`threshold-${curve.name}`, `${title}, ${curve.name}`, LABELS.utilisation, lines);
  });
}

async function dynamicFiles(seed: string): Promise<Record<string, string>> {
  const { settings, ...detail } = DYNAMIC;
  const outcomes = await perform(await planRuns(await strategySource("cls"), { ...settings, seed }, [{}], detail), {});
  const charts = outcomes.flatMap(({ result }) =>
    (["population", "responseTime"] as const).map((measure) => [
      `figure-6-${kebab(measure)}.svg`,
      seriesPlot("Figure 6: CLS, 3 × 15 tokens, over time", result, detail.places, measure),
    ]),
  );
  return { ...Object.fromEntries(charts), "figure-6.csv": seriesCsv(outcomes) };
}

export async function rerunPaper(
  { requests = REQUESTS, seed = "1" }: Assignments,
  parallelism: Parallelism,
): Promise<Rerun> {
  const resultAt = await runCurves({ requests, seed }, parallelism);
  const outcomes = FIGURES.flatMap(({ number, curves }) =>
    curves.flatMap((curve) =>
      curve.rates.map((rate) => ({
        point: { figure: String(number), curve: curve.name, rate },
        result: resultAt(curve, rate),
      })),
    ),
  );
  const charts = Object.fromEntries(FIGURES.flatMap((figure) => chartsOf(figure, resultAt)));
  return { outcomes, files: { ...charts, ...(await dynamicFiles(seed)), "results.csv": resultsCsv(outcomes) } };
}
