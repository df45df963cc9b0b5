// The counts of a queue on a NATS server's monitoring port.
import * as z from "zod";
import { Failure } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { exchange, type HttpReply } from "../../../util/http-client.ts";
import { didYouMean } from "../../../util/suggest.ts";
import { shownUrl } from "../../../util/url.ts";
import { parseJson } from "../../../util/values.ts";
import type { JetStreamQueue, NatsQueue, StreamingQueue } from "../monitor.ts";
import type { QueueCounts } from "./queue-window.ts";

type Counts = Omit<QueueCounts, "time">;

const count = z.number().min(0);
const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> => z.array(item).default([]);

const consumerSchema = z.object({
  name: z.string(),
  delivered: z.object({ consumer_seq: count, stream_seq: count }),
  num_pending: count,
  num_ack_pending: count,
});
const streamSchema = z.object({ name: z.string(), consumer_detail: listOf(consumerSchema) });
const jetStreamSchema = z.object({
  server_id: z.string(),
  account_details: listOf(z.object({ stream_detail: listOf(streamSchema) })),
});
const channelSchema = z.object({
  first_seq: count,
  last_seq: count,
  subscriptions: listOf(z.object({ queue_name: z.string().default(""), last_sent: count, pending_count: count })),
});

function notNats({ url }: NatsQueue, what: string, { status }: HttpReply): Failure {
  return new Failure(
    `${shownUrl(url)} does not answer like the monitoring port of ${what} (HTTP ${status}); metrics.queue.url must be its http_port, usually 8222`,
  );
}

function only<Item extends { name: string }>(queue: NatsQueue, key: string, name: string, all: readonly Item[]): Item {
  const [found, another] = all.filter((one) => one.name === name);
  if (found && !another) return found;
  const hint = didYouMean(
    name,
    all.map((one) => one.name),
  );
  const problem = found ? `has a ${key} ${quote(name)} in several accounts` : `has no ${key} ${quote(name)}${hint}`;
  throw new Failure(`NATS at ${shownUrl(queue.url)} ${problem}; check metrics.queue.${key}`);
}

/** A consumer may take only some of its stream's subjects, so the stream's own counts do not help. */
function ofJetStream(queue: JetStreamQueue, reply: HttpReply): Counts {
  const server = parseJson(jetStreamSchema, reply.text);
  if (!server) throw notNats(queue, "NATS with JetStream", reply);
  const streams = server.account_details.flatMap(({ stream_detail }) => stream_detail);
  const consumers = only(queue, "stream", queue.stream, streams).consumer_detail;
  const { delivered, num_pending, num_ack_pending } = only(queue, "consumer", queue.consumer, consumers);
  return {
    published: delivered.consumer_seq + num_pending,
    waiting: num_pending,
    working: num_ack_pending,
    // A message that is delivered again moves the consumer on, but not its place in the stream.
    redelivered: delivered.consumer_seq - delivered.stream_seq,
  };
}

function ofStreaming(queue: StreamingQueue, reply: HttpReply): Counts {
  const where = `NATS Streaming at ${shownUrl(queue.url)}`;
  if (reply.status === 404 && reply.text.startsWith("Channel "))
    throw new Failure(`${where} has no channel ${quote(queue.channel)}; check metrics.queue.channel`);
  const channel = parseJson(channelSchema, reply.text);
  if (!channel) throw notNats(queue, "NATS Streaming", reply);
  // A durable group is called DURABLE:GROUP.
  const members = channel.subscriptions.filter(({ queue_name }) =>
    [queue_name, queue_name.split(":")[1]].includes(queue.group),
  );
  if (members.length === 0)
    throw new Failure(
      `${where} has no queue group ${quote(queue.group)} on that channel; check metrics.queue.group, and make the group durable`,
    );
  const sent = Math.max(channel.first_seq - 1, ...members.map(({ last_sent }) => last_sent));
  const working = members.reduce((sum, { pending_count }) => sum + pending_count, 0);
  return { published: channel.last_seq, waiting: Math.max(0, channel.last_seq - sent), working };
}

/** The replies that queues which are read together share, by their request. */
export type Replies = Map<string, Promise<HttpReply>>;

export async function natsCounts(queue: NatsQueue, signal: AbortSignal, replies: Replies): Promise<Counts> {
  const isJetStream = queue.type === "jetstream";
  const [path, query]: [string, Record<string, string>] = isJetStream
    ? ["/jsz", { accounts: "true", consumers: "true" }]
    : ["/streaming/channelsz", { channel: queue.channel, subs: "1" }];
  const key = JSON.stringify([queue.url, path, query]);
  const reply = replies.get(key) ?? exchange("NATS", { url: queue.url }, { path, query, signal });
  replies.set(key, reply);
  return isJetStream ? ofJetStream(queue, await reply) : ofStreaming(queue, await reply);
}
