import type { Command } from "commander";
import { loadCluster } from "../../../cluster/cluster-file.ts";
import { withManager } from "../../../cluster/remote.ts";
import { findService } from "../../../cluster/services.ts";
import { openTunnel, type Route, type Tunnel } from "../../../cluster/tunnel.ts";
import { Failure, messageOf } from "../../../support/errors.ts";
import { aborted, stopSignal } from "../../../support/signals.ts";
import { wholeNumber } from "../../options.ts";
import { note, printTable } from "../../output.ts";
import { fileOption } from "./file-option.ts";

const DAEMON_PORT = 9470;
const PROMETHEUS_PORT = 9090;

interface Flags {
  readonly file: string;
  readonly daemonPort: number;
  readonly prometheusPort: number;
}

async function run({ file, daemonPort, prometheusPort }: Flags): Promise<void> {
  const routes: Route[] = [
    { service: "daemon", port: DAEMON_PORT, localPort: daemonPort },
    { service: "prometheus", port: PROMETHEUS_PORT, localPort: prometheusPort },
  ];
  await withManager(loadCluster(file), async (manager) => {
    const stop = stopSignal();
    // This logs in, so that ssh asks its questions now and not at the first connection.
    await findService(manager, "daemon");
    const tunnels = new Map<string, Tunnel>();
    try {
      for (const route of routes) {
        const tunnel = await openTunnel(manager, route, note).catch((error: unknown) => {
          throw new Failure(`${messageOf(error)}; give another with --${route.service}-port`);
        });
        tunnels.set(route.service, tunnel);
      }
      printTable([...tunnels].map(([service, { url }]) => [service, url]));
      note("Open until you press Ctrl-C.");
      await aborted(stop);
    } finally {
      for (const tunnel of tunnels.values()) tunnel.close();
    }
  });
}

export function defineOpen(command: Command): void {
  const port = wholeNumber(0, 65535);
  command
    .description("reach the daemon and Prometheus from this computer")
    .option("--daemon-port <port>", "the daemon's port here, 0 for any", port, DAEMON_PORT)
    .option("--prometheus-port <port>", "Prometheus's port here, 0 for any", port, PROMETHEUS_PORT)
    .addOption(fileOption())
    .addHelpText("after", "\nExample:\n  fuzzyscale cluster open --prometheus-port 19090")
    .action(run);
}
