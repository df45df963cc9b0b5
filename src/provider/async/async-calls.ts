// /async-function/NAME: the queue, with its two ways in.
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Address } from "../../util/address.ts";
import { HttpError, readBody } from "../../util/http-server.ts";
import { callsUnder } from "../router/router.ts";
import { serveNatsIntake } from "./nats-intake.ts";
import { AsyncQueue, type QueueParts } from "./queue.ts";
import { MAX_CALL_BYTES } from "./store.ts";

export interface AsyncSettings extends Pick<QueueParts, "directory" | "limits"> {
  /** Where a gateway finds what it takes for NATS. */
  readonly address?: Address | undefined;
}

export interface AsyncCalls {
  readonly natsPort: number | undefined;
  /** Answers a request under /async-function/. */
  take(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Takes no more calls, and lets the running ones finish. */
  close(): Promise<void>;
}

const CALL = callsUnder("async-function");

export async function startAsyncCalls(parts: AsyncSettings & QueueParts): Promise<AsyncCalls> {
  const queue = await AsyncQueue.open(parts);
  const intake =
    parts.address &&
    (await serveNatsIntake(parts.address, (call) => queue.accept(call)).catch(async (error: unknown) => {
      await queue.close();
      throw error;
    }));
  let closed: Promise<unknown> | undefined;
  return {
    natsPort: intake?.port,
    async take(request, response) {
      if (request.method !== "POST") {
        response.setHeader("allow", "POST");
        throw new HttpError(405, "method not allowed");
      }
      const [, name, rest] = CALL.exec(request.url ?? "") ?? [];
      const headers = { "x-call-id": [randomUUID()], ...request.headersDistinct };
      const body = (await readBody(request, MAX_CALL_BYTES)).toString("base64");
      await queue.accept({ name, path: `/${rest}`, headers, body }).catch((error: unknown) => {
        if (error instanceof HttpError && error.status === 503) response.setHeader("retry-after", "1");
        throw error;
      });
      response.writeHead(202, { "x-call-id": headers["x-call-id"] }).end();
    },
    async close() {
      // In this order: the queue refuses new calls at once, so none is stored that the gateway is not told of.
      closed ??= Promise.all([queue.close(), intake?.close()]);
      await closed;
    },
  };
}
