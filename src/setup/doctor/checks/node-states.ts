import type { NodeReport } from "../../../adapters/agent/report.ts";
import type { Facts } from "../facts.ts";

export interface NodeState {
  /** Whether its agent reports. */
  readonly up: boolean;
  readonly underVoltage: boolean | null;
  readonly underVoltageSinceBoot: boolean | null;
  readonly memoryCgroup: boolean | null;
}

const SILENT: NodeState = { up: false, underVoltage: null, underVoltageSinceBoot: null, memoryCgroup: null };

const FIELD_OF_SERIES: Readonly<Record<string, keyof NodeState>> = {
  node_up: "up",
  node_throttle: "underVoltage",
  node_throttle_since_boot: "underVoltageSinceBoot",
  node_memory_cgroup: "memoryCgroup",
};

export function nodesInPrometheus({ nodeSeries }: Facts["prometheus"]): Map<string, NodeState> {
  const nodes = new Map<string, NodeState>();
  for (const { labels, value } of nodeSeries.value ?? []) {
    const { node, flag = "underVoltage", __name__: metric = "" } = labels;
    const field = FIELD_OF_SERIES[metric];
    if (!node || !field || flag !== "underVoltage") continue;
    nodes.set(node, { ...(nodes.get(node) ?? SILENT), [field]: value === 1 });
  }
  return nodes;
}

function stateOf(report: NodeReport): NodeState {
  if (!report.online) return SILENT;
  return {
    up: true,
    underVoltage: report.throttle?.underVoltage ?? null,
    underVoltageSinceBoot: report.throttleSinceBoot?.underVoltage ?? null,
    memoryCgroup: report.memoryCgroup,
  };
}

/** Every node that the swarm, Prometheus or the broker knows, by name, as the freshest of them has it. */
export function nodeStates({ docker, prometheus, broker }: Facts): [string, NodeState][] {
  const nodes = new Map([
    ...(docker.swarm.value?.nodes ?? []).map(({ name }) => [name, SILENT] as const),
    ...nodesInPrometheus(prometheus),
    ...Array.from(broker.session.value?.reports ?? [], ([name, report]) => [name, stateOf(report)] as const),
  ]);
  return [...nodes].sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
}
