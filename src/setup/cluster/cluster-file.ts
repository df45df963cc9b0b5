// The cluster file: what it holds, how it is checked, and one to start from.

import { dirname } from "node:path";
import * as z from "zod";
import { secretFrom } from "../../config/values.ts";
import type { SecretSource } from "../../util/secret.ts";
import { readYamlFile } from "../../util/yaml-file.ts";
import * as value from "./values.ts";
import { addressProblem, type Subnet, subnetText } from "./values.ts";

export const MAX_NODES = 50;

/** A cluster file that has passed its checks. docs/cluster.md describes each key. */
export interface Cluster {
  readonly user: string;
  readonly sshKeys: readonly string[];
  readonly timezone: string;
  readonly network: Network;
  /** All of them, the manager included. */
  readonly nodes: readonly ClusterNode[];
  readonly manager: ClusterNode & { readonly address: string };
  readonly mqtt: { readonly users: readonly MqttUser[] };
  readonly async: boolean;
}

export interface Network {
  readonly subnet: Subnet;
  readonly gateway: string;
  readonly dns: readonly string[];
  readonly wifi?: Wifi;
}

export interface Wifi {
  readonly name: string;
  readonly country: string;
  readonly passphrase: SecretSource;
}

export interface ClusterNode {
  readonly name: string;
  readonly role: "manager" | "worker";
  readonly link: "ethernet" | "wifi";
  /** Without one, the node asks DHCP. */
  readonly address?: string;
}

export interface MqttUser {
  readonly name: string;
  readonly publish: readonly string[];
  readonly subscribe: readonly string[];
}

/** What another machine on the network calls the node. */
export function hostOf(node: ClusterNode): string {
  return node.address ?? `${node.name}.local`;
}

export function clusterShape(directory: string) {
  const topics = z.array(value.topicFilter).default([]);
  return z.strictObject({
    version: z.literal("1", "expected 1; a file of a later version needs a later fuzzyscale"),
    user: value.userName,
    sshKeys: z.array(value.publicKey).min(1, "list at least one key; the nodes take no password"),
    timezone: value.timeZone.default("UTC"),
    network: z.strictObject({
      subnet: value.subnet,
      gateway: value.ipv4,
      dns: z.array(value.ipv4).min(1, "list a name server, or leave the key out to use the gateway").optional(),
      wifi: z
        .strictObject({ name: value.wifiName, country: value.country, passphrase: secretFrom(directory) })
        .optional(),
    }),
    nodes: z
      .array(
        z.strictObject({
          name: value.hostName,
          role: z.enum(["manager", "worker"]).default("worker"),
          link: z.enum(["ethernet", "wifi"]).optional(),
          address: value.ipv4.optional(),
        }),
      )
      .max(MAX_NODES, `a cluster has at most ${MAX_NODES} nodes`),
    mqtt: z
      .strictObject({
        users: z.array(z.strictObject({ name: value.mqttUserName, publish: topics, subscribe: topics })),
      })
      .default({ users: [] }),
    async: z.enum(["true", "false"], "expected true or false").default("false"),
  });
}

type ClusterInput = z.infer<ReturnType<typeof clusterShape>>;
type Problem = [path: (string | number)[], message: string];

function* nodeProblems({ nodes, network }: ClusterInput): Generator<Problem> {
  if (!nodes.some(({ role }) => role === "manager")) yield [["nodes"], "no manager; give one node `role: manager`"];
  for (const [i, { name, role, link }] of nodes.entries()) {
    const earlier = nodes.slice(0, i);
    if (earlier.some((node) => node.name === name))
      yield [["nodes", i, "name"], `${name} is listed twice; give each node a name of its own`];
    if (role === "manager" && earlier.some((node) => node.role === "manager"))
      yield [["nodes", i, "role"], "a cluster has one manager; make this node a worker"];
    if (link === "wifi" && !network.wifi) yield [["nodes", i, "link"], "there is no `network.wifi` to join; add it"];
  }
}

function* addressProblems({ nodes, network: { subnet, gateway } }: ClusterInput): Generator<Problem> {
  const gatewayProblem = addressProblem(gateway, subnet);
  if (gatewayProblem) yield [["network", "gateway"], gatewayProblem];
  const owners = new Map([[gateway, "the gateway"]]);
  for (const [i, { name, role, address }] of nodes.entries()) {
    const path = ["nodes", i, "address"];
    if (address === undefined) {
      if (role === "manager") yield [path, "the manager needs a fixed address, because the workers find it there"];
      continue;
    }
    const problem = addressProblem(address, subnet);
    if (problem) yield [path, problem];
    if (owners.has(address)) yield [path, `${address} already belongs to ${owners.get(address)}; choose another`];
    else owners.set(address, name);
  }
}

