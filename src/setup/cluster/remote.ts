// Commands on the nodes, through the system's ssh, so that the user's keys, known hosts and ~/.ssh/config apply.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa, type Options } from "execa";
import { Failure } from "../../util/errors.ts";
import { type Cluster, type ClusterNode, hostOf } from "./cluster-file.ts";

const SSH_FAILED = 255;

interface Outcome {
  readonly code?: string;
  readonly exitCode?: number;
  readonly stderr?: unknown;
}

/** ssh joins its arguments into one line for the node's shell. */
function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** One node, on which commands run as root. */
export class Remote {
  readonly name: string;
  readonly #login: string;
  readonly #options: readonly string[];

  constructor(cluster: Cluster, node: ClusterNode, options: readonly string[] = []) {
    this.name = node.name;
    this.#login = `${cluster.user}@${hostOf(node)}`;
    this.#options = ["-T", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=15", ...options];
  }

  /** The arguments with which ssh runs `command`. */
  sshArguments(command: readonly string[]): string[] {
    return [...this.#options, "--", this.#login, ["sudo", "-n", ...command].map(shellWord).join(" ")];
  }

  /** What `command` prints. `purpose` completes "cannot …" in the error. */
  async run(purpose: string, command: readonly string[], options: Pick<Options, "input"> = {}): Promise<string> {
    const result = await execa("ssh", this.sshArguments(command), { input: "", ...options, reject: false });
    if (result.failed) throw this.failure(purpose, result);
    return result.stdout;
  }

  /** It never quotes stdout, which may hold a secret. */
  failure(purpose: string, { code, exitCode, stderr }: Outcome): Failure {
    if (code === "ENOENT") return new Failure("ssh is not installed; install the OpenSSH client");
    const words = (typeof stderr === "string" && stderr.trim()) || `exit status ${exitCode ?? "unknown"}`;
    if (exitCode !== SSH_FAILED) return new Failure(`${this.name}: cannot ${purpose}: ${words}`);
    return new Failure(
      `cannot reach ${this.name}: ${words}; check that it is on and that \`ssh ${this.#login}\` works`,
    );
  }

  async stopSharing(): Promise<void> {
    await execa("ssh", [...this.#options, "-O", "exit", "--", this.#login], { reject: false });
  }
}

/** Runs `work` with the manager over one shared connection, which spares each command a handshake with a Pi. */
export async function withManager<T>(cluster: Cluster, work: (manager: Remote) => Promise<T>): Promise<T> {
  // OpenSSH for Windows cannot share connections.
  if (process.platform === "win32") return work(new Remote(cluster, cluster.manager));
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-"));
  const socket = join(directory, "ssh").replaceAll("%", "%%");
  const sharing = ["-S", socket, "-o", "ControlMaster=auto", "-o", "ControlPersist=60"];
  const manager = new Remote(cluster, cluster.manager, sharing);
  try {
    return await work(manager);
  } finally {
    await manager.stopSharing();
    await rm(directory, { recursive: true, force: true });
  }
}
