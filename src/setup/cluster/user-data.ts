import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { packagePath } from "../../util/files.ts";
import type { Cluster, ClusterNode } from "./cluster.ts";
import { subnetText } from "./ipv4.ts";
import { pythonYaml } from "./python-yaml.ts";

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
export function userData(cluster: Cluster, node: ClusterNode): string {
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
