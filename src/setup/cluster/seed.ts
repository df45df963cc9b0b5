// The cloud-init seed: the files and kernel arguments that turn a stock image into one node.

import { createHash, pbkdf2Sync } from "node:crypto";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { InputError } from "../../util/errors.ts";
import { packagePath } from "../../util/files.ts";
import { readSecret } from "../../util/secret.ts";
import type { Cluster, ClusterNode, Network, Wifi } from "./cluster-file.ts";
import { pythonYaml } from "./python-yaml.ts";
import { subnetText } from "./values.ts";

type Values = Readonly<Record<string, string | readonly string[]>>;

/** Fills in `{{name}}` after parsing, so that no value can change the document's structure. */
function fill(text: string, values: Values): string | readonly string[] {
  const lookUp = (name: string): string | readonly string[] => {
    const value = values[name];
    if (value === undefined) throw new Error(`a cloud-init template asks for the unknown {{${name}}}`);
    return value;
  };
  const whole = /^\{\{(\w+)\}\}$/.exec(text)?.[1];
  return whole ? lookUp(whole) : text.replace(/\{\{(\w+)\}\}/g, (_, name: string) => String(lookUp(name)));
}

function template(name: string, values: Values): Record<string, unknown> {
  const text = readFileSync(packagePath("cloud-init", `${name}.yml`), "utf8");
  return parse(text, (_, value) => (typeof value === "string" ? fill(value, values) : value));
}

/** The node's `user-data`: the common template, with the lists of the others appended to its own. */
function userData(cluster: Cluster, node: ClusterNode): string {
  const values = {
    hostname: node.name,
    user: cluster.user,
    sshKeys: cluster.sshKeys,
    timezone: cluster.timezone,
    subnet: subnetText(cluster.network.subnet),
    managerAddress: cluster.manager.address,
  };
  const config: Record<string, unknown> = {};
  for (const name of ["common", node.role, ...(node.link === "wifi" ? ["wifi"] : [])]) {
    for (const [key, value] of Object.entries(template(name, values))) {
      const earlier = config[key];
      config[key] = Array.isArray(earlier) ? earlier.concat(value) : value;
    }
  }
  return `#cloud-config\n${pythonYaml(config)}`;
}

/** The WPA key (IEEE 802.11i). It opens the network as the passphrase does, but a lost card doesn't tell the words. */
function wifiKey({ name, passphrase: source }: Wifi): string {
  const passphrase = readSecret(source);
  if (/^[0-9a-f]{64}$/i.test(passphrase)) return passphrase;
  const length = Buffer.byteLength(passphrase);
  // A byte order mark or a second line would give a key that silently opens nothing.
  if (length < 8 || length > 63 || /[\p{Cc}\ufeff]/u.test(passphrase)) {
    const place = "env" in source ? `the environment variable ${source.env}` : source.file;
    throw new InputError(
      `${place}: expected a Wi-Fi passphrase: one line of 8 to 63 characters, in UTF-8 with no byte order mark`,
    );
  }
  return pbkdf2Sync(passphrase, name, 4096, 32, "sha1").toString("hex");
}

function addressing({ subnet, gateway, dns }: Network, { address }: ClusterNode): object {
  if (address === undefined) return { dhcp4: true };
  return {
    dhcp4: false,
    addresses: [`${address}/${subnet.prefix}`],
    routes: [{ to: "0.0.0.0/0", via: gateway }],
    nameservers: { addresses: dns },
  };
}

/** The node's `network-config`, in netplan's format. */
function networkConfig(network: Network, node: ClusterNode): string {
  const wifi = node.link === "wifi" ? network.wifi : undefined;
  const link = { ...addressing(network, node), optional: false };
  if (!wifi) return pythonYaml({ network: { version: 2, ethernets: { eth0: link } } });
  const wlan0 = {
    ...link,
    "regulatory-domain": wifi.country,
    "access-points": new Map([[wifi.name, { password: wifiKey(wifi) }]]),
  };
  // A cable still works, as the way in when the Wi-Fi does not.
  const eth0 = { dhcp4: true, optional: true };
  return pythonYaml({ network: { version: 2, ethernets: { eth0 }, wifis: { wlan0 } } });
}

/** How the instance id in a node's `meta-data` begins. */
export const INSTANCE_PREFIX = "fuzzyscale-";

/** All that turns a stock image into one node. */
export interface Seed {
  /** The content of files in the boot partition, by name. */
  readonly files: Readonly<Record<string, string>>;
  readonly kernelArguments: readonly string[];
}

export function seedOf(cluster: Cluster, node: ClusterNode): Seed {
  const user = userData(cluster, node);
  const network = networkConfig(cluster.network, node);
  // cloud-init runs once for each id, so changed files take effect on a card that has booted before.
  const digest = createHash("sha256").update(user).update(network).digest("hex").slice(0, 16);
  const meta = pythonYaml({ "instance-id": INSTANCE_PREFIX + digest, "local-hostname": node.name, dsmode: "local" });
  const wifi = node.link === "wifi" ? cluster.network.wifi : undefined;
  return {
    // Raspberry Pi OS starts its SSH server only when it finds a file named ssh.
    files: { "user-data": user, "network-config": network, "meta-data": meta, ssh: "" },
    kernelArguments: [
      // Without it Docker's memory limits do nothing.
      "cgroup_enable=memory",
      // After a power cut nobody is at the console to say yes.
      "fsck.repair=yes",
      ...(wifi ? [`cfg80211.ieee80211_regdom=${wifi.country}`] : []),
    ],
  };
}

/** `cmdline.txt` with the arguments at the end of its first line, which is the only one that the firmware reads. */
export function withKernelArguments(cmdline: string, wanted: readonly string[]): string {
  // cgroup_enable is given once for each controller, whereas the others hold one value.
  const settingOf = (word: string): string => (word.startsWith("cgroup_") ? word : word.replace(/=.*/, ""));
  const replaced = new Set(wanted.map(settingOf));
  const [first = ""] = cmdline.trim().split(/\r?\n/);
  const kept = first.split(" ").filter((word) => word !== "" && !replaced.has(settingOf(word)));
  return `${[...kept, ...wanted].join(" ")}\n`;
}
