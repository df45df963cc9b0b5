// The one reader of node health: from the series that the metrics function exports, or from an agent's own report.
import { type NodeReport, type Readings, type Throttle, throttleOf } from "../agent/report.ts";
import type { Sample } from "./sample.ts";

export interface NodeHealth extends Readings {
  readonly name: string;
  /** Whether its agent reports. */
  readonly up: boolean;
}

export const NODE_METRICS = [
  "node_up",
  "node_cpu_ratio",
  "node_memory_ratio",
  "node_cores",
  "node_memory_bytes",
  "node_memory_cgroup",
  "node_temperature_celsius",
  "node_throttle",
  "node_throttle_since_boot",
] as const;

type NodeMetric = (typeof NODE_METRICS)[number];

/** Selects them all in PromQL. */
export const NODE_SERIES = `{__name__=~"${NODE_METRICS.join("|")}",node!=""}`;

/** A node of which nothing is known. */
export function silentNode(name: string): NodeHealth {
  return {
    name,
    up: false,
    cpu: null,
    memory: null,
    cores: null,
    totalMemory: null,
    memoryCgroup: null,
    temperature: null,
    throttle: null,
    throttleSinceBoot: null,
  };
}

export function healthInReport(name: string, report: NodeReport): NodeHealth {
  if (!report.online) return silentNode(name);
  const { online, interval: _, ...readings } = report;
  return { name, up: online, ...readings };
}

function healthInSamples(name: string, samples: readonly Sample[]): NodeHealth[] {
  // With two pages, as while the metrics function moves, a node is up if either hears it.
  function read(metric: NodeMetric, flag?: string): number | null {
    const found = samples.filter((sample) => sample.name === metric && sample.labels.flag === flag);
    return found.length > 0 ? Math.max(...found.map(({ value }) => value)) : null;
  }
  const isSet = (value: number | null): boolean | null => (value === null ? null : value === 1);
  // No running system has none of these, so a zero comes from a reader that cannot tell.
  const positive = (value: number | null): number | null => (value !== null && value > 0 ? value : null);
  const up = isSet(read("node_up"));
  if (up === null) return [];
  function flagsIn(metric: NodeMetric): Throttle | null {
    const flags = throttleOf((flag) => isSet(read(metric, flag)));
    return Object.values(flags).some((flag) => flag !== null) ? flags : null;
  }
  return [
    {
      name,
      up,
      cpu: read("node_cpu_ratio"),
      memory: positive(read("node_memory_ratio")),
      cores: positive(read("node_cores")),
      totalMemory: positive(read("node_memory_bytes")),
      memoryCgroup: isSet(read("node_memory_cgroup")),
      temperature: read("node_temperature_celsius"),
      throttle: flagsIn("node_throttle"),
      throttleSinceBoot: flagsIn("node_throttle_since_boot"),
    },
  ];
}

export function nodesIn(samples: readonly Sample[]): NodeHealth[] {
  const byNode = new Map<string, Sample[]>();
  for (const sample of samples) {
    const { node } = sample.labels;
    if (node && Number.isFinite(sample.value)) byNode.set(node, [...(byNode.get(node) ?? []), sample]);
  }
  return [...byNode].flatMap(([name, own]) => healthInSamples(name, own));
}
