import { createHash } from "node:crypto";
import type { Cluster, ClusterNode } from "./cluster.ts";
import { networkConfig } from "./network-config.ts";
import { pythonYaml } from "./python-yaml.ts";
import { userData } from "./user-data.ts";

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
  const meta = pythonYaml({ "instance-id": `fuzzyscale-${digest}`, "local-hostname": node.name, dsmode: "local" });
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
