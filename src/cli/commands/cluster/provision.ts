// The commands that go through Ansible.
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { inventoryOf, runPlaybook } from "../../../setup/cluster/playbook.ts";
import { causeOf, InputError } from "../../../util/errors.ts";
import { examples } from "../../output.ts";

/** The absolute path of a file that Ansible will read, which would look for a relative one beside its playbooks. */
function readablePath(file: string): string {
  let length: number;
  try {
    const descriptor = openSync(file, "r");
    try {
      length = readSync(descriptor, Buffer.alloc(1));
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw new InputError(`${file}: cannot read it: ${causeOf(error)}`);
  }
  if (length === 0) throw new InputError(`${file}: it is empty`);
  return resolve(file);
}

export function defineInventory(command: Command): void {
  command
    .description("print the cluster's Ansible inventory")
    .addHelpText("after", examples("fuzzyscale cluster inventory > inventory.yml"))
    .action(({ file }: { file: string }) => {
      process.stdout.write(inventoryOf(loadCluster(file)));
    });
}

interface UpFlags {
  readonly file: string;
  readonly check?: boolean;
  readonly config?: string;
  readonly network?: string;
  readonly broker?: string;
}

function daemonOnlyVariables({ config, network, broker }: UpFlags): Record<string, string> {
  if (network === undefined && broker === undefined) return {};
  if (!network || !broker || !config)
    throw new InputError("to add only the daemon and agents, give all of --network, --broker and --config");
  if (!/^\w[\w.-]*$/.test(network)) throw new InputError("--network: expected a name from `docker network ls`");
  if (!/^mqtts?:\/\/[\w.-]+(:\d+)?$/.test(broker))
    throw new InputError("--broker: expected an address without a login, such as mqtt://broker:1883");
  return { fuzzyscale_network: network, fuzzyscale_broker: broker };
}

async function runUp(flags: UpFlags): Promise<void> {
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
    .addHelpText("after", examples("fuzzyscale cluster up --check", "fuzzyscale cluster up"))
    .action(runUp);
}

export function defineDown(command: Command): void {
  command
    .description("remove the stack, and keep the swarm, the secrets, the knowledge and the history")
    .addHelpText("after", examples("fuzzyscale cluster down"))
    .action(({ file }: { file: string }) => runPlaybook(loadCluster(file), { playbook: "down" }));
}

export function defineBackup(command: Command): void {
  command
    .description("copy the manager's secrets, settings, knowledge and history into one file")
    .argument("<archive>", "the .tar.gz file to write")
    .addHelpText("after", examples("fuzzyscale cluster backup manager.tar.gz"))
    .action(async (archive: string, { file }: { file: string }) => {
      const cluster = loadCluster(file);
      if (existsSync(archive)) throw new InputError(`${archive}: it exists already; choose another name`);
      await runPlaybook(cluster, { playbook: "backup", variables: { fuzzyscale_backup: resolve(archive) } });
    });
}

export function defineRestore(command: Command): void {
  command
    .description("put a backup on a freshly written manager, and bring the cluster up")
    .argument("<archive>", "a file from `cluster backup`")
    .addHelpText("after", examples("fuzzyscale cluster restore manager.tar.gz"))
    .action((archive: string, { file }: { file: string }) =>
      runPlaybook(loadCluster(file), { playbook: "restore", variables: { fuzzyscale_backup: readablePath(archive) } }),
    );
}
