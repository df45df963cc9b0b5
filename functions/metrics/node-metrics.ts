import { Gauge, type Registry } from "prom-client";
import { NODE_TOPICS, parseNodeReport, type Readings, THROTTLE_FLAGS } from "../../src/adapters/agent/report.ts";
import type { Route } from "../../src/adapters/mqtt/messages.ts";
import { Recent } from "./recent.ts";

const MAX_NODES = 1000;
const MISSED_REPORTS = 3;
/** How long a lost node is still listed as down. */
const REMEMBER_SECONDS = 86400;

type Reading = number | boolean | null;
type Sample = readonly [labels: Record<string, string>, value: Reading];

/** A gauge whose series are worked out afresh at each scrape. An unknown value has no series. */
function derive(registry: Registry, name: string, help: string, samples: () => Sample[]): void {
  new Gauge<string>({
    name,
    help,
    // With label names declared, a reset leaves no series. Without, it would leave a 0.
    labelNames: ["node", "flag"],
    registers: [registry],
    collect() {
      this.reset();
      for (const [labels, value] of samples()) if (value !== null) this.set(labels, Number(value));
    },
  });
}

/** Registers the nodes' metrics, and returns the route that feeds them. */
export function nodeMetrics(registry: Registry, now: () => number): Route {
  const known = new Recent<null>(MAX_NODES);
  const latest = new Recent<Readings | null>(MAX_NODES);
  const live = (): [string, Readings][] =>
    [...latest.at(now())].flatMap(([node, readings]) => (readings ? [[node, readings]] : []));

  const perNode = (reading: Exclude<keyof Readings, "throttle" | "throttleSinceBoot">) => (): Sample[] =>
    live().map(([node, readings]) => [{ node }, readings[reading]]);
  const perFlag = (reading: "throttle" | "throttleSinceBoot") => (): Sample[] =>
    live().flatMap(([node, readings]) =>
      THROTTLE_FLAGS.map((flag): Sample => [{ node, flag }, readings[reading]?.[flag] ?? null]),
    );
  const mean = (reading: "cpu" | "memory") => (): Sample[] => {
    const values = live().flatMap(([, readings]) => readings[reading] ?? []);
    return values.length > 0 ? [[{}, values.reduce((sum, value) => sum + value) / values.length]] : [];
  };
  const up = (): Sample[] => {
    const reporting = new Map(live());
    return [...known.at(now()).keys()].map((node) => [{ node }, reporting.has(node)]);
  };

  derive(registry, "node_up", "Whether the node's agent is reporting.", up);
  derive(registry, "node_cpu_ratio", "Busy share of the node's cores.", perNode("cpu"));
  derive(registry, "node_memory_ratio", "Share of the node's memory in use.", perNode("memory"));
  derive(registry, "node_cores", "The node's cores.", perNode("cores"));
  derive(registry, "node_memory_bytes", "All of the node's memory.", perNode("totalMemory"));
  derive(registry, "node_memory_cgroup", "Whether memory limits work on the node.", perNode("memoryCgroup"));
  derive(registry, "node_temperature_celsius", "Temperature of the node's processor.", perNode("temperature"));
  derive(registry, "node_throttle", "Whether the firmware's flag is set now.", perFlag("throttle"));
  derive(registry, "node_throttle_since_boot", "Whether it has been set since boot.", perFlag("throttleSinceBoot"));
  derive(registry, "cluster_cpu_ratio", "Mean of node_cpu_ratio.", mean("cpu"));
  derive(registry, "cluster_memory_ratio", "Mean of node_memory_ratio.", mean("memory"));

  return {
    topics: NODE_TOPICS,
    handle(node, fields) {
      const report = parseNodeReport(fields);
      known.keep(node, null, now() + REMEMBER_SECONDS);
      if (report.online) latest.keep(node, report, now() + MISSED_REPORTS * Math.max(1, report.interval));
      else latest.keep(node, null, now());
    },
  };
}
