import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { MAX_NODES, type StarterOptions, starterFile } from "../../../setup/cluster/cluster-file.ts";
import { addressProblem, parseCidr, parseIpv4, publicKeyProblem } from "../../../setup/cluster/values.ts";
import { causeOf, InputError } from "../../../util/errors.ts";
import { writeNewFile } from "../../../util/files.ts";
import { countOf } from "../../../util/format.ts";
import { wholeNumber } from "../../options.ts";
import { examples, note, schemaLine } from "../../output.ts";

interface Flags {
  readonly file: string;
  readonly manager: string;
  readonly gateway: string;
  readonly workers: number;
  readonly sshKey?: string;
}

function networkOf({ manager, gateway }: Flags): Pick<StarterOptions, "subnet" | "gateway" | "managerAddress"> {
  const cidr = parseCidr(manager);
  if (!cidr) throw new InputError("--manager: expected an address with its prefix length, such as 192.168.1.50/24");
  if (!parseIpv4(gateway))
    throw new InputError("--gateway: expected an IPv4 address, your router's, such as 192.168.1.1");
  for (const [flag, address] of Object.entries({ manager: cidr.address, gateway })) {
    const problem = addressProblem(address, cidr.subnet);
    if (problem) throw new InputError(`--${flag}: ${problem}`);
  }
  if (cidr.address === gateway) throw new InputError(`--manager: ${gateway} belongs to the gateway; choose another`);
  return { subnet: cidr.subnet, gateway, managerAddress: cidr.address };
}

function defaultKeyFile(): string {
  const directory = join(homedir(), ".ssh");
  const file = ["ed25519", "ecdsa", "rsa"].map((type) => join(directory, `id_${type}.pub`)).find(existsSync);
  if (!file) throw new InputError(`found no public key in ${directory}; make one with ssh-keygen, or give --ssh-key`);
  return file;
}

function readKey(file: string): string {
  let line: string;
  try {
    line = readFileSync(file, "utf8").trim();
  } catch (error) {
    throw new InputError(`${file}: cannot read the key: ${causeOf(error)}`);
  }
  const problem = publicKeyProblem(line);
  if (problem) throw new InputError(`${file}: ${problem}`);
  return line;
}

async function run(flags: Flags): Promise<void> {
  const { file, workers } = flags;
  const network = networkOf(flags);
  const keyFile = flags.sshKey ?? defaultKeyFile();
  const text = schemaLine("cluster") + starterFile({ ...network, workers, sshKey: readKey(keyFile) });
  await writeNewFile(file, text);
  note(`Wrote ${file}: a manager and ${countOf(workers, "worker")}, with the key ${keyFile}.`);
  note("Look it over, then write a card for each node with `fuzzyscale cluster flash`.");
}

export function defineInit(command: Command): void {
  command
    .description("write a cluster file to start from")
    .requiredOption("--manager <address/prefix>", "the manager's fixed address, outside the router's DHCP range")
    .requiredOption("--gateway <address>", "your router's address, not an OpenFaaS gateway's")
    .option("--workers <count>", "nodes besides the manager", wholeNumber(0, MAX_NODES - 1), 2)
    .option("--ssh-key <file>", "your public key (default: the usual one in ~/.ssh)")
    .addHelpText("after", examples("fuzzyscale cluster init --manager 192.168.1.50/24 --gateway 192.168.1.1"))
    .action(run);
}
