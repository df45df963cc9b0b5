// A gateway hands its async calls only to NATS Streaming, which drops the oldest when it is full and has no successor
// that the gateway speaks. So this answers the gateway in its place: enough of NATS for one publisher, and no more.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { PbfReader, PbfWriter } from "pbf";
import * as z from "zod";
import type { Address } from "../../util/address.ts";
import { causeOf, Failure, messageOf } from "../../util/errors.ts";
import { parseJson } from "../../util/values.ts";
import { MAX_CALL_BYTES } from "./store.ts";

const INFO = { server_id: "fuzzyscale", version: "2.0.0", proto: 1, max_payload: MAX_CALL_BYTES };
const SUBJECTS = { discover: "_STAN.discover.", publish: "_STAN.pub", close: "_STAN.close" } as const;
/** The numbers of the fields in NATS Streaming's protocol.proto. */
const FIELDS = {
  connectResponse: { pubPrefix: 1, closeRequests: 4 },
  pubMsg: { guid: 2, data: 5 },
  pubAck: { guid: 1, error: 2 },
} as const;

const MAX_LINE = 4096;
const MAX_SUBSCRIPTIONS = 16;
const MAX_CONNECTIONS = 8;
/** Calls of one connection that are being stored at once. */
const MAX_PENDING = 8;

/** faas-provider's QueueRequest, as Go writes it. */
const requestSchema = z.object({
  Function: z.string(),
  Path: z.string(),
  QueryString: z.string(),
  Host: z.string(),
  Header: z.record(z.string(), z.array(z.string())).nullable(),
  Body: z.string().nullable(),
});

/** Node writes a header's characters as single bytes, and Go has read those as UTF-8. */
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

function callIn(data: Uint8Array): unknown {
  const request = parseJson(requestSchema, Buffer.from(data).toString());
  if (!request) return null;
  const { Path, QueryString, Host, Header, Body } = request;
  const path = encodeURI(Path || "/").replace(/[?#]/g, encodeURIComponent);
  const headers = Object.entries({ ...Header, Host: [Host] });
  return {
    name: request.Function.split(".")[0],
    path: path + (QueryString && `?${QueryString.replace(/[^!-~]+/g, encodeURI)}`),
    headers: Object.fromEntries(headers.map(([name, values]) => [name.toLowerCase(), values.map(asBytes)])),
    body: Body ?? "",
  };
}

function encoded(fields: readonly (readonly [tag: number, text: string])[]): Uint8Array {
  const writer = new PbfWriter();
  for (const [tag, text] of fields) writer.writeStringField(tag, text);
  return writer.finish();
}

type Accept = (call: unknown) => Promise<void>;

async function acknowledgementOf(payload: Buffer, accept: Accept): Promise<Uint8Array> {
  const { guid, data } = new PbfReader(payload).readFields<{ guid: string; data: Uint8Array }>(
    (tag, message, reader) => {
      if (tag === FIELDS.pubMsg.guid) message.guid = reader.readString();
      else if (tag === FIELDS.pubMsg.data) message.data = reader.readBytes();
    },
    { guid: "", data: new Uint8Array() },
  );
  const error = await accept(callIn(data)).then(() => "", messageOf);
  return encoded([
    [FIELDS.pubAck.guid, guid],
    [FIELDS.pubAck.error, error],
  ]);
}

/** It asks for no pings, so a gateway keeps its session and reconnects by itself, to this provider or the next. */
async function answerTo(subject: string, payload: Buffer, accept: Accept): Promise<Uint8Array> {
  if (subject.startsWith(SUBJECTS.publish)) return acknowledgementOf(payload, accept);
  if (!subject.startsWith(SUBJECTS.discover)) return encoded([]);
  return encoded([
    [FIELDS.connectResponse.pubPrefix, SUBJECTS.publish],
    [FIELDS.connectResponse.closeRequests, SUBJECTS.close],
  ]);
}

/** A client's commands: the words of each line, and the payload that follows a PUB. */
async function* commandsOf(socket: Socket): AsyncGenerator<{ words: string[]; payload: Buffer }> {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    unread = Buffer.concat([unread, chunk]);
    for (let end = unread.indexOf("\r\n"); end >= 0; end = unread.indexOf("\r\n")) {
      const words = unread.toString("latin1", 0, end).split(/[ \t]+/);
      const size = words[0] === "PUB" ? Number(words.at(-1)) : null;
      if (size !== null && !(Number.isInteger(size) && size >= 0 && size <= MAX_CALL_BYTES)) return;
      const next = end + 2 + (size === null ? 0 : size + 2);
      if (unread.length < next) break;
      yield { words, payload: unread.subarray(end + 2, end + 2 + (size ?? 0)) };
      unread = unread.subarray(next);
    }
    if (unread.length > MAX_LINE + MAX_CALL_BYTES) return;
  }
}

async function converse(socket: Socket, accept: Accept, pending: Set<Promise<void>>): Promise<void> {
  const subscriptions = new Map<string, string>();
  function reply(inbox: string, payload: Uint8Array): void {
    const id = subscriptions.get(inbox) ?? subscriptions.get(inbox.replace(/[^.]*$/, "*"));
    socket.write(
      Buffer.concat([Buffer.from(`MSG ${inbox} ${id} ${payload.length}\r\n`), payload, Buffer.from("\r\n")]),
    );
  }
  socket.write(`INFO ${JSON.stringify(INFO)}\r\n`);
  for await (const { words, payload } of commandsOf(socket)) {
    const [verb, subject = "", inbox = ""] = words;
    if (verb === "PING") socket.write("PONG\r\n");
    else if (verb === "SUB" && subscriptions.size < MAX_SUBSCRIPTIONS) subscriptions.set(subject, words.at(-1) ?? "");
    else if (verb === "PUB" && words.length === 4) {
      const answering: Promise<void> = answerTo(subject, payload, accept)
        .then((answer) => reply(inbox, answer))
        .catch(() => void socket.destroy())
        .finally(() => pending.delete(answering));
      pending.add(answering);
    }
    if (pending.size >= MAX_PENDING) await Promise.race(pending);
    if (socket.writableLength > MAX_CALL_BYTES) return;
  }
}

export interface NatsIntake {
  readonly port: number;
  /** Acknowledges the calls that are being stored, and hangs up. */
  close(): Promise<void>;
}

export async function serveNatsIntake({ host, port }: Address, accept: Accept): Promise<NatsIntake> {
  const connections = new Map<Socket, Set<Promise<void>>>();
  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 }, async (socket) => {
    const pending = new Set<Promise<void>>();
    connections.set(
      socket.on("error", () => {}),
      pending,
    );
    await converse(socket, accept, pending).catch(() => {});
    connections.delete(socket.destroy());
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new Failure(
      `cannot listen for a gateway's async calls on ${host}:${port}: ${causeOf(error)}; choose another address`,
    );
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close();
      for (const [socket, pending] of connections) {
        await Promise.all(pending);
        socket.destroySoon();
      }
    },
  };
}
