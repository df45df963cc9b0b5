// The flags of the two commands that run the router: where it listens, its limits and its queue.
import { type Command, Option } from "commander";
import type { AsyncSettings } from "../provider/async/async-calls.ts";
import { DEFAULT_LIMITS, type RouterLimits } from "../provider/router/router.ts";
import type { Address } from "../util/address.ts";
import { InputError } from "../util/errors.ts";
import { formatDuration } from "../util/format.ts";
import { address, durationWithin, wholeNumber } from "./options.ts";

export interface RouterOptions {
  readonly listen: Address;
  readonly maxWait: number;
  readonly callTimeout: number;
  readonly maxCalls: number;
  readonly queue?: string;
  readonly queueListen?: Address;
}

function duration(flags: string, help: string, seconds: number): Option {
  return new Option(flags, help).argParser(durationWithin(0.01, 86_400)).default(seconds, formatDuration(seconds));
}

export function addRouterOptions(command: Command): Command {
  const { waitSeconds, callSeconds, maxCalls } = DEFAULT_LIMITS;
  return command
    .addOption(
      new Option("--listen <address>", "where to serve; port 0 takes a free one")
        .argParser(address)
        .default({ host: "127.0.0.1", port: 8080 }, "127.0.0.1:8080"),
    )
    .addOption(duration("--max-wait <duration>", "how long a call may wait for a replica", waitSeconds))
    .addOption(duration("--call-timeout <duration>", "how long a replica may take over a call", callSeconds))
    .option("--max-calls <count>", "the open calls of one function, queued or not", wholeNumber(1), maxCalls)
    .addOption(new Option("--queue <directory>", "take async calls, and keep them here").env("FUZZYSCALE_QUEUE"))
    .addOption(
      new Option("--queue-listen <address>", "take them from a gateway too, in place of NATS")
        .env("FUZZYSCALE_QUEUE_LISTEN")
        .argParser(address),
    );
}

export function queueOf({ queue, queueListen }: RouterOptions): AsyncSettings | undefined {
  if (queueListen && !queue) throw new InputError("--queue-listen needs --queue DIRECTORY");
  return queue ? { directory: queue, address: queueListen } : undefined;
}

export function limitsOf({ maxWait, callTimeout, maxCalls }: RouterOptions): RouterLimits {
  return { waitSeconds: maxWait, callSeconds: callTimeout, maxCalls };
}
