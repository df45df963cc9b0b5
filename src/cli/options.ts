// Parsers for option values. Commander adds the flag's name to their messages.
import { InvalidArgumentError } from "commander";
import type { ReplicaRange } from "../core/settings.ts";
import { ADDRESS_HINT, type Address, parseAddress } from "../util/address.ts";
import { DURATION_HINT, parseDuration } from "../util/duration.ts";
import { formatDuration } from "../util/format.ts";

export function positiveDuration(text: string): number {
  const seconds = parseDuration(text);
  if (!seconds) throw new InvalidArgumentError(`Expected ${DURATION_HINT}, above zero.`);
  return seconds;
}

export function durationWithin(least: number, most: number): (text: string) => number {
  return (text) => {
    const seconds = parseDuration(text);
    if (seconds === null) throw new InvalidArgumentError(`Expected ${DURATION_HINT}.`);
    if (seconds >= least && seconds <= most) return seconds;
    throw new InvalidArgumentError(`Expected ${formatDuration(least)} to ${formatDuration(most)}.`);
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

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (!(value >= least && value <= most)) throw new InvalidArgumentError(`Expected a whole number ${range}.`);
    return value;
  };
}

export function replicaRange(most: number): (text: string) => ReplicaRange {
  return (text) => {
    const [, from, to = from] = /^(\d+)(?::(\d+))?$/.exec(text) ?? [];
    const [min, max] = [Number(from), Number(to)];
    if (min >= 1 && min <= max && max <= most) return { min, max };
    throw new InvalidArgumentError(`Expected MIN:MAX or one number, from 1 to ${most}.`);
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
