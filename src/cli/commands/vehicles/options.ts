import { type Command, InvalidArgumentError, Option } from "commander";
import type { TraceOptions } from "../../../traces/read-trace.ts";
import type { Fit, Shape } from "../../../traffic/plan.ts";
import { ARRIVALS, type Arrivals } from "../../../traffic/schedule.ts";
import { type BrokerFlags, withBrokerFlags } from "../../broker-options.ts";
import { addTraceOptions, positiveDuration, positiveNumber, wholeNumber } from "../../options.ts";

export interface Flags extends BrokerFlags, TraceOptions, Shape, Fit {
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

export function addVehicleOptions(command: Command): Command {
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
