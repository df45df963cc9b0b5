import { type Command, Option } from "commander";
import { stderrLog } from "../../mqtt/log.ts";
import { InputError } from "../../support/errors.ts";
import { formatDuration, formatNumber, formatShare } from "../../support/format.ts";
import { stopSignal } from "../../support/signals.ts";
import { readTrace } from "../../traces/read-trace.ts";
import { fixedLoad, generatedTrace, type Load, peakOf, spanOf, traceLoad } from "../../traffic/load.ts";
import { type Progress, runVehicles, type Tally } from "../../traffic/vehicles.ts";
import { type BrokerFlags, brokerOf, withBrokerFlags } from "../broker-options.ts";
import { positiveDuration, positiveNumber } from "../options.ts";
import { note, printJson, printTable } from "../output.ts";

interface Flags extends BrokerFlags {
  readonly count?: number;
  readonly day?: true;
  readonly trace?: string;
  readonly column?: string;
  readonly duration?: number;
  readonly speed?: number;
  readonly scale?: number;
  readonly peak?: number;
  readonly objective: number;
  readonly json?: true;
}

interface Run {
  readonly load: Load;
  readonly duration: number;
  readonly peak: number;
}

const DEFAULT_DURATION = 60;
const MAX_VEHICLES = 100_000;
/** The last bucket of the roundtrip histogram. */
const TIMEOUT_SECONDS = 10;

async function runOf(flags: Flags): Promise<Run> {
  if (flags.count !== undefined) {
    return { load: fixedLoad(flags.count), duration: flags.duration ?? DEFAULT_DURATION, peak: flags.count };
  }
  if (flags.trace === undefined && !flags.day) throw new InputError("give the load: --count N, --day or --trace FILE");
  const trace = flags.trace === undefined ? generatedTrace(1) : await readTrace(flags.trace, { column: flags.column });
  const [span, peak] = [spanOf(trace), peakOf(trace)];
  if (peak === 0) throw new InputError(`${flags.trace}: every value is zero, so there is nothing to send`);
  const speed = flags.speed ?? span / (flags.duration ?? span);
  const scale = flags.peak === undefined ? (flags.scale ?? 1) : flags.peak / peak;
  const duration = Math.min(flags.duration ?? Infinity, span / speed);
  return { load: traceLoad(trace, { speed, scale }), duration, peak: flags.peak ?? peak * scale };
}

function showProgress({ elapsed, vehicles, sent, answered, recentLatency }: Progress): void {
  const roundtrip = recentLatency === null ? "no replies" : `roundtrip ${formatDuration(recentLatency)}`;
  const line = `${formatDuration(elapsed)}: ${vehicles} on the road, ${answered} of ${sent} answered, ${roundtrip}`;
  process.stderr.write(`\r\x1b[K${line}`);
}

function printTally(tally: Tally, objective: number): void {
  const shown = (value: number | null, format: (value: number) => string): string =>
    value === null ? "unknown" : format(value);
  printTable([
    ["sent", String(tally.sent)],
    ["answered", String(tally.answered)],
    ["unanswered", String(tally.unanswered)],
    [`late (over ${formatDuration(objective)})`, shown(tally.lateShare, formatShare)],
    ["mean roundtrip", shown(tally.meanLatency, formatDuration)],
    ["longest roundtrip", shown(tally.maxLatency, formatDuration)],
  ]);
}

async function run(flags: Flags): Promise<void> {
  const broker = brokerOf(flags);
  const { load, duration, peak } = await runOf(flags);
  if (peak > MAX_VEHICLES) {
    throw new InputError(
      `the load peaks at ${formatNumber(peak)} vehicles and the limit is ${MAX_VEHICLES}; lower --count, --scale or --peak`,
    );
  }
  note(`driving for ${formatDuration(duration)}; vehicles at the peak: ${formatNumber(peak)}`);
  const live = process.stderr.isTTY;
  const tally = await runVehicles({
    broker,
    load,
    duration,
    objective: flags.objective,
    timeout: Math.max(TIMEOUT_SECONDS, flags.objective),
    seed: 1,
    signal: stopSignal(),
    onProgress: live ? showProgress : undefined,
    log: stderrLog,
  });
  if (live) process.stderr.write("\r\x1b[K");
  if (tally.unanswered > 0 && tally.answered === 0) {
    note("nothing was answered; check that a gatherer runs on this broker and that its ACL allows traffic/vehicles/#");
  }
  if (flags.json) printJson(tally);
  else printTally(tally, flags.objective);
}

export function define(command: Command): void {
  const number = (flags: string, description: string): Option =>
    new Option(flags, description).argParser(positiveNumber);
  withBrokerFlags(command)
    .addOption(
      number("--count <n>", "a fixed number of vehicles").conflicts(["day", "trace", "speed", "scale", "peak"]),
    )
    .addOption(new Option("--day", "a generated day with two rush hours").conflicts("trace"))
    .option("--trace <file>", "a CSV trace of counts or rates")
    .addOption(new Option("--column <name>", "the trace's value column").conflicts(["count", "day"]))
    .option("--duration <time>", "how long to send; without --speed, a day or trace is fitted to it", positiveDuration)
    .addOption(number("--speed <factor>", "play the day or trace this many times as fast"))
    .addOption(number("--scale <factor>", "multiply the load").conflicts("peak"))
    .addOption(number("--peak <n>", "scale the load to this many vehicles at its busiest"))
    .addOption(
      new Option("--objective <time>", "a reply that takes longer is late")
        .argParser(positiveDuration)
        .default(2, "2s"),
    )
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      "\nExample:\n  fuzzyscale vehicles --broker mqtt://manager.local:1883 --day --duration 10m --peak 60",
    )
    .action(run);
}