function* mqttProblems({ mqtt: { users } }: ClusterInput): Generator<Problem> {
  for (const [i, { name, publish, subscribe }] of users.entries()) {
    if (users.findIndex((user) => user.name === name) < i)
      yield [["mqtt", "users", i, "name"], `${name} is listed twice; put its topics in one entry`];
    if (publish.length + subscribe.length === 0)
      yield [["mqtt", "users", i], "this user could do nothing; list topics under `publish` or `subscribe`"];
  }
}

function clusterOf(written: ClusterInput, context: z.RefinementCtx): Cluster {
  for (const [path, message] of [...nodeProblems(written), ...addressProblems(written), ...mqttProblems(written)])
    context.addIssue({ code: "custom", path, message });
  const { user, sshKeys, timezone, network, mqtt } = written;
  const nodes = written.nodes.map(
    (node): ClusterNode => ({ ...node, link: node.link ?? (network.wifi ? "wifi" : "ethernet") }),
  );
  const manager = nodes.find(({ role }) => role === "manager");
  if (manager?.address === undefined) return z.NEVER;
  return {
    user,
    sshKeys,
    timezone,
    network: { ...network, dns: network.dns ?? [network.gateway] },
    nodes,
    manager: { ...manager, address: manager.address },
    mqtt,
    async: written.async === "true",
  };
}

/** Reads no secret, so that a command which needs none works without them. */
export function loadCluster(file: string): Cluster {
  // As text, a Wi-Fi named 007 or 1.10 keeps its name.
  return readYamlFile(file, clusterShape(dirname(file)).transform(clusterOf), { scalarsAsText: true });
}

/** What an editor shows for each key of the cluster file. */
export const CLUSTER_KEYS: Readonly<Record<string, string>> = {
  version: "The version of this format.",
  user: "The account on every node. It has sudo.",
  sshKeys: "The public keys that may log in. The nodes take no password.",
  timezone: "The nodes' time zone.",
  network: "The network that the nodes are on.",
  "network.subnet": "Its addresses.",
  "network.gateway": "The router.",
  "network.dns": "The name servers; the router if left out.",
  "network.wifi": "The Wi-Fi to join.",
  "network.wifi.name": "Its name.",
  "network.wifi.country": "Where it is, which decides the channels.",
  "network.wifi.passphrase": "Where its passphrase is kept.",
  nodes: "The Raspberry Pis. One is the manager.",
  "nodes.name": "Its host name.",
  "nodes.role": "Its part in the swarm.",
  "nodes.link": "How it is connected; if left out, wifi where there is network.wifi.",
  "nodes.address": "A fixed address, which the manager needs; DHCP if left out.",
  async: "Whether the gateway takes calls at /async-function/NAME.",
  mqtt: "The broker.",
  "mqtt.users": "Logins for your own devices.",
  "mqtt.users.name": "The login's name.",
  "mqtt.users.publish": "The topics that it may publish to.",
  "mqtt.users.subscribe": "The topics that it may subscribe to.",
};

export interface StarterOptions {
  readonly sshKey: string;
  readonly subnet: Subnet;
  readonly gateway: string;
  readonly managerAddress: string;
  readonly workers: number;
}

/** A cluster file to start from, with what is optional in comments. */
export function starterFile({ sshKey, subnet, gateway, managerAddress, workers }: StarterOptions): string {
  const workerLines = Array.from({ length: workers }, (_, i) => `  - name: worker-${i + 1}\n`).join("");
  return `# The nodes' cloud-init files and the Ansible inventory both come from this file.
version: 1

# The account on every node. It has sudo, and logs in with these keys only.
user: ops
sshKeys:
  - ${JSON.stringify(sshKey)}

timezone: UTC

network:
  subnet: ${subnetText(subnet)}
  gateway: ${gateway}
  # wifi:
  #   name: My network
  #   country: DE
  #   passphrase: { file: wifi-passphrase }

# A node without an address asks DHCP, and answers as NAME.local.
nodes:
  - name: manager
    role: manager
    address: ${managerAddress}
${workerLines}
# Turns on /async-function/NAME.
# async: true

# mqtt:
#   users:
#     - name: camera-1
#       publish: [cameras/camera-1/#]
#       subscribe: [cameras/commands]
`;
}
