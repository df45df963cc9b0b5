import { type Command, InvalidArgumentError, Option } from "commander";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "../traces/options.ts";
import { positiveDuration } from "./options.ts";

function timeZone(name: string): string {
  if (!isTimeZone(name)) throw new InvalidArgumentError(`Expected ${TIME_ZONE_HINT}.`);
  return name;
}

/** The flags that say how to read a trace. Their values are a `TraceOptions`. `traceFlag` names the trace's own. */
export function addTraceOptions(command: Command, traceFlag = "trace"): Command {
  const options = [
    new Option("--column <name>", "the value column, by name or number"),
    new Option("--time-column <name>", "the time column, by name or number"),
    new Option("--series <label>", "the one series to take, as VALUE or NAME=VALUE"),
    new Option("--sum", "add up several series, value columns or rows of one time"),
    new Option(
      "--unit <unit>",
      "a value is per interval, per second or a running total; or a row is one event",
    ).choices(UNITS),
    new Option("--step <time>", "the length of an interval").argParser(positiveDuration),
    new Option("--date-order <order>", "how to read 01/02/2024").choices(DATE_ORDERS),
    new Option("--decimal <sign>", "how to read 1,234 and 1.234").choices(DECIMALS),
    new Option("--timezone <zone>", "the zone of times that name none (default: UTC)").argParser(timeZone),
  ];
  for (const option of options)
    command.addOption(option.helpGroup("Reading a trace, where it is not clear from the file:"));
  return command.hook("preAction", () => {
    const given = options.find((option) => command.getOptionValue(option.attributeName()) !== undefined);
    if (given && command.getOptionValue(traceFlag) === undefined)
      command.error(`error: ${given.long} describes a --${traceFlag}, and none is given`);
  });
}
