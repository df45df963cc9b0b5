import type { SecretSource } from "../../util/secret.ts";
import type { Subnet } from "./ipv4.ts";

export const MOST_NODES = 50;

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
