import { type Line, lineChart } from "../../../util/charts/line-chart.ts";
import type { Result } from "../job.ts";
import { kebab, LABELS } from "../output/labels.ts";
import { noteFor, seriesPlot } from "../output/plots.ts";
import { resultsCsv, seriesCsv } from "../output/records.ts";
import type { Assignments } from "../settings.ts";
import { type Outcome, perform, planRuns, type Run, type Workforce } from "../study.ts";
import { strategySubject } from "../subject.ts";
import { type Curve, DYNAMIC, FIGURES, type Figure, INSTANCE_PLACES } from "./experiments.ts";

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
async function runCurves(common: Assignments, workforce: Workforce): Promise<ResultAt> {
  const runs = new Map<string, Run>();
  for (const curve of FIGURES.flatMap(({ curves }) => curves)) {
    const points = curve.rates.map((rate) => ({ ...curve.settings, rate }));
    const detail = { places: curve.strategy === "mbs" ? INSTANCE_PLACES : [] };
    for (const run of await planRuns(await strategySubject(curve.strategy), common, points, detail))
      runs.set(keyOf(curve, run.point.rate ?? ""), run);
  }
  const keys = [...runs.keys()];
  const outcomes = await perform([...runs.values()], workforce);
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
  const outcomes = await perform(await planRuns(await strategySubject("cls"), { ...settings, seed }, [{}], detail), {});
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
  workforce: Workforce,
): Promise<Rerun> {
  const resultAt = await runCurves({ requests, seed }, workforce);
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
