// The commands that look into a running cluster over SSH.
import type { Command } from "commander";
import { execa } from "execa";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { REGISTRY_PORT } from "../../../setup/cluster/function-image.ts";
import { Remote, withManager } from "../../../setup/cluster/remote.ts";
import { DAEMON_PORT, findService, type Login, readLogins } from "../../../setup/cluster/stack.ts";
import { openTunnel, portOf, type Tunnel } from "../../../setup/cluster/tunnel.ts";
import { aborted, stopSignal } from "../../../util/async.ts";
import { Failure, InputError, messageOf } from "../../../util/errors.ts";
import { noSuch } from "../../../util/suggest.ts";
import { printTable } from "../../../util/terminal.ts";
import { wholeNumber } from "../../options.ts";
import { examples, note, printJson } from "../../output.ts";

interface CredentialsFlags {
  readonly file: string;
  readonly json?: boolean;
}

/** A device may have the gateway user's name, so the broker's users carry a prefix. */
function nameOf({ service, user }: Login): string {
  return service === "broker" ? `mqtt-${user}` : service;
}

async function runCredentials(name: string | undefined, { file, json }: CredentialsFlags): Promise<void> {
  const cluster = loadCluster(file);
  const { address } = cluster.manager;
  const urls = {
    gateway: `http://${address}:8080`,
    broker: `mqtt://${address}:1883`,
    registry: `http://${address}:${REGISTRY_PORT}`,
    // While `cluster open` runs.
    daemon: `http://127.0.0.1:${DAEMON_PORT}`,
  };
  const logins = (await readLogins(new Remote(cluster, cluster.manager))).map((login) => ({
    name: nameOf(login),
    url: urls[login.service],
    user: login.user,
    password: login.password,
  }));
  if (name === undefined) {
    if (json) printJson(logins);
    else printTable([["LOGIN", "URL", "USER", "PASSWORD"], ...logins.map((login) => Object.values(login))]);
    return;
  }
  const login = logins.find((candidate) => candidate.name === name);
  const names = logins.map((known) => known.name);
  if (!login) throw new InputError(noSuch("login", name, names));
  if (json) printJson(login);
  else process.stdout.write(`${login.password}\n`);
}

export function defineCredentials(command: Command): void {
  command
    .description("print the logins of the gateway, the broker, the registry and the daemon")
    .argument("[login]", "print only this one's password, such as gateway or mqtt-fleet")
    .option("--json", "print JSON")
    .addHelpText("after", examples("fuzzyscale cluster credentials mqtt-fleet > fleet-password"))
    .action(runCredentials);
}

interface LogsFlags {
  readonly file: string;
  readonly follow?: boolean;
  readonly tail: number;
}

async function runLogs(name: string, { file, follow, tail }: LogsFlags): Promise<void> {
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
    .addHelpText("after", examples("fuzzyscale cluster logs gatherer --follow"))
    .action(runLogs);
}

const PROMETHEUS_PORT = 9090;

interface OpenFlags {
  readonly file: string;
  readonly daemonPort: number;
  readonly prometheusPort: number;
}

async function runOpen({ file, daemonPort, prometheusPort }: OpenFlags): Promise<void> {
  const routes = [
    { service: "daemon", port: DAEMON_PORT, localPort: daemonPort },
    { service: "prometheus", port: PROMETHEUS_PORT, localPort: prometheusPort },
  ];
  await withManager(loadCluster(file), async (manager) => {
    const stop = stopSignal();
    // This logs in, so that ssh asks its questions now and not at the first connection.
    await findService(manager, "daemon");
    const tunnels = new Map<string, Tunnel>();
    try {
      for (const { service, port, localPort } of routes) {
        const target = { ...portOf(manager, service, port), checksHost: true };
        const tunnel = await openTunnel(manager, target, note, localPort).catch((error: unknown) => {
          throw new Failure(`${messageOf(error)}; give another with --${service}-port`);
        });
        tunnels.set(service, tunnel);
      }
      printTable([...tunnels].map(([service, { url }]) => [service, url]));
      note(`The dashboard is at ${tunnels.get("daemon")?.url}/ until you press Ctrl-C.`);
      await aborted(stop);
    } finally {
      for (const tunnel of tunnels.values()) tunnel.close();
    }
  });
}

export function defineOpen(command: Command): void {
  const port = wholeNumber(0, 65535);
  command
    .description("bring the dashboard and Prometheus to this computer")
    .option("--daemon-port <port>", "the daemon's port here, 0 for any", port, DAEMON_PORT)
    .option("--prometheus-port <port>", "Prometheus's port here, 0 for any", port, PROMETHEUS_PORT)
    .addHelpText("after", examples("fuzzyscale cluster open --prometheus-port 19090"))
    .action(runOpen);
}
