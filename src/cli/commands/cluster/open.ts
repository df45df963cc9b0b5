import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { withManager } from "../../../setup/cluster/remote.ts";
import { findService } from "../../../setup/cluster/services.ts";
import { DAEMON_PORT } from "../../../setup/cluster/stack-daemon.ts";
import { openTunnel, portOf, type Tunnel } from "../../../setup/cluster/tunnel.ts";
import { aborted, stopSignal } from "../../../util/async.ts";
import { Failure, messageOf } from "../../../util/errors.ts";
import { printTable } from "../../../util/terminal.ts";
import { wholeNumber } from "../../options.ts";
import { examples, note } from "../../output.ts";
import { fileOption } from "./file-option.ts";

const PROMETHEUS_PORT = 9090;

interface Flags {
  readonly file: string;
  readonly daemonPort: number;
  readonly prometheusPort: number;
}

async function run({ file, daemonPort, prometheusPort }: Flags): Promise<void> {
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
        const tunnel = await openTunnel(manager, portOf(manager, service, port), note, localPort).catch(
          (error: unknown) => {
            throw new Failure(`${messageOf(error)}; give another with --${service}-port`);
          },
        );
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
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster open --prometheus-port 19090"))
    .action(run);
}
