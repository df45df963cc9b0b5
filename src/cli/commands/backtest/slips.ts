// What a newcomer is likely to type for something else.
import type { Command } from "commander";
import { CONTENDER_NAMES } from "../../../analysis/backtest/contenders.ts";
import { remark } from "../../../util/terminal.ts";

/** From so many seconds, a number without a unit was more likely meant as milliseconds. */
const IMPLAUSIBLE = { "service-time": 10, objective: 50, startup: 1000, timeout: 1000 } as const;

export function watchForSlips(command: Command): void {
  for (const [flag, least] of Object.entries(IMPLAUSIBLE))
    command.on(`option:${flag}`, (text: string) => {
      const value = text.slice(text.lastIndexOf("=") + 1).trim();
      if (Number(value) >= least) remark(`--${flag} ${text} means ${value} seconds; did you mean ${value}ms?`);
    });
}

/** `hpa` alone is one of its metrics, and reads as if it were all of them. */
export function metricsLeftOut(asked: readonly string[], run: readonly string[]): string[] {
  return [...new Set(asked)].flatMap((name) => {
    const kin = CONTENDER_NAMES.filter((one) => one.startsWith(`${name}:`));
    const [taken, left] = [kin.filter((one) => run.includes(one)), kin.filter((one) => !run.includes(one))];
    return left.length > 0
      ? `--policy runs only ${taken.join(", ")} of ${name}; for the rest, add ${left.join(",")}.`
      : [];
  });
}
