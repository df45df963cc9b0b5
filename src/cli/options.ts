// Options that several commands share, and parsers of their values. Commander adds the flag's name to their messages.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ReplicaRange } from "../core/settings.ts";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "../traces/trace.ts";
import { ADDRESS_HINT, type Address, parseAddress } from "../util/address.ts";
import { formatDuration } from "../util/format.ts";
import { fileOrVariable, type SecretSource } from "../util/secret.ts";
import { DURATION_HINT, parseDuration } from "../util/time.ts";

export function positiveDuration(text: string): number {
  const seconds = parseDuration(text);
  if (!seconds) throw new InvalidArgumentError(`Expected ${DURATION_HINT}, above zero.`);
  return seconds;
}

export function durationWithin(min: number, max: number): (text: string) => number {
  return (text) => {
    const seconds = parseDuration(text);
    if (seconds === null) throw new InvalidArgumentError(`Expected ${DURATION_HINT}.`);
    if (seconds >= min && seconds <= max) return seconds;
    throw new InvalidArgumentError(`Expected ${formatDuration(min)} to ${formatDuration(max)}.`);
  };
}

export function numberWhere(isValid: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (Number.isFinite(value) && isValid(value)) return value;
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
}

export const positiveNumber = numberWhere((value) => value > 0, "a number above zero");

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (!(value >= min && value <= max)) throw new InvalidArgumentError(`Expected a whole number ${range}.`);
    return value;
  };
}

export function replicaRange(limit: number): (text: string) => ReplicaRange {
  return (text) => {
    const [, from, to = from] = /^(\d+)(?::(\d+))?$/.exec(text) ?? [];
    const [min, max] = [Number(from), Number(to)];
    if (min >= 1 && min <= max && max <= limit) return { min, max };
    throw new InvalidArgumentError(`Expected MIN:MAX or one number, from 1 to ${limit}.`);
  };
}

export function address(text: string): Address {
  const parsed = parseAddress(text);
  if (!parsed) throw new InvalidArgumentError(`Expected ${ADDRESS_HINT}.`);
  return parsed;
}

/** For a flag that may be given several times. */
export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** For names with commas between them, which may also be given in several flags. */
export function nameList(text: string, earlier?: readonly string[] | true): string[] {
  return [...(typeof earlier === "object" ? earlier : []), ...text.split(",").map((name) => name.trim())];
}

export const PASSWORD_VARIABLE = "FUZZYSCALE_GATEWAY_PASSWORD";

/** `--password-file`, or else the environment. */
export function gatewayPassword(file: string | undefined): SecretSource | undefined {
  return fileOrVariable(file, PASSWORD_VARIABLE);
}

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
    new Option("--date-order <order>", "how to read 01/02/24").choices(DATE_ORDERS),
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
