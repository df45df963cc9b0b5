// How many replicas the nodes of a backtest hold, and how that is known.
import type { Config } from "../../config/config.ts";
import { InputError } from "../../util/errors.ts";
import { countOf } from "../../util/format.ts";
import type { DaemonStatus } from "./learned.ts";
import type { Cluster, Outage } from "./scheduler.ts";

/** One for each core of a Pi. */
export const USUAL_REPLICAS_PER_NODE = 4;

export interface SizedCluster extends Cluster {
  /** From --replicas-per-node, the config's `capacity.replicas`, or the reservations on the daemon's nodes. */
  readonly sizedBy: "flag" | "capacity" | "reservations" | "assumption";
  /** Whether the daemon also scales targets that the config does not list. */
  readonly hasDiscovery: boolean;
}

export interface ClusterFlags {
  readonly replicasPerNode?: number;
  readonly fail?: readonly Outage[];
}

type Targets = Config["targets"];

const largest = (targets: Targets, resource: "cpu" | "memory"): number =>
  Math.max(0, ...targets.map(({ reservation }) => reservation?.[resource] ?? 0));

/** Tenths of a core do not divide exactly. */
const fitting = (room: number | null, each: number): number =>
  room === null || each === 0 ? Infinity : Math.floor(room / each + 1e-9);

/** The replicas of the largest reservation that the daemon's nodes hold, on average. Infinite if that is not known. */
function measuredPerNode(targets: Targets, daemon: DaemonStatus | null): number {
  const held = (daemon?.nodes ?? [])
    .filter(({ excludes }) => targets.some(({ name }) => !excludes.includes(name)))
    .map(({ cpu, memory }) =>
      Math.min(fitting(cpu.room, largest(targets, "cpu")), fitting(memory.room, largest(targets, "memory"))),
    )
    .filter(Number.isFinite);
  return held.length > 0 ? held.reduce((sum, count) => sum + count) / held.length : Infinity;
}

function sizeOf(
  nodes: number,
  { replicasPerNode }: ClusterFlags,
  { capacity, targets }: Config,
  daemon: DaemonStatus | null,
): Pick<SizedCluster, "replicas" | "sizedBy"> {
  if (replicasPerNode !== undefined) return { replicas: nodes * replicasPerNode, sizedBy: "flag" };
  const [measured, { replicas: stated = Infinity }] = [Math.floor(nodes * measuredPerNode(targets, daemon)), capacity];
  if (measured < stated) return { replicas: measured, sizedBy: "reservations" };
  if (stated < Infinity) return { replicas: stated, sizedBy: "capacity" };
  const perNode = Math.max(1, fitting(USUAL_REPLICAS_PER_NODE, Math.max(1, largest(targets, "cpu"))));
  return { replicas: nodes * perNode, sizedBy: "assumption" };
}

export function clusterOf(
  nodes: number,
  flags: ClusterFlags,
  config: Config,
  daemon: DaemonStatus | null,
): SizedCluster {
  const { replicas, sizedBy } = sizeOf(nodes, flags, config, daemon);
  const minimums = config.targets.reduce((sum, target) => sum + target.replicas.min, 0);
  if (minimums > replicas)
    throw new InputError(
      `the minimums come to ${minimums} replicas, and the cluster holds ${replicas}; raise --nodes or --replicas-per-node`,
    );
  const { fail: outages = [] } = flags;
  const absent = outages.find(({ node }) => node > nodes);
  if (absent) throw new InputError(`--fail: there is no node ${absent.node} among ${countOf(nodes, "node")}`);
  return { nodes, replicas, outages, sizedBy, hasDiscovery: config.discovery !== undefined };
}
