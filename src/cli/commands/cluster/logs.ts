import type { Command } from "commander";
import { execa } from "execa";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { Remote } from "../../../setup/cluster/remote.ts";
import { findService } from "../../../setup/cluster/services.ts";
import { wholeNumber } from "../../options.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";

interface Flags {
  readonly file: string;
  readonly follow?: boolean;
  readonly tail: number;
}

async function run(name: string, { file, follow, tail }: Flags): Promise<void> {
  const cluster = loadCluster(file);
  const manager = new Remote(cluster, cluster.manager);
  const service = await findService(manager, name);
  const logs = ["docker", "service", "logs", "--tail", String(tail), ...(follow ? ["--follow"] : []), service];
  // Most services log to stderr, which a pipe into grep would miss.
  const command = ["sh", "-c", 'exec "$@" 2>&1', "sh", ...logs];
  const ssh = execa("ssh", manager.sshArguments(command), {
    stdin: "ignore",
    buffer: { stdout: false },
    reject: false,
  });
  ssh.stdout.pipe(process.stdout);
  const result = await ssh;
  if (result.failed) throw manager.failure(`read the log of ${name}`, result);
}

export function defineLogs(command: Command): void {
  command
    .description("print the log of a service or a function, from every node")
    .argument("[service]", "a service of the stack, or a function", "daemon")
    .option("--follow", "keep printing new lines")
    .option("--tail <lines>", "start with this many lines of each replica", wholeNumber(0), 100)
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster logs gatherer --follow"))
    .action(run);
}
