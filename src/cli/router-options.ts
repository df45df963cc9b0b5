// The router's limits, as flags of the commands that run it.
import { type Command, Option } from "commander";
import { DEFAULT_LIMITS, type RouterLimits } from "../provider/router/router.ts";
import { formatDuration } from "../util/format.ts";
import { durationWithin, wholeNumber } from "./options.ts";

export interface RouterOptions {
  readonly maxWait: number;
  readonly callTimeout: number;
  readonly maxCalls: number;
}

function duration(flags: string, help: string, seconds: number): Option {
  return new Option(flags, help).argParser(durationWithin(0.01, 86_400)).default(seconds, formatDuration(seconds));
}

export function addRouterOptions(command: Command): Command {
  const { waitSeconds, callSeconds, maxCalls } = DEFAULT_LIMITS;
  return command
    .addOption(duration("--max-wait <duration>", "how long a call may wait for a replica", waitSeconds))
    .addOption(duration("--call-timeout <duration>", "how long a replica may take over a call", callSeconds))
    .option("--max-calls <count>", "the open calls of one function, queued or not", wholeNumber(1), maxCalls);
}

export function limitsOf({ maxWait, callTimeout, maxCalls }: RouterOptions): RouterLimits {
  return { waitSeconds: maxWait, callSeconds: callTimeout, maxCalls };
}
