// Like a real gateway, a process of its own in front of the provider, so that the replicas outlive it.
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [port, providerPort] = process.argv.slice(2).map(Number);
createServer((client) => pipeline(client, connect(providerPort, "127.0.0.1"), client, () => {})).listen(
  port,
  "127.0.0.1",
  () => console.error("listening"),
);
