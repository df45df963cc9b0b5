// Parsers for option values. Commander adds the flag's name to their messages.
import { InvalidArgumentError } from "commander";
import { DURATION_HINT, parseDuration } from "../support/duration.ts";
import { formatDuration } from "../support/format.ts";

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

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (!Number.isFinite(value) || value <= 0) throw new InvalidArgumentError("Expected a number above zero.");
  return value;
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (!(value >= least && value <= most)) throw new InvalidArgumentError(`Expected a whole number ${range}.`);
    return value;
  };
}
