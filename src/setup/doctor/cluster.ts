// What doctor examines on a cluster, brought to this computer over SSH. The config's addresses, such as
// http://prometheus:9090, mean something only on the stack's network, so each is dialled from a container there.

import { mkdtemp, rm } from "node:fs/promises";
import { globalAgent } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { addressOf, type Broker } from "../../adapters/mqtt/broker.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { requireSection } from "../../config/config.ts";
import type { Teardown } from "../../util/async.ts";
import type { Endpoint } from "../../util/http-client.ts";
import type { SecretSource } from "../../util/secret.ts";
import type { Remote } from "../cluster/remote.ts";
import {
  containerOf,
  DAEMON_PORT,
  readDaemonSecret,
  readStackDaemon,
  secretInEnv,
  storedSecret,
} from "../cluster/stack.ts";
import { netcat, openSocketTunnel, openTunnel, portOf, type TunnelTarget } from "../cluster/tunnel.ts";
import type { HostFacts } from "./docker.ts";
import type { Deployment } from "./doctor.ts";

/** A certificate would not fit a tunnel's address, so what has TLS is asked directly. */
const PLAIN_PORTS: Readonly<Record<string, number>> = { "http:": 80, "mqtt:": 1883 };
/** The one login of the stack that may read the agents' reports. */
const BROKER_USER = "traffic";
/** Doctor asks about all targets at once, and each connection costs a Docker client and one of sshd's ten sessions. */
const CONNECTIONS_TO_EACH = 2;
const STACK = { provider: "provider:8080", gateway: "http://gateway:8080" };

export interface TunnelledDeployment extends Omit<Deployment, "wait"> {
  /** Puts the cluster's own addresses back into a message that names the tunnels'. */
  withClusterAddresses(message: string): string;
}

export interface SshSession {
  readonly manager: Remote;
  readonly teardown: Teardown;
  /** Told why a connection failed on the cluster's side. */
  warn(message: string): void;
}

async function readHost(manager: Remote): Promise<HostFacts> {
  const text = await manager.run("read its addresses", ["sh", "-c", "hostname && hostname -I"]);
  const [name = "", ...addresses] = text.trim().split(/\s+/);
  return { name, addresses, inContainer: false };
}

/** Whoever can use it is root on the manager, so it lies in a folder of this user's alone. */
async function dockerSocketOf({ manager, teardown, warn }: SshSession): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-"));
  teardown.add(() => rm(directory, { recursive: true, force: true }));
  const path = process.platform === "win32" ? `\\\\.\\pipe\\${basename(directory)}` : join(directory, "docker");
  const engine = { name: "Docker", command: async () => ["docker", "system", "dial-stdio"] };
  const close = await openSocketTunnel(manager, engine, warn, path);
  teardown.add(async () => close());
  return path;
}

/** `login` overrules the stack's own at the broker. */
export async function tunnelToCluster(
  session: SshSession,
  login: Omit<Broker, "url"> | undefined,
): Promise<TunnelledDeployment> {
  const { manager, teardown, warn } = session;
  const { config, brokerUrl } = await readStackDaemon(manager);
  const names = new Map<string, string>();
  globalAgent.maxSockets = CONNECTIONS_TO_EACH;

  async function forward(target: TunnelTarget): Promise<string> {
    const { port, close } = await openTunnel(manager, target, warn);
    teardown.add(async () => close());
    names.set(`127.0.0.1:${port}`, target.name);
    return `127.0.0.1:${port}`;
  }
  let jumpContainer: Promise<string> | undefined;
  async function forwardUrl(address: string): Promise<string> {
    const { protocol, hostname, host, port } = new URL(address);
    const usual = PLAIN_PORTS[protocol];
    if (usual === undefined) return address;
    const remotePort = Number(port) || usual;
    async function command(): Promise<string[]> {
      // The agent's first, since the daemon has less memory to spare, and may be what is broken.
      jumpContainer ??= containerOf(manager, "agent").catch(() => containerOf(manager, "daemon"));
      return netcat(await jumpContainer, hostname, remotePort);
    }
    return Object.assign(new URL(address), { host: await forward({ name: host, command }) }).href;
  }
  async function fetchSecret(source: SecretSource | undefined): Promise<SecretSource | undefined> {
    return source && secretInEnv(await readDaemonSecret(manager, source));
  }
  async function forwardEndpoint<Settings extends Endpoint>(settings: Settings): Promise<Settings> {
    const [password, token] = [await fetchSecret(settings.password), await fetchSecret(settings.token)];
    return { ...settings, url: await forwardUrl(settings.url), password, token };
  }
  async function forwardBroker(url: string): Promise<Broker> {
    addressOf(url, "the daemon's MQTT_URL");
    const password = login ? null : await storedSecret(manager, `mqtt-${BROKER_USER}-password`);
    return {
      url: await forwardUrl(url),
      ...(password ? { user: BROKER_USER, password: secretInEnv(password) } : login),
    };
  }

  const file = `${manager.name}: the daemon's config`;
  const [monitor, platform] = [requireSection(config, "monitor", file), requireSection(config, "platform", file)];
  const dockerSocket = await dockerSocketOf(session);
  const { gateway } = capabilitiesOf(platform);
  const skipsGateway = gateway && new URL(gateway.url).host === STACK.provider;
  return {
    config: {
      ...config,
      monitor: await forwardEndpoint(monitor),
      platform: gateway ? { ...platform, ...(await forwardEndpoint(gateway)) } : platform,
    },
    callersGateway: skipsGateway ? await forwardEndpoint({ ...gateway, url: STACK.gateway }) : undefined,
    host: await readHost(manager),
    broker: brokerUrl === null ? undefined : await forwardBroker(brokerUrl),
    dockerSocket,
    daemonUrl: `http://${await forward(portOf(manager, "daemon", DAEMON_PORT))}`,
    withClusterAddresses: (message) =>
      message.replaceAll(dockerSocket, manager.name).replace(/127\.0\.0\.1:\d+/g, (local) => names.get(local) ?? local),
  };
}
