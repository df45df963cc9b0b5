// Parsers for the values that only `backtest` takes.
import { InvalidArgumentError } from "commander";
import type { Outage } from "../../../analysis/backtest/cluster/scenario.ts";
import type { PerTarget } from "../../../analysis/backtest/flags.ts";
import type { Moment } from "../../../analysis/backtest/source.ts";
import { parseDuration } from "../../../util/time.ts";

export function moment(text: string): Moment {
  const back = text === "start" ? Infinity : /[a-z]$/.test(text) ? parseDuration(text) : null;
  if (back !== null) return { back };
  const [, day, clock = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:]+))?(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  const at = Date.parse(`${day}T${clock}${zone}`) / 1000;
  // Date.parse takes 30 February for a day in March.
  if (Number.isFinite(at) && new Date(`${day}`).toISOString().startsWith(`${day}`)) return { at };
  throw new InvalidArgumentError(
    "Expected a time such as 2026-01-31T08:00Z, a time before the end such as 2d, or start.",
  );
}

/** `--fail 2@6h+30m` loses node 2 six hours into the run, for half an hour. */
export function outages(text: string, earlier: readonly Outage[] = []): Outage[] {
  const [, node = "0", at = "", length] = /^(\d+)@([^+]+)(?:\+(.+))?$/.exec(text) ?? [];
  const [from, seconds] = [parseDuration(at), length === undefined ? Infinity : parseDuration(length)];
  if (Number(node) >= 1 && from !== null && seconds)
    return [...earlier, { node: Number(node), from, to: from + seconds }];
  throw new InvalidArgumentError("Expected NODE@TIME or NODE@TIME+LENGTH, such as 2@6h+30m. The first node is 1.");
}

/** A flag that may be given for each target of a cluster, as NAME=VALUE. */
export function perTarget(
  parse: (text: string) => number,
): (text: string, earlier?: PerTarget<number>) => PerTarget<number> {
  return (text, earlier = new Map()) => {
    const at = text.lastIndexOf("=");
    return new Map(earlier).set(at < 0 ? null : text.slice(0, at), parse(text.slice(at + 1)));
  };
}
