import type { IncomingMessage } from "node:http";
import { type Fields, fieldsOf, Malformed } from "../../src/adapters/mqtt/messages.ts";
import { aborted, stopSignal } from "../../src/util/async.ts";
import { Failure } from "../../src/util/errors.ts";
import { type Handler, HttpError, pathOf, readJson, sendJson, sendText, serve } from "../../src/util/http-server.ts";
import { exitDespiteUnreadLog } from "../../src/util/plain-log.ts";
import { textSetting, wholeSetting } from "./settings.ts";

export interface Service {
  readonly handle: Handler;
  /** Why it cannot work now, or null if it can. */
  obstacle?(): string | null;
  /** Finishes the work that did not come over HTTP. */
  stop?(): Promise<void>;
}

/** As long as the gateway waits for a call. The provider has Swarm kill a replica 5 s later. */
const GRACE_SECONDS = 60;
const MAX_BODY_BYTES = 64 * 1024;

async function serveUntilStopped(start: () => Service): Promise<void> {
  const stopping = stopSignal();
  const address = { host: textSetting("host") ?? "0.0.0.0", port: wholeSetting("port", 8080, 1, 65535) };
  const service = start();
  const server = await serve(address, (request, response) => {
    if (pathOf(request) !== "/_/health") return service.handle(request, response);
    const obstacle = stopping.aborted ? "stopping" : service.obstacle?.();
    sendText(response, obstacle ? 503 : 200, `${obstacle ?? "OK"}\n`);
  });
  await aborted(stopping);
  await service.stop?.();
  await server.close(GRACE_SECONDS);
}

/** Runs a function as OpenFaaS expects one: HTTP on port 8080, health at `/_/health`, and a clean stop on SIGTERM. */
export async function runFunction(start: () => Service): Promise<void> {
  // A log reader that has gone costs the log lines, and must not end a replica.
  process.stderr.on("error", () => {});
  try {
    await serveUntilStopped(start);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    process.exitCode = error.exitCode;
    process.stderr.write(`error: ${error.message}\n`, () => process.exit());
  }
  exitDespiteUnreadLog();
}

/** Answers with the JSON that `answer` returns, or with 400 and the cause if it finds the request malformed. */
export function answering(answer: (request: IncomingMessage) => object | Promise<object>): Handler {
  return async (request, response) => {
    try {
      sendJson(response, 200, await answer(request));
    } catch (error) {
      throw error instanceof Malformed ? new HttpError(400, error.message) : error;
    }
  };
}

export async function bodyOf(request: IncomingMessage): Promise<Fields> {
  return fieldsOf(await readJson(request, MAX_BODY_BYTES), "the body");
}
