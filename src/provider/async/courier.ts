// Takes one async call through the router to a replica, and its reply to the caller's callback.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Agent, request as httpRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import { pipeline } from "node:stream/promises";
import { Failure } from "../../util/errors.ts";
import { HttpError, serve } from "../../util/http-server.ts";
import type { CallRecord, Invocation } from "../router/call.ts";
import { isEndToEnd } from "../router/reply-parser.ts";
import type { Route } from "../router/route.ts";
import { type AsyncCall, MAX_CALL_BYTES } from "./store.ts";

const CALLBACK_SECONDS = 10;

export interface Delivery {
  /** Its body is still to be read. */
  readonly reply: IncomingMessage;
  readonly ended: Promise<CallRecord>;
  /** Known already where the router has answered by itself. */
  readonly record: CallRecord | null;
}

function endToEnd(headers: NodeJS.Dict<string | string[]>): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => isEndToEnd(name)));
}

export interface Courier {
  send(route: Route, call: AsyncCall): Promise<Delivery>;
  close(): Promise<void>;
}

/** It sends the calls to a private port, so that the router relays them as it does any other. */
export async function startCourier(): Promise<Courier> {
  const agent = new Agent({ keepAlive: true });
  const expected = new Map<string, (exchange: Pick<Invocation, "request" | "response">) => void>();
  const server = await serve(
    { host: "127.0.0.1", port: 0 },
    (request, response) => {
      const take = expected.get(request.url ?? "");
      if (!take) throw new HttpError(404, "404 page not found");
      take({ request, response });
    },
    { keepAliveTimeout: 0, maxHeaderSize: MAX_CALL_BYTES },
  );
  return {
    async send(route, { path, headers: { host: hosts, ...others }, body }) {
      const host = hosts?.[0];
      const ticket = `/${randomUUID()}`;
      let record: CallRecord | null = null;
      const ended = new Promise<CallRecord>((resolve) => {
        const onEnd = (ending: CallRecord): void => {
          record = ending;
          resolve(ending);
        };
        expected.set(ticket, (exchange) => {
          expected.delete(ticket);
          route.take({ ...exchange, path, onEnd });
        });
      });
      const headers = { ...endToEnd(others), ...(host && { host }) };
      const request = httpRequest(server.url + ticket, {
        method: "POST",
        headers,
        agent,
        maxHeaderSize: MAX_CALL_BYTES,
      });
      // A replica may answer before it has read the body.
      request.on("error", () => {}).end(Buffer.from(body, "base64"));
      try {
        const [reply] = await once(request, "response");
        if (!expected.has(ticket)) return { reply, ended, record };
        throw new Failure(`it is no valid request (HTTP ${reply.resume().statusCode})`);
      } finally {
        expected.delete(ticket);
      }
    },
    async close() {
      agent.destroy();
      await server.close();
    },
  };
}

/** Null if the call has none, and undefined if it is no URL that can be called. */
export function callbackOf({ headers }: AsyncCall): URL | null | undefined {
  const [text] = headers["x-callback-url"] ?? [];
  if (!text) return null;
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

export interface Result {
  readonly seconds: number;
  readonly reply: IncomingMessage;
}

/** Posts the result with the headers that OpenFaaS's queue worker adds. */
export async function callBack(url: URL, call: AsyncCall, { seconds, reply }: Result): Promise<void> {
  const [callId] = call.headers["x-call-id"] ?? [];
  const length = reply.headers["content-length"];
  const headers = {
    ...endToEnd(reply.headers),
    ...(length && { "content-length": length }),
    ...(callId && { "x-call-id": callId }),
    "x-function-name": call.name,
    "x-function-status": reply.statusCode,
    "x-duration-seconds": seconds.toFixed(6),
  };
  const options = { method: "POST", headers, agent: false, signal: AbortSignal.timeout(CALLBACK_SECONDS * 1000) };
  const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, options);
  try {
    const [[answer]] = await Promise.all([once(request, "response"), pipeline(reply, request)]);
    if (answer.statusCode >= 300) throw new Failure(`it answered HTTP ${answer.statusCode}`);
  } finally {
    request.on("error", () => {}).destroy();
  }
}
