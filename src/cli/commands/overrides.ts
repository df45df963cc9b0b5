// pause, pin and resume.

import type { Command } from "commander";
import type { OverrideReply } from "../../daemon/api/overrides.ts";
import { addDaemonOptions, type DaemonAddressOptions, targetPath, withDaemon } from "../daemon-client.ts";
import { positiveDuration, wholeNumber } from "../options.ts";
import { examples, note, printJson } from "../output.ts";

interface Options extends DaemonAddressOptions {
  readonly for?: number;
  readonly json?: boolean;
}

const EXAMPLES: Readonly<Record<string, string>> = {
  pause: "gatherer --for 30m --config fuzzyscale.yml",
  pin: "gatherer 6 --for 1h --cluster cluster.yml",
  resume: "gatherer --url http://HOST:9470 --token-file api-token",
};

async function override(command: Command): Promise<void> {
  const [target, replicas] = command.processedArgs as [string, number?];
  const options = command.opts<Options>();
  const path = targetPath(target, command.name());
  const body = { replicas, for: options.for };
  const reply = await withDaemon(options, (ask) => ask<OverrideReply>({ path, body, expected: "override" }));
  if (reply.warning) note(`warning: ${reply.warning}`);
  if (options.json) printJson(reply);
  else process.stdout.write(`${reply.message}\n`);
}

export function define(command: Command): void {
  const name = command.name();
  command.argument("<target>", "the target's name");
  if (name === "pin") command.argument("<replicas>", "a count within the target's bounds", wholeNumber(0));
  if (name !== "resume") command.option("--for <duration>", "resume by itself after this long", positiveDuration);
  addDaemonOptions(command, { needsToken: true })
    .option("--json", "print the daemon's reply as JSON")
    .addHelpText("after", examples(`fuzzyscale ${name} ${EXAMPLES[name]}`))
    .action(() => override(command));
}
