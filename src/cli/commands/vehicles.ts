import type { Command } from "commander";
import { readTrace } from "../../traces/read-trace.ts";
import type { DriveOptions, Progress, VehicleResult } from "../../traffic/drive.ts";
import { FcdReader } from "../../traffic/fcd/reader.ts";
import { replayFcd } from "../../traffic/fcd/replay.ts";
import { looksLikeXml } from "../../traffic/fcd/source.ts";
import { generatedTrace } from "../../traffic/load.ts";
import { MAX_VEHICLES } from "../../traffic/messages.ts";
import { type Plan, shapePlan, tracePlan } from "../../traffic/plan.ts";
import { runVehicles } from "../../traffic/vehicles.ts";
import { caveatsOf, progressWords, resultRows } from "../../traffic/wording.ts";
import { stopSignal } from "../../util/async.ts";
import { InputError } from "../../util/errors.ts";
import { countOf, formatDuration, formatNumber } from "../../util/format.ts";
import { printTable } from "../../util/terminal.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { brokerOf } from "../broker-options.ts";
import { examples, note, printJson } from "../output.ts";
import { liveLine, liveLog, progressText } from "../progress.ts";
import { MissingChoice } from "../usage-errors.ts";
import { addVehicleOptions, type Flags } from "./vehicles/options.ts";

/** The last bucket of the roundtrip histogram. */
const TIMEOUT_SECONDS = 10;
const REDRAW_SECONDS = 0.25;

async function planOf(flags: Flags): Promise<Plan> {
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
    liveLine.show(`${done}; ${progressWords(progress)}`);
  };
  const timeout = Math.max(TIMEOUT_SECONDS, objective);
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
  for (const caveat of caveatsOf(result)) note(caveat);
  throw fault;
}

async function run(flags: Flags): Promise<void> {
  const running = flags.fcd === undefined ? generate(flags) : replay(flags.fcd, flags);
  const result = await running.finally(() => liveLine.show(""));
  for (const caveat of caveatsOf(result)) note(caveat);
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
