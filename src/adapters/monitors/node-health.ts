// The agents' reports, as the metrics function exports them.
import { type Readings, throttleOf } from "../agent/report.ts";
import type { Sample } from "./sample.ts";

export interface NodeHealth extends Omit<Readings, "throttleSinceBoot"> {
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
] as const;

function healthOf(name: string, samples: readonly Sample[]): NodeHealth[] {
  // With two pages, as while the metrics function moves, a node is up if either hears it.
  function read(metric: (typeof NODE_METRICS)[number], flag?: string): number | null {
    const found = samples.filter((sample) => sample.name === metric && sample.labels.flag === flag);
    return found.length > 0 ? Math.max(...found.map(({ value }) => value)) : null;
  }
  const isSet = (value: number | null): boolean | null => (value === null ? null : value === 1);
  // No running system has none of these, so a zero comes from a reader that cannot tell.
  const positive = (value: number | null): number | null => (value !== null && value > 0 ? value : null);
  const up = isSet(read("node_up"));
  if (up === null) return [];
  const throttle = throttleOf((flag) => isSet(read("node_throttle", flag)));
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
      throttle: Object.values(throttle).some((flag) => flag !== null) ? throttle : null,
    },
  ];
}

export function nodesIn(samples: readonly Sample[]): NodeHealth[] {
  const byNode = new Map<string, Sample[]>();
  for (const sample of samples) {
    const { node } = sample.labels;
    if (node && Number.isFinite(sample.value)) byNode.set(node, [...(byNode.get(node) ?? []), sample]);
  }
  return [...byNode].flatMap(([name, own]) => healthOf(name, own));
}
