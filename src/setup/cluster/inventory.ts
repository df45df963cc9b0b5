import { type Cluster, type ClusterNode, hostOf } from "./cluster.ts";
import { pythonYaml } from "./python-yaml.ts";

/** The Ansible inventory. The groups have an underscore, which no host name has, so the two never clash. */
export function inventoryOf(cluster: Cluster): string {
  const group = (role: ClusterNode["role"]): object => ({
    hosts: new Map(
      cluster.nodes.filter((node) => node.role === role).map((node) => [node.name, { ansible_host: hostOf(node) }]),
    ),
  });
  const all = {
    vars: { ansible_user: cluster.user, fuzzyscale_mqtt_users: cluster.mqtt.users },
    children: {
      swarm_manager: { ...group("manager"), vars: { fuzzyscale_timezone: cluster.timezone } },
      swarm_workers: group("worker"),
    },
  };
  return variablesYaml({ all });
}

/** Ansible would run a topic or a path with {{ or {% in it as a template. */
export function variablesYaml(variables: object): string {
  return pythonYaml(variables, (text) => (text.includes("{") ? "!unsafe" : undefined));
}
