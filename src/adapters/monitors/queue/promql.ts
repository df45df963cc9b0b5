// The counts of any other queue, by the user's own PromQL.
import { Failure } from "../../../util/errors.ts";
import type { PromqlQueue } from "../monitor.ts";
import { type Client, duration } from "../prometheus/client.ts";
import type { QueueCounts } from "./queue-window.ts";

/** With fewer in a window, the counts would stand still and then jump, and so would the load. */
const MIN_SCRAPES = 3;

/** Any word of the query may be a metric's name. The first that is one tells. */
export async function checkScrapes(
  { waiting }: PromqlQueue,
  client: Client,
  window: number,
  time: number,
): Promise<void> {
  const words = new Set(waiting.replace(/"(?:\\.|[^"\\])*"/g, "").match(/[a-z_:][\w:]*/gi));
  const counts = Array.from(words, (word) => `max(count_over_time({__name__="${word}"}[${duration(2 * window)}]))`);
  const promql = [...counts, "vector(+Inf)"].join(" or ");
  const [point] = (await client.ask({ promql, title: "the query for the queue's scrapes", time })).points;
  if ((point?.value ?? Infinity) >= 2 * MIN_SCRAPES) return;
  throw new Failure(
    `Prometheus has too few samples of the queue, so the load is unknown; set its scrape_interval to ${duration(window / 4)} or less, or lengthen window`,
  );
}

export async function promqlCounts(queue: PromqlQueue, client: Client, time: number): Promise<QueueCounts> {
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
