// The manager's host cannot reach the overlay network, so `ssh -L` would lead nowhere. Each connection goes to an
// `nc` inside the service's own container instead, and nothing is published on the cluster.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { execa } from "execa";
import { causeOf, Failure, messageOf } from "../support/errors.ts";
import { type Remote, SSH_PROCESS } from "./remote.ts";
import { containerOf } from "./services.ts";

/** Each one is an ssh here and a docker client on a manager that may have 1 GB. A browser opens six. */
const MOST_CONNECTIONS = 16;

export interface Route {
  readonly service: string;
  /** Inside the container. */
  readonly port: number;
  /** 0 for any free one. */
  readonly localPort: number;
}

export interface Tunnel {
  readonly url: string;
  close(): void;
}

async function bridge(manager: Remote, { service, port }: Route, socket: Socket): Promise<void> {
  // Looked up each time, because a restarted service has a new container.
  const container = await containerOf(manager, service);
  if (socket.destroyed) return;
  const command = ["docker", "exec", "--interactive", container, "nc", "127.0.0.1", String(port)];
  const ssh = execa("ssh", manager.sshArguments(command), { buffer: { stdout: false }, ...SSH_PROCESS });
  socket.pipe(ssh.stdin);
  ssh.stdout.pipe(socket);
  socket.once("close", () => {
    ssh.stdout.resume();
    ssh.kill();
  });
  const result = await ssh;
  if (result.failed && result.stderr) throw manager.failure(`connect to ${service}`, result);
  // Unlike end(), this does not wait for a client that keeps its side open.
  socket.destroySoon();
}

/** Serves `route` on this machine's loopback. A connection that fails is dropped, and `warn` is told why. */
export async function openTunnel(manager: Remote, route: Route, warn: (message: string) => void): Promise<Tunnel> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    bridge(manager, route, socket).catch((error: unknown) => {
      if (server.listening) warn(messageOf(error));
      socket.destroy();
    });
  });
  server.maxConnections = MOST_CONNECTIONS;
  await once(server.listen(route.localPort, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new Failure(`cannot listen on port ${route.localPort} for ${route.service}: ${causeOf(error)}`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
