import { Agent, type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { causeOf } from "../../support/errors.ts";
import { sendText } from "../../support/http-server.ts";
import { aborted } from "../../support/signals.ts";

export const REPLICA_HOST = "127.0.0.1";

/** The gateway's default `upstream_timeout`. */
const CALL_SECONDS = 60;
/** Below any common server's keep-alive time, so that we never send on a connection that the replica is closing. */
const IDLE_SECONDS = 1;
const HOP_BY_HOP = new Set(["connection", "expect", "keep-alive", "proxy-connection", "te", "upgrade"]);

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.has(name)));
}

/** The HTTP side of one replica process. */
export class Upstream {
  readonly #port: number;
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_SECONDS * 1000 });
  readonly #running = new Set<Promise<number>>();

  constructor(port: number) {
    this.#port = port;
  }

  isHealthy(signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      request({ host: REPLICA_HOST, port: this.#port, path: "/_/health", agent: false, signal })
        .on("response", (reply) => resolve(reply.resume().statusCode === 200))
        .on("error", () => resolve(false))
        .end();
    });
  }

  /** Relays one call. Resolves with its status, which is 502 if either side broke off. */
  async forward(incoming: IncomingMessage, response: ServerResponse, path: string): Promise<number> {
    const call = this.#relay(incoming, response, path);
    this.#running.add(call);
    try {
      return await call;
    } finally {
      this.#running.delete(call);
    }
  }

  /** Waits for the running calls, or for `signal`. */
  async finish(signal: AbortSignal): Promise<void> {
    await Promise.race([Promise.allSettled(this.#running), aborted(signal)]);
  }

  /** An idle connection would keep some servers from closing. */
  disconnect(): void {
    this.#agent.destroy();
  }

  #relay(incoming: IncomingMessage, response: ServerResponse, path: string): Promise<number> {
    const outgoing = request({
      host: REPLICA_HOST,
      port: this.#port,
      agent: this.#agent,
      method: incoming.method,
      headers: endToEnd(incoming.headers),
      path,
    });
    outgoing.on("response", (reply) => {
      const { "transfer-encoding": _, ...headers } = endToEnd(reply.headers);
      // Node reads a status below 100, but throws when asked to write one.
      response.writeHead(reply.statusCode && reply.statusCode >= 100 ? reply.statusCode : 502, headers);
      // A failure destroys the response, and is counted when that closes.
      pipeline(reply, response, () => {});
    });
    outgoing.on("error", (error) => {
      if (!response.headersSent) sendText(response, 502, `the replica failed: ${causeOf(error)}\n`);
    });
    incoming.pipe(outgoing);
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        outgoing.destroy(new Error("no answer in time"));
        // The slow side may be the caller, who has stopped reading.
        if (response.headersSent) response.destroy();
        resolve(502);
      }, CALL_SECONDS * 1000);
      response.once("close", () => {
        clearTimeout(timer);
        if (!response.writableFinished || !outgoing.writableFinished) outgoing.destroy();
        resolve(response.writableFinished ? response.statusCode : 502);
      });
    });
  }
}
