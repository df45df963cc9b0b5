import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { runPlaybook } from "../../../setup/cluster/playbook.ts";
import { InputError } from "../../../util/errors.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";
import { readablePath } from "./readable-path.ts";

interface Flags {
  readonly file: string;
  readonly check?: boolean;
  readonly config?: string;
  readonly network?: string;
  readonly broker?: string;
}

function daemonOnlyVariables({ config, network, broker }: Flags): Record<string, string> {
  if (network === undefined && broker === undefined) return {};
  if (!network || !broker || !config)
    throw new InputError("to add only the daemon and agents, give all of --network, --broker and --config");
  if (!/^\w[\w.-]*$/.test(network)) throw new InputError("--network: expected a name from `docker network ls`");
  if (!/^mqtts?:\/\/[\w.-]+(:\d+)?$/.test(broker))
    throw new InputError("--broker: expected an address without a login, such as mqtt://broker:1883");
  return { fuzzyscale_network: network, fuzzyscale_broker: broker };
}

async function run(flags: Flags): Promise<void> {
  const cluster = loadCluster(flags.file);
  const variables = daemonOnlyVariables(flags);
  if (flags.config !== undefined) variables.fuzzyscale_config = readablePath(flags.config);
  await runPlaybook(cluster, { playbook: "up", variables, check: flags.check });
}

export function defineUp(command: Command): void {
  command
    .description("make the nodes match the cluster file: Docker, the swarm, secrets, images and the stack")
    .option("--check", "list the changes, and make none")
    .option("--config <file>", "the daemon's config (default: the one given last, or else the stack's)")
    .option("--network <name>", "add only the daemon and agents, on this network of your own OpenFaaS")
    .option("--broker <url>", "with --network: the broker that the agents report to")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster up --check", "fuzzyscale cluster up"))
    .action(run);
}
