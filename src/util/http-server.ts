import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerOptions, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Address } from "./address.ts";
import { causeOf, codeOf, Failure } from "./errors.ts";
import { monotonicSeconds } from "./time.ts";

export interface HttpServer {
  readonly url: string;
  /** Stops listening, lets running requests finish for `graceSeconds`, then drops them. */
  close(graceSeconds?: number): Promise<void>;
}

export type Handler = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>;

/** Thrown by a handler to answer with a status and a line of text. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export class AddressInUse extends Failure {
  /** HOST:PORT */
  readonly address: string;

  constructor(message: string, address: string) {
    super(message);
    this.address = address;
  }
}

/** With Node's 511, a burst of new connections has some of them reset. */
const BACKLOG = 4096;

export async function serve(
  { host, port }: Address,
  handler: Handler,
  options: ServerOptions = {},
): Promise<HttpServer> {
  let closing = false;
  const closeIfIdle = (): void => {
    if (closing) server.closeIdleConnections();
  };
  const server = createServer(options, async (request, response) => {
    // Without this, a kept-alive connection that was busy when we began to close would hold the server open.
    response.on("close", closeIfIdle);
    if (closing) response.shouldKeepAlive = false;
    try {
      await handler(request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else if (error instanceof HttpError) sendText(response, error.status, `${error.message}\n`);
      else sendText(response, 500, `${causeOf(error)}\n`);
    }
  });
  const hostInUrl = host.includes(":") ? `[${host}]` : host;
  try {
    await once(server.listen({ port, host, backlog: BACKLOG }), "listening");
  } catch (error) {
    const address = `${hostInUrl}:${port}`;
    const message = `cannot listen on ${address}: ${causeOf(error)}; choose another address`;
    throw codeOf(error) === "EADDRINUSE" ? new AddressInUse(message, address) : new Failure(message);
  }
  return {
    url: `http://${hostInUrl}:${(server.address() as AddressInfo).port}`,
    async close(graceSeconds = 0) {
      closing = true;
      const timer = setTimeout(() => server.closeAllConnections(), graceSeconds * 1000);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

/** The request's path, without its query. */
export function pathOf(request: IncomingMessage): string {
  return request.url?.split("?", 1)[0] ?? "/";
}

export function sendText(
  response: ServerResponse,
  status: number,
  text: string,
  type = "text/plain; charset=utf-8",
): void {
  response.writeHead(status, { "content-type": type, "x-content-type-options": "nosniff" }).end(text);
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  sendText(response, status, `${JSON.stringify(value)}\n`, "application/json");
}

export async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw new HttpError(413, `the body is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readJson(request: IncomingMessage, maxBytes = 1024 * 1024): Promise<unknown> {
  const body = await readBody(request, maxBytes);
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new HttpError(400, "the body is not JSON");
  }
}

const BURST_SECONDS = 2;
/** Requests a second that a kept-alive connection has for itself, whatever else comes from its address. */
const CONNECTION_RATE = 10;
const MAX_ADDRESSES = 1000;

class Allowance {
  readonly #perSecond: number;
  #left: number;
  #time: number;

  constructor(perSecond: number, left: number, now: number) {
    this.#perSecond = perSecond;
    this.#left = left;
    this.#time = now;
  }

  take(now: number): boolean {
    this.#left = Math.min(BURST_SECONDS * this.#perSecond, this.#left + (now - this.#time) * this.#perSecond);
    this.#time = now;
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}

/**
 * Answers 429 to an address that asks more than `perSecond` times a second. Health checks belong outside it.
 * Behind a tunnel or a proxy, a dashboard shares its address with a runaway script, so its connection has an allowance
 * too. That one starts empty, or connecting anew would get round the limit.
 */
export function rateLimited(perSecond: number, handler: Handler, now = monotonicSeconds): Handler {
  const connections = new WeakMap<Socket, Allowance>();
  /** In the order in which they last asked. */
  const addresses = new Map<string | undefined, Allowance>();

  function admits(socket: Socket, time: number): boolean {
    const own = connections.get(socket);
    if (own?.take(time)) return true;
    if (!own) connections.set(socket, new Allowance(CONNECTION_RATE, 0, time));
    const address = socket.remoteAddress;
    const shared = addresses.get(address) ?? new Allowance(perSecond, BURST_SECONDS * perSecond, time);
    addresses.delete(address);
    if (addresses.size === MAX_ADDRESSES) addresses.delete(addresses.keys().next().value);
    addresses.set(address, shared);
    return shared.take(time);
  }

  return (request, response) => {
    if (admits(request.socket, now())) return handler(request, response);
    response.setHeader("retry-after", "1");
    throw new HttpError(429, `more than ${perSecond} requests a second come from this address; ask less often`);
  };
}
