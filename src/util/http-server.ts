import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerOptions, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Address } from "./address.ts";
import { causeOf, codeOf, Failure } from "./errors.ts";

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

export async function readJson(request: IncomingMessage, maxBytes = 1024 * 1024): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw new HttpError(413, `the body is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new HttpError(400, "the body is not JSON");
  }
}
