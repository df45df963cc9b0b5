// The counts of any other queue, by the user's own PromQL.
import { Failure } from "../../../util/errors.ts";
import type { PromqlQueue } from "../monitor.ts";
import type { Client } from "../prometheus/client.ts";
import { timeAt } from "../prometheus/prometheus-monitor.ts";
import type { QueueCounts } from "./queue-window.ts";

/** They are asked for at whole multiples of `step`, so that as many scrapes lie between any two. */
export async function promqlCounts(queue: PromqlQueue, client: Client, step: number): Promise<QueueCounts> {
  const time = Math.floor((await timeAt(client)) / step) * step;
  async function countOf(key: "published" | "done" | "waiting" | "working"): Promise<number> {
    const title = `the query metrics.queue.${key}`;
    const [point, another] = (await client.ask({ promql: queue[key] ?? "", title, time })).points;
    if (another) throw new Failure(`${title} gives several series, not one; narrow its labels or wrap it in sum()`);
    if (point && point.value >= 0 && point.value < Infinity) return point.value;
    throw new Failure(
      `${title} ${point ? "gives no count" : "finds no series"}; check its names and labels, and that the exporter runs`,
    );
  }
  const counter = queue.published === undefined ? "done" : "published";
  const [count, waiting, working] = await Promise.all([countOf(counter), countOf("waiting"), countOf("working")]);
  return { time, published: counter === "done" ? count + waiting + working : count, waiting, working };
}
