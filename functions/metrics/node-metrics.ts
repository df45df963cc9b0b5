import { Gauge, type Registry } from "prom-client";
import {
  MAX_NODES,
  NODE_TOPICS,
  type NodeReport,
  parseNodeReport,
  type Readings,
  THROTTLE_FLAGS,
} from "../../src/adapters/agent/report.ts";
import type { Route } from "../../src/adapters/mqtt/messages.ts";
import { quote } from "../../src/util/format.ts";
import { stderrLog, throttledWarning } from "../../src/util/plain-log.ts";

const MISSED_REPORTS = 3;
/** How long a lost node is still listed as down. */
const REMEMBER_SECONDS = 86400;
/** Each new name is up to 15 series, which Prometheus holds in memory for three hours. So places change hands slowly. */
const SECONDS_BETWEEN_REPLACEMENTS = 60;
/** A node that has been silent for this long may lose its place, whatever interval it has stated. */
const CLAIM_SECONDS = 60;

interface Heard {
  readonly at: number;
  readonly upUntil: number;
  readonly readings: Readings | null;
}

/** The nodes' last reports. A flood of new names displaces no node that goes on reporting. */
class Reports {
  /** In the order in which they were last heard. */
  readonly #nodes = new Map<string, Heard>();
  #replacedAt = -Infinity;

  /** False if there is no room for the node. */
  keep(node: string, report: NodeReport, now: number): boolean {
    if (!this.#nodes.delete(node) && this.#nodes.size >= MAX_NODES && !this.#makeRoom(now)) return false;
    const upUntil = report.online ? now + MISSED_REPORTS * Math.max(1, report.interval) : -Infinity;
    this.#nodes.set(node, { at: now, upUntil, readings: report.online ? report : null });
    return true;
  }

  /** Each node, with null if it is down. */
  at(now: number): [string, Readings | null][] {
    for (const [node, { at }] of this.#nodes) if (now - at > REMEMBER_SECONDS) this.#nodes.delete(node);
    return Array.from(this.#nodes, ([node, { upUntil, readings }]) => [node, now <= upUntil ? readings : null]);
  }

  #makeRoom(now: number): boolean {
    const [oldest] = this.#nodes;
    if (!oldest || now - this.#replacedAt < SECONDS_BETWEEN_REPLACEMENTS) return false;
    const [node, { at, upUntil }] = oldest;
    if (now <= Math.min(upUntil, at + CLAIM_SECONDS)) return false;
    this.#replacedAt = now;
    return this.#nodes.delete(node);
  }
}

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
export function nodeMetrics(registry: Registry, now: () => number, log = stderrLog): Route {
  const reports = new Reports();
  const warn = throttledWarning(log, now);
  const live = (): [string, Readings][] =>
    reports.at(now()).flatMap(([node, readings]) => (readings ? [[node, readings]] : []));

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
  const up = (): Sample[] => reports.at(now()).map(([node, readings]) => [{ node }, readings !== null]);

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
      if (reports.keep(node, parseNodeReport(fields), now())) return;
      warn(`dropped a report from ${quote(node)}: ${MAX_NODES} nodes are known, which is the limit`);
    },
  };
}
