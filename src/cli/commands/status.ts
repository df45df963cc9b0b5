import { type Command, Option } from "commander";
import type { Status } from "../../daemon/status.ts";
import { Failure } from "../../util/errors.ts";
import { stopSignal } from "../../util/signals.ts";
import { addDaemonOptions, type DaemonAddressOptions, withDaemon } from "../daemon-client.ts";
import { examples } from "../help.ts";
import { printJson } from "../output.ts";
import { screenWidth } from "../screen-text.ts";
import { render, reportOf } from "../status/report.ts";
import { watch } from "../status/watch.ts";

interface Options extends DaemonAddressOptions {
  readonly watch?: boolean;
  readonly json?: boolean;
}

/** A laptop is often upgraded before its cluster. */
function showable(status: Status): Status {
  if (typeof status.age === "number") return status;
  throw new Failure("the daemon is older than this command; upgrade it, or give --json to print what it says");
}

function run(options: Options): Promise<void> {
  return withDaemon(options, async (ask) => {
    const stop = options.watch ? stopSignal() : undefined;
    const read = (): Promise<Status> => ask<Status>({ path: "/status", expected: "dryRun", signal: stop });
    if (stop) return watch(() => read().then(showable), stop);
    const status = await read();
    if (options.json) return printJson(status);
    process.stdout.write(`${reportOf(showable(status), screenWidth()).map(render).join("\n")}\n`);
  });
}

export function define(command: Command): void {
  addDaemonOptions(command, { needsToken: false })
    .addOption(new Option("--watch", "keep it up to date until Ctrl-C").conflicts("json"))
    .option("--json", "print the daemon's /status")
    .addHelpText(
      "after",
      examples("fuzzyscale status --config fuzzyscale.yml", "fuzzyscale status --watch --cluster cluster.yml"),
    )
    .action(run);
}
