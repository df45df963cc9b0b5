// The manager's host cannot reach the overlay network, so `ssh -L` would lead nowhere. Each connection goes to an
// `nc` inside one of the stack's containers instead, and nothing is published on the cluster.
import { once } from "node:events";
import { type AddressInfo, createServer, type ListenOptions, type Server, type Socket } from "node:net";
import { execa } from "execa";
import { causeOf, Failure, messageOf } from "../../util/errors.ts";
import { hostRefusal } from "../../util/own-names.ts";
import type { Remote } from "./remote.ts";
import { containerOf } from "./stack.ts";

/** Each one is an ssh here and a docker client on a manager that may have 1 GB. A browser opens six. */
const MAX_CONNECTIONS = 16;
const LOOPBACK = "127.0.0.1";

/** For an answer through a tunnel. It first starts two Docker clients, which took a busy emulated manager over 15 s. */
export const TUNNEL_SECONDS = 60;

/** Where connections lead. */
export interface TunnelTarget {
  /** For messages. */
  readonly name: string;
  /** Run on the manager for each connection, which it carries on its stdin and stdout. */
  command(): Promise<readonly string[]>;
  /** It is HTTP without a login, and stays open beside a browser, so other sites' pages must be kept out. */
  readonly checksHost?: boolean;
}

export interface Tunnel {
  readonly port: number;
  readonly url: string;
  close(): void;
}

/** A connection that fails is dropped, and this is told why. */
type Warn = (message: string) => void;

export function netcat(container: string, host: string, port: number): string[] {
  return ["docker", "exec", "--interactive", container, "nc", host, String(port)];
}

/** A port inside a service's own container. That is looked up each time, because a restart makes a new one. */
export function portOf(manager: Remote, service: string, port: number): TunnelTarget {
  return { name: service, command: async () => netcat(await containerOf(manager, service), "127.0.0.1", port) };
}

/** The most that Node takes of a request's head. */
const MAX_HEAD_BYTES = 16 * 1024;

/** Looks at the first request, and leaves it to be read. A browser keeps a connection to one host. */
async function refusalOf(socket: Socket): Promise<string | null> {
  let head = "";
  for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    head += chunk.toString("latin1");
    if (head.includes("\r\n\r\n")) {
      socket.unshift(Buffer.from(head, "latin1"));
      return hostRefusal(/^host:[ \t]*(\S*)/im.exec(head)?.[1], LOOPBACK);
    }
    if (head.length > MAX_HEAD_BYTES) break;
  }
  return "this is no HTTP request";
}

async function bridge(manager: Remote, target: TunnelTarget, socket: Socket): Promise<void> {
  // A client that leaves without a request is no fault.
  const refusal = target.checksHost && (await refusalOf(socket).catch(messageOf));
  if (refusal) {
    socket.write(`HTTP/1.1 403 Forbidden\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n${refusal}\n`);
    return socket.destroySoon();
  }
  const command = await target.command();
  if (socket.destroyed) return;
  const ssh = execa("ssh", manager.sshArguments(command), { buffer: { stdout: false }, reject: false });
  socket.pipe(ssh.stdin);
  // The socket stays open until the outcome is known, so that the warning comes before the client's own error.
  ssh.stdout.pipe(socket, { end: false });
  socket.once("close", () => {
    ssh.stdout.resume();
    ssh.kill();
  });
  const result = await ssh;
  // An ssh that was ended because its client left is no fault, whatever it had remarked before.
  if (result.failed && result.stderr && !socket.destroyed) throw manager.failure(`connect to ${target.name}`, result);
  // Unlike end(), this does not wait for a client that keeps its side open.
  socket.destroySoon();
}

async function listen(
  manager: Remote,
  target: TunnelTarget,
  at: ListenOptions,
  warn: Warn,
): Promise<[Server, () => void]> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    bridge(manager, target, socket).catch((error: unknown) => {
      if (server.listening) warn(messageOf(error));
      socket.destroy();
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(at), "listening").catch((error: unknown) => {
    throw new Failure(`cannot listen on ${at.path ?? `port ${at.port}`} for ${target.name}: ${causeOf(error)}`);
  });
  function close(): void {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  return [server, close];
}

/** Serves `target` on this machine's loopback, by default on any free port. */
export async function openTunnel(manager: Remote, target: TunnelTarget, warn: Warn, localPort = 0): Promise<Tunnel> {
  const [server, close] = await listen(manager, target, { host: LOOPBACK, port: localPort }, warn);
  const { port } = server.address() as AddressInfo;
  return { port, url: `http://${LOOPBACK}:${port}`, close };
}

/** Serves `target` on a socket file, for what other users of this machine must not reach. Returns how to close it. */
export async function openSocketTunnel(
  manager: Remote,
  target: TunnelTarget,
  warn: Warn,
  path: string,
): Promise<() => void> {
  return (await listen(manager, target, { path }, warn))[1];
}
