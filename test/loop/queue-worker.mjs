// A worker as people write one: it takes a message at a time, and on SIGTERM finishes the one that it has.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const { nats, stream, consumer: name, seconds, host, port } = process.env;
let isStopping = false;
process.once("SIGTERM", () => {
  isStopping = true;
});

const connection = await connect({ servers: nats, reconnect: false });
const consumer = await jetstream(connection).consumers.get(stream, name);
createServer((_, response) => response.end()).listen(Number(port), host);
while (!isStopping) {
  const message = await consumer.next({ expires: 1000 }).catch(() => sleep(200, null));
  if (!message) continue;
  await sleep(1000 * seconds);
  connection.publish("handled", `${message.seq}`);
  await message.ackAck();
}
process.exit();
