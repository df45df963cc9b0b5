import { NODE_METRICS, type NodeHealth, nodesIn } from "../node-health.ts";
import type { Ask } from "./client.ts";
import { duration, samplesAhead } from "./promql.ts";

/** One query for all nodes. A plain selector alone would give values of up to five minutes ago. */
export async function readNodes(ask: Ask, window: number): Promise<NodeHealth[]> {
  const series = `{__name__=~"${NODE_METRICS.join("|")}",node!=""}`;
  const fresh = `${series} and ignoring (flag) count_over_time(node_up[${duration(window)}])`;
  const promql = `${fresh} unless on () ${samplesAhead(window)}`;
  const { points } = await ask({ promql, older: fresh, title: "the nodes' query" });
  return nodesIn(points.map(({ labels, value }) => ({ name: labels.__name__ ?? "", labels, value })));
}
