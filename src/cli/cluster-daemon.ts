// The daemon of a cluster, reached over SSH.
import { loadCluster } from "../setup/cluster/cluster-file.ts";
import { held } from "../setup/cluster/logins.ts";
import { withManager } from "../setup/cluster/remote.ts";
import { containerOf } from "../setup/cluster/services.ts";
import { DAEMON_PORT, readDaemonSecret, readStackDaemon } from "../setup/cluster/stack-daemon.ts";
import { openTunnel, portOf } from "../setup/cluster/tunnel.ts";
import { Failure } from "../util/errors.ts";
import { Unreachable } from "../util/http-client.ts";
import type { SecretSource } from "../util/secret.ts";

export interface ClusterDaemon {
  readonly url: string;
  token(): Promise<SecretSource | undefined>;
  /** A dropped connection says nothing of why, and names the tunnel's address. The manager's side knows. */
  explained(error: unknown): unknown;
}

export function withClusterDaemon<T>(file: string, work: (daemon: ClusterDaemon) => Promise<T>): Promise<T> {
  return withManager(loadCluster(file), async (manager) => {
    // This logs in, so that ssh asks its questions before a request's time runs.
    await containerOf(manager, "daemon");
    const warnings: string[] = [];
    const tunnel = await openTunnel(manager, portOf(manager, "daemon", DAEMON_PORT), (text) => {
      warnings[0] = text;
    });
    const silent = `the daemon on ${manager.name} does not answer; see \`fuzzyscale cluster logs\``;
    try {
      return await work({
        url: tunnel.url,
        async token() {
          const { token } = (await readStackDaemon(manager)).config.api;
          return token && held(await readDaemonSecret(manager, token));
        },
        explained: (error) => (error instanceof Unreachable ? new Failure(warnings.pop() ?? silent) : error),
      });
    } finally {
      tunnel.close();
    }
  });
}
