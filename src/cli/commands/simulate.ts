import { basename } from "node:path";
import { type Command, Option } from "commander";
import { modelOf } from "../../analysis/simulator/job.ts";
import { toDot } from "../../analysis/simulator/output/dot.ts";
import { busiestPlaces, seriesPlot, sweepPlots } from "../../analysis/simulator/output/plots.ts";
import { placesCsv, recordOf, resultsCsv, seriesCsv } from "../../analysis/simulator/output/records.ts";
import {
  kebab,
  placesTable,
  seriesTable,
  singleTable,
  sweepTable,
  type Table,
  warningsOf,
} from "../../analysis/simulator/output/tables.ts";
import { rerunPaper } from "../../analysis/simulator/paper.ts";
import { type Assignments, MODEL_SETTINGS, parseSettings, RUN_SETTINGS } from "../../analysis/simulator/settings.ts";
import {
  type ModelSource,
  type Outcome,
  openModel,
  perform,
  planRuns,
  type TraceChoice,
} from "../../analysis/simulator/study.ts";
import { parseAssignment, parseSweep, pointsOf, type Sweep } from "../../analysis/simulator/sweep.ts";
import { MEASURES } from "../../qpn/measures.ts";
import { InputError } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { printTables } from "../../util/terminal.ts";
import { addTraceOptions, nameList, positiveDuration, repeated, wholeNumber } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { openOut } from "../output-files.ts";
import { withProgressBar } from "../progress.ts";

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

interface Options extends TraceChoice, View {
  readonly set?: readonly string[];
  readonly sweep?: readonly string[];
  readonly timeSeries?: number;
  readonly workers?: number;
  readonly out?: string;
  readonly dot?: boolean;
}

/** Scripts pass these to every model alike, so one that does not apply is passed over. */
const COMMON_FLAGS = ["instances", "tokens", "arrivals", "rate", "service-rate"];
const PAPER_FLAGS = ["requests", "seed", "workers", "out", "json", "csv"];

/** The options that were given, by their flag's name. */
function givenTo(command: Command): [name: string, value: string][] {
  return command.options.flatMap((option) => {
    const value: unknown = command.getOptionValue(option.attributeName());
    return value === undefined ? [] : [[option.name(), String(value)]];
  });
}

function checkName({ name: model, parameters }: ModelSource, flag: string, name: string): void {
  if (parameters.includes(name) || Object.hasOwn(RUN_SETTINGS, name)) return;
  const known = `it has ${parameters.join(", ") || "none"}${didYouMean(name, parameters)}`;
  throw new InputError(`${flag}: ${model} has no parameter ${quote(name)}; ${known}`);
}

function assignmentsFor(source: ModelSource, command: Command, { set = [] }: Options): Assignments {
  const flags = givenTo(command).filter(([name]) => name in MODEL_SETTINGS || name in RUN_SETTINGS);
  const applying = flags.filter(([name, value]) => {
    if (!COMMON_FLAGS.includes(name)) checkName(source, `--${name}`, name);
    if (!COMMON_FLAGS.includes(name) || source.parameters.includes(name)) return true;
    const { tokens } = parseSettings({ [name]: value });
    if (source.name !== "spr" || tokens !== 1) note(`--${name} has no effect on ${source.name}.`);
    return false;
  });
  const assigned = set.map((text) => parseAssignment("--set", text));
  for (const [name] of assigned) checkName(source, "--set", name);
  return Object.fromEntries([...applying, ...assigned]);
}

async function runPaper(options: Options, command: Command): Promise<void> {
  const given = givenTo(command);
  const [stray] = given.find(([name]) => !PAPER_FLAGS.includes(name)) ?? [];
  if (stray) throw new InputError(`the paper's experiments are fixed, so --${stray} does not apply`);
  const assignments = Object.fromEntries(given);
  parseSettings(assignments);
  const { out, workers } = options;
  const output = await openOut("simulate", out, ["results.csv"]);
  const { outcomes, files } = await withProgressBar((onProgress) => rerunPaper(assignments, { workers, onProgress }));
  await output?.write(files);
  printOutcomes(outcomes, options);
}

async function run(model: string, options: Options, command: Command): Promise<void> {
  if (model === "paper") return runPaper(options, command);
  const { out, workers, places, timeSeries } = options;
  const source = await openModel(model, options);
  const sweeps = (options.sweep ?? []).map(parseSweep);
  for (const { name } of sweeps) checkName(source, "--sweep", name);
  const reported = typeof places === "object" ? places : sweeps.length > 0 && !places ? [] : undefined;
  const common = assignmentsFor(source, command, options);
  const runs = await planRuns(source, common, pointsOf(sweeps), { places: reported, seriesStep: timeSeries });
  const drawing = (): string => runs.map(({ job }) => toDot(modelOf(job).net)).join("");
  if (options.dot) return void process.stdout.write(drawing());

  const output = await openOut("simulate", out, timeSeries ? ["results.csv", "series.csv"] : ["results.csv"]);
  const outcomes = await withProgressBar((onProgress) => perform(runs, { workers, onProgress }));
  await output?.write({
    ...filesOf(model, sweeps, outcomes, options),
    ...(sweeps.length === 0 && { "net.dot": drawing() }),
  });
  printOutcomes(outcomes, options);
}

function addSettings(
  command: Command,
  heading: string,
  settings: typeof MODEL_SETTINGS | typeof RUN_SETTINGS,
): Command {
  command.optionsGroup(heading);
  for (const [name, { argument, help }] of Object.entries(settings)) command.option(`--${name} <${argument}>`, help);
  return command;
}

export function define(command: Command): void {
  command.argument("<model>", "spr, cls, mbs, a net's YAML file, or paper for the experiments of Zafarzade and Ataie");
  addSettings(command, "The model:", MODEL_SETTINGS).option(
    "--trace <file>",
    "take the arrival rate from a CSV trace, and run to its end",
  );
  addTraceOptions(command).option("--set <name=value>", "set a parameter of a YAML net (repeatable)", repeated);
  addSettings(command, "The run:", RUN_SETTINGS)
    .option("--sweep <name=values>", "vary a flag or parameter over A,B,C or FROM:TO:STEP (repeatable)", repeated)
    .option("--workers <n>", "threads for a sweep (default: one for each core)", wholeNumber(1, 256))
    .optionsGroup("The output:")
    .option("--places [names]", "report on each place, or on those named", nameList)
    .addOption(
      new Option("--time-series <step>", "record each place over time").argParser(positiveDuration).conflicts("sweep"),
    )
    .option("--out <directory>", "write CSV files, SVG plots and the drawing there")
    .option("--json", "print one JSON document")
    .addOption(new Option("--csv", "print CSV").conflicts("json"))
    .addOption(
      new Option("--dot", "print the net for Graphviz, and run nothing").conflicts(["json", "csv", "sweep", "out"]),
    )
    .addHelpText(
      "after",
      examples(
        "fuzzyscale simulate spr --instances 15 --arrivals h2 --rate 30",
        "fuzzyscale simulate cls --sweep rate=1:15:0.5 --sweep instances=2,4 --out plots",
        "fuzzyscale simulate mbs --trace requests.csv --startup 10s --time-series 1m --out day",
        "fuzzyscale simulate net.yml --set workers=4 --places",
        "fuzzyscale simulate paper --out figures",
      ),
    )
    .addHelpText("after", `\nExample nets are in ${packagePath("examples", "nets")}`)
    .action(run);
}
