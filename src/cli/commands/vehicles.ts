import { type Command, InvalidArgumentError, Option } from "commander";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { FcdReader, looksLikeXml } from "../../traffic/fcd/reader.ts";
import { replayFcd } from "../../traffic/fcd/replay.ts";
import {
  generatedTrace,
  type LoadPlan,
  type PlaybackFlags,
  type ShapeFlags,
  shapePlan,
  tracePlan,
} from "../../traffic/load.ts";
import { MAX_VEHICLES } from "../../traffic/messages.ts";
import { ARRIVALS, type Arrivals } from "../../traffic/schedule.ts";
import {
  type DriveOptions,
  type Progress,
  REPLY_TIMEOUT,
  runVehicles,
  type VehicleResult,
} from "../../traffic/vehicles.ts";
import { stopSignal } from "../../util/async.ts";
import { InputError } from "../../util/errors.ts";
import { countOf, formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import { printTable } from "../../util/terminal.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { type BrokerFlags, brokerOf, withBrokerFlags } from "../broker-options.ts";
import { addTraceOptions, positiveDuration, positiveNumber, wholeNumber } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { liveLine, liveLog, progressText } from "../progress.ts";
import { MissingChoice } from "../usage-errors.ts";

export interface Flags extends BrokerFlags, TraceOptions, ShapeFlags, PlaybackFlags {
  readonly day?: true;
  readonly trace?: string;
  readonly fcd?: string;
  readonly arrivals?: Arrivals;
  readonly seed: number;
  readonly objective: number;
  readonly json?: true;
}

function counts(text: string): number[] {
  const values = text.split(",").map((part) => (part.trim() === "" ? Number.NaN : Number(part)));
  if (values.length > 1 && values.every((value) => value >= 0) && values.some((value) => value > 0)) return values;
  throw new InvalidArgumentError("Expected two or more numbers of vehicles, such as 0,200, not all zero.");
}

function addVehicleOptions(command: Command): Command {
  const number = (flags: string, description: string): Option =>
    new Option(flags, description).argParser(positiveNumber);
  const shapes = ["count", "ramp", "steps"];
  const loads = [
    number("--count <n>", "a fixed number of vehicles"),
    new Option("--ramp <n,n,…>", "change evenly from each number of vehicles to the next").argParser(counts),
    new Option("--steps <n,n,…>", "hold each number of vehicles for an equal time").argParser(counts),
    new Option("--day", "a generated day with two rush hours"),
    new Option("--fcd <file>", "SUMO floating-car XML, plain or gzip: a status for each vehicle record"),
    new Option("--trace <file>", "a trace of counts or rates"),
  ];
  const loadsBut = (name: string): string[] => loads.map((load) => load.name()).filter((other) => other !== name);
  withBrokerFlags(command);
  for (const load of loads) command.addOption(load.conflicts(loadsBut(load.name())));
  const firstTraceOption = command.options.length;
  for (const option of addTraceOptions(command).options.slice(firstTraceOption)) option.conflicts(loadsBut("trace"));
  return command
    .option("--duration <time>", "how long to send; without --speed, a day or trace is fitted to it", positiveDuration)
    .addOption(number("--speed <factor>", "play the day or file this many times as fast").conflicts(shapes))
    .addOption(number("--scale <factor>", "multiply the day or trace").conflicts([...shapes, "fcd", "peak"]))
    .addOption(number("--peak <n>", "scale the day or trace to this many vehicles").conflicts([...shapes, "fcd"]))
    .addOption(
      new Option("--arrivals <kind>", "when statuses are sent; h2 is in bursts (default: periodic)")
        .choices(ARRIVALS)
        .conflicts("fcd"),
    )
    .option("--seed <n>", "the same seed gives the same schedule", wholeNumber(0), 1)
    .addOption(
      new Option("--objective <time>", "a reply that takes longer is late")
        .argParser(positiveDuration)
        .default(2, "2s"),
    )
    .option("--json", "print the result as JSON");
}

const time = (seconds: number | null): string => (seconds === null ? "unknown" : formatDuration(seconds));

function progressSummary({ vehicles, recentLatency }: Progress): string {
  return `${vehicles} driving, ${recentLatency === null ? "no replies" : formatDuration(recentLatency)}`;
}

function resultRows(result: VehicleResult, objective: number): [string, string][] {
  return [
    ["sent", String(result.sent)],
    ["answered", String(result.answered)],
    ["unanswered", String(result.unanswered)],
    [`late (over ${formatDuration(objective)})`, result.lateShare === null ? "unknown" : formatShare(result.lateShare)],
    ["mean roundtrip", time(result.meanLatency)],
    ...Object.entries(result.percentiles).map(([name, value]): [string, string] => [`${name} roundtrip`, time(value)]),
    ["longest roundtrip", time(result.maxLatency)],
  ];
}

/** What a reader must know before trusting the figures. */
function warningsOf({ answered, unanswered, generator }: VehicleResult): string[] {
  const warnings = [];
  if (unanswered > 0 && answered === 0) {
    warnings.push(
      "nothing was answered; check that a gatherer runs on this broker and that its ACL allows traffic/vehicles/#",
    );
  }
  if (generator.bottleneck) {
    warnings.push(
      `the generator was the bottleneck, so the figures do not show the cluster's limit: statuses went out ` +
        `${time(generator.meanDelay)} late on average, and 1 % over ${time(generator.p99Delay)} late; ` +
        "lower the load, or send it from a less busy machine or from several",
    );
  }
  return warnings;
}

const REDRAW_SECONDS = 0.25;

async function planOf(flags: Flags): Promise<LoadPlan> {
  const { day, trace, seed } = flags;
  if (day) return tracePlan(generatedTrace(1, seed), "the day", flags);
  if (trace !== undefined) {
    if (await looksLikeXml(trace)) {
      throw new InputError(`${trace}: this is XML and not a trace of counts; for SUMO's floating-car output use --fcd`);
    }
    return tracePlan(await readTrace(trace, flags), trace, flags);
  }
  const plan = shapePlan(flags);
  if (plan) return plan;
  throw new MissingChoice("give the load: --count N, --ramp N,N, --steps N,N, --day, --trace FILE or --fcd FILE");
}

/** `shareAt` says how much of the run is done, or null if that is unknown. */
function driveOptions(flags: Flags, shareAt: (elapsed: number) => number | null): DriveOptions {
  const { objective, seed } = flags;
  const began = monotonicSeconds();
  let drawn = -Infinity;
  const onProgress = (progress: Progress): void => {
    if (monotonicSeconds() - drawn < REDRAW_SECONDS) return;
    drawn = monotonicSeconds();
    const share = shareAt(progress.elapsed);
    const done = share === null ? formatDuration(drawn - began) : progressText(share, drawn - began);
    liveLine.show(`${done}; ${progressSummary(progress)}`);
  };
  const timeout = Math.max(REPLY_TIMEOUT, objective);
  return { broker: brokerOf(flags), objective, timeout, seed, signal: stopSignal(), onProgress, log: liveLog };
}

async function generate(flags: Flags): Promise<VehicleResult> {
  const { load, duration, peak } = await planOf(flags);
  if (peak > MAX_VEHICLES) {
    throw new InputError(
      `the load peaks at ${formatNumber(peak)} vehicles and the limit is ${MAX_VEHICLES}; lower the count, --scale or --peak`,
    );
  }
  const options = driveOptions(flags, (elapsed) => elapsed / duration);
  note(`driving for ${formatDuration(duration)}; vehicles at the peak: ${formatNumber(peak)}`);
  return runVehicles({ ...options, load, duration, arrivals: flags.arrivals });
}

async function replay(file: string, flags: Flags): Promise<VehicleResult> {
  const { speed = 1, duration = Infinity } = flags;
  const reader = new FcdReader(file);
  const options = driveOptions(flags, (elapsed) => Math.max(reader.share ?? 0, elapsed / duration) || null);
  const { result, fault } = await replayFcd(reader, { ...options, speed, duration });
  if (reader.skipped > 0) liveLine.keep(`left out ${countOf(reader.skipped, "record")} of persons and containers`);
  if (!fault) return result;
  // After an error stdout stays empty.
  liveLine.keep("up to the fault in the file:");
  for (const [label, value] of resultRows(result, flags.objective)) note(`  ${label}: ${value}`);
  for (const warning of warningsOf(result)) note(warning);
  throw fault;
}

async function run(flags: Flags): Promise<void> {
  const running = flags.fcd === undefined ? generate(flags) : replay(flags.fcd, flags);
  const result = await running.finally(() => liveLine.show(""));
  for (const warning of warningsOf(result)) note(warning);
  if (flags.json) printJson(result);
  else printTable(resultRows(result, flags.objective));
}

export function define(command: Command): void {
  addVehicleOptions(command)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale vehicles --broker mqtt://manager.local:1883 --day --duration 10m --peak 60",
        "fuzzyscale vehicles --broker mqtt://manager.local:1883 --ramp 0,500 --arrivals h2",
        "fuzzyscale vehicles --broker mqtt://manager.local:1883 --fcd city.xml.gz --speed 10",
      ),
    )
    .action(run);
}
