import { hostname } from "node:os";
import { type Command, Option } from "commander";
import { runAgent } from "../../adapters/agent/agent.ts";
import { hostAt } from "../../adapters/agent/host.ts";
import { DEFAULT_INTERVAL, MAX_INTERVAL } from "../../adapters/agent/report.ts";
import { ID_HINT, isId } from "../../adapters/mqtt/messages.ts";
import { stopSignal } from "../../util/async.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration, quote } from "../../util/format.ts";
import { stderrLog } from "../../util/plain-log.ts";
import { type BrokerFlags, brokerOf, withBrokerFlags } from "../broker-options.ts";
import { positiveDuration } from "../options.ts";
import { examples } from "../output.ts";

interface Flags extends BrokerFlags {
  readonly name: string;
  readonly interval: number;
}

async function run({ name, interval, ...flags }: Flags): Promise<void> {
  if (!isId(name)) throw new InputError(`${quote(name)} cannot name a node; give --name ${ID_HINT}`);
  if (interval > MAX_INTERVAL) throw new InputError(`--interval must be at most ${formatDuration(MAX_INTERVAL)}`);
  const host = hostAt("/", "vcgencmd");
  await runAgent({ broker: brokerOf(flags), name, interval, host, signal: stopSignal(), log: stderrLog });
}

export function define(command: Command): void {
  withBrokerFlags(command)
    .addOption(new Option("--name <name>", "the node's name").default(hostname(), "the host name"))
    .addOption(
      new Option("--interval <time>", "time between reports")
        .argParser(positiveDuration)
        .default(DEFAULT_INTERVAL, `${DEFAULT_INTERVAL}s`),
    )
    .addHelpText(
      "after",
      examples("fuzzyscale agent --broker mqtt://manager.local:1883 --user node --password-file password"),
    )
    .action(run);
}
