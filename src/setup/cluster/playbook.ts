// Runs Ansible on the cluster, with an inventory made from the cluster file.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { stopSignal } from "../../util/async.ts";
import { type Output, takesColour } from "../../util/colour.ts";
import { Failure } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { findProgram } from "../../util/processes.ts";
import { type Cluster, type ClusterNode, hostOf } from "./cluster-file.ts";
import { pythonYaml } from "./python-yaml.ts";

/** The Ansible inventory. The groups have an underscore, which no host name has, so the two never clash. */
export function inventoryOf(cluster: Cluster): string {
  const group = (role: ClusterNode["role"]): object => ({
    hosts: new Map(
      cluster.nodes.filter((node) => node.role === role).map((node) => [node.name, { ansible_host: hostOf(node) }]),
    ),
  });
  const all = {
    vars: {
      ansible_user: cluster.user,
      fuzzyscale_mqtt_users: cluster.mqtt.users,
      ...(cluster.async && { fuzzyscale_async: true }),
    },
    children: {
      swarm_manager: { ...group("manager"), vars: { fuzzyscale_timezone: cluster.timezone } },
      swarm_workers: group("worker"),
    },
  };
  return variablesYaml({ all });
}

/** Ansible would run a topic or a path with {{ or {% in it as a template. */
function variablesYaml(variables: object): string {
  return pythonYaml(variables, (text) => (text.includes("{") ? "!unsafe" : undefined));
}

export interface PlaybookRun {
  readonly playbook: "up" | "down" | "backup" | "restore";
  readonly variables?: Readonly<Record<string, string>>;
  readonly check?: boolean;
}

const UNREACHABLE = 4;

/** Ansible knows no FORCE_COLOR, and takes only some values of NO_COLOR. */
function colourFor(stream: Output): Record<string, string> {
  if (!takesColour(stream)) return { NO_COLOR: "1" };
  return stream.isTTY ? {} : { ANSIBLE_FORCE_COLOR: "1" };
}

/** Runs a playbook of `ansible/` on the cluster, with Ansible's own output on the terminal. */
export async function runPlaybook(cluster: Cluster, { playbook, variables = {}, check }: PlaybookRun): Promise<void> {
  const program = findProgram("ansible-playbook");
  if (!program) throw new Failure("ansible-playbook is not installed; install ansible-core 2.14 or later");

  const stop = stopSignal();
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-"));
  try {
    const inventory = join(directory, "inventory.yml");
    const extra = join(directory, "variables.yml");
    await writeFile(inventory, inventoryOf(cluster));
    await writeFile(extra, variablesYaml(variables));
    const args = ["-i", inventory, "-e", `@${extra}`, ...(check ? ["--check"] : [])];
    const { exitCode } = await execa(program, [...args, packagePath("ansible", `${playbook}.yml`)], {
      env: { ANSIBLE_CONFIG: packagePath("ansible", "ansible.cfg"), ...colourFor(process.stdout) },
      stdio: "inherit",
      reject: false,
      // On SIGTERM, Ansible would leave its connections open, and the manager would go on deploying.
      cancelSignal: stop,
      killSignal: "SIGINT",
    });
    if (stop.aborted) throw new Failure(`cluster ${playbook} was interrupted; run it again to finish`);
    if (exitCode === UNREACHABLE)
      throw new Failure("the nodes marked UNREACHABLE above did not answer over SSH; run this again once they do");
    if (exitCode !== 0) throw new Failure(`cluster ${playbook} did not finish; the cause is marked FAILED above`);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
