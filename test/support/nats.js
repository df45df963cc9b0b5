import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../../src/util/address.ts";
import { scratch } from "./files.js";
import { needProgram } from "./needs.js";

const STREAM = "JOBS";

/** The installed nats-server, with a stream of the subjects `jobs.*`. */
export async function natsServer(context) {
  const [address, monitoring] = [`127.0.0.1:${await freePort()}`, await freePort()];
  const flags = ["--addr", "127.0.0.1", "--port", address.split(":")[1], "--http_port", `${monitoring}`];
  const child = execa(needProgram(context, "nats-server"), [...flags, "--jetstream", "--store_dir", scratch()], {
    reject: false,
  });
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  async function kill() {
    child.kill("SIGKILL");
    await child;
  }
  onTestFinished(kill);
  await expect.poll(() => log).toContain("Server is ready");
  const connection = await connect({ servers: address, reconnect: false });
  onTestFinished(() => connection.close());
  const [manager, client] = [await jetstreamManager(connection), jetstream(connection)];
  await manager.streams.add({ name: STREAM, subjects: ["jobs.*"] });
  return {
    address,
    client,
    connection,
    kill,
    /** Returns its `metrics.queue`. */
    async addConsumer(consumer, subject) {
      await manager.consumers.add(STREAM, { durable_name: consumer, ack_policy: "explicit", filter_subject: subject });
      return { type: "jetstream", url: `http://127.0.0.1:${monitoring}`, stream: STREAM, consumer };
    },
    /** Gives each message's number in the stream. */
    publish: (subject, count) =>
      Promise.all(Array.from({ length: count }, async () => (await client.publish(subject)).seq)),
  };
}
