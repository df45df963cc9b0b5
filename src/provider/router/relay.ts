import type { IncomingMessage, ServerResponse } from "node:http";
import { causeOf } from "../../util/errors.ts";
import type { Connection, ConnectionUser } from "./connection.ts";
import { isEndToEnd, type ReplyListener, ReplyParser } from "./reply-parser.ts";

export interface RelayListener {
  /** The whole reply is passed on. */
  onReplied(status: number, isReusable: boolean): void;
  onBroken(cause: string): void;
  /** The replica's function may not listen yet. `body` is what has been read of the request, which is paused. */
  onDeclined(body: readonly Buffer[]): void;
}

/** Of a body that may have to be sent again. The call's places in the router's capacity allow for this much. */
const MAX_KEPT_BYTES = 64 * 1024;
/** A refused connection takes a watchdog under a millisecond. After longer, its function may have had the call. */
const MAX_DECLINE_SECONDS = 0.25;

/**
 * of-watchdog passes its health check before its function listens, and answers calls like this meanwhile. It answers
 * the same when the function takes a call and drops it.
 */
export function isDeclined(status: number, headers: readonly string[]): boolean {
  const header = (name: string): string | undefined =>
    headers.find((_, index) => index % 2 === 1 && headers[index - 1]?.toLowerCase() === name);
  return (
    status === 500 &&
    header("x-openfaas-internal") === "of-watchdog" &&
    Number(header("x-duration-seconds")) < MAX_DECLINE_SECONDS
  );
}

/** Node's parser has checked every part of it, and allows a body only one of the two framings. */
function headOf({ method, rawHeaders, headers }: IncomingMessage, path: string): string {
  let head = `${method} ${path} HTTP/1.1\r\n`;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] ?? "";
    if (isEndToEnd(name.toLowerCase())) head += `${name}: ${rawHeaders[index + 1]}\r\n`;
  }
  if (headers.host === undefined) head += "Host: function\r\n";
  const coding = headers["transfer-encoding"];
  if (coding) return `${head}Transfer-Encoding: ${coding}\r\n\r\n`;
  const length = headers["content-length"];
  return length ? `${head}Content-Length: ${length}\r\n\r\n` : `${head}\r\n`;
}

/** Streams one call to a replica and its reply back, each no faster than the other side reads. */
export class Relay implements ConnectionUser, ReplyListener {
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #connection: Connection;
  readonly #listener: RelayListener;
  readonly #parser: ReplyParser;
  #status = 0;
  #isSent = false;
  #hasBody = false;
  #isOver = false;
  /** The body so far, while the call could still be sent elsewhere. */
  #kept: Buffer[] | null = null;
  #keptBytes = 0;
  #isDeclined = false;
  #stopReading: (() => void) | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, connection: Connection, listener: RelayListener) {
    this.#request = request;
    this.#response = response;
    this.#connection = connection;
    this.#listener = listener;
    this.#parser = new ReplyParser(request.method ?? "GET", this);
  }

  /** Whether the replica has the whole call, and has not begun to answer. */
  get awaitsReply(): boolean {
    return this.#isSent && this.#status === 0;
  }

  /** `earlier` is the start of the body, if that has been read. Only a replica that `mayBeStarting` can decline. */
  send(path: string, earlier: readonly Buffer[] | undefined, mayBeStarting: boolean): void {
    const { headers } = this.#request;
    const { socket } = this.#connection;
    const isChunked = Boolean(headers["transfer-encoding"]);
    this.#connection.use(this);
    this.#isSent = !isChunked && !Number(headers["content-length"]);
    if (mayBeStarting) this.#kept = [];
    if (!this.#isSent) {
      // A small body then leaves in one packet with the head.
      socket.cork();
      setImmediate(() => socket.uncork());
    }
    socket.write(headOf(this.#request, path), "latin1");
    if (!this.#isSent) this.#sendBody(isChunked, earlier);
  }

  /** Breaks the call off, with no word to the listener. */
  cancel(): void {
    this.#stop();
    this.#connection.close();
  }

  onData(bytes: Buffer): void {
    const hadHead = this.#status !== 0;
    try {
      this.#parser.push(bytes);
    } catch (error) {
      this.#break(causeOf(error));
      return;
    }
    if (this.#isDeclined) this.#handBack();
    else if (this.#parser.isComplete) this.#finish();
    else if (this.#status !== 0 && this.#response.destroyed) this.#break("the caller has left");
    else if (this.#response.writableNeedDrain) this.#awaitCaller();
    // The caller of a stream wants its head before the first event. `flushHeaders` would garble bytes above 127.
    else if (!hadHead && this.#status !== 0 && !this.#hasBody) this.#response.write("", "latin1");
  }

  onDrain(): void {
    this.#request.resume();
  }

  onClose(error: Error | undefined): void {
    if (!error && this.#parser.endsAtClose) this.#finish();
    else this.#break(error ? causeOf(error) : "the connection was dropped");
  }

  onHead(status: number, headers: string[]): void {
    this.#isDeclined = this.#kept !== null && isDeclined(status, headers);
    if (this.#isDeclined) return;
    this.#kept = null;
    this.#response.writeHead(status, headers);
    this.#status = status;
  }

  onBody(chunk: Buffer): void {
    if (this.#isDeclined) return;
    this.#hasBody = true;
    this.#response.write(chunk);
  }

  #sendBody(isChunked: boolean, earlier: readonly Buffer[] = []): void {
    const { socket } = this.#connection;
    const send = (chunk: Buffer): void => {
      if (this.#isOver) return;
      this.#keptBytes += chunk.length;
      if (this.#keptBytes > MAX_KEPT_BYTES) this.#kept = null;
      this.#kept?.push(chunk);
      socket.cork();
      if (isChunked) socket.write(`${chunk.length.toString(16)}\r\n`);
      socket.write(chunk);
      if (isChunked) socket.write("\r\n");
      socket.uncork();
      if (socket.writableNeedDrain) this.#request.pause();
    };
    const end = (): void => {
      this.#isSent = true;
      if (isChunked && !this.#isOver) socket.write("0\r\n\r\n");
    };
    this.#request.on("data", send).once("end", end).resume();
    this.#stopReading = () => this.#request.off("data", send).off("end", end);
    for (const chunk of earlier) send(chunk);
    if (this.#request.readableEnded) end();
  }

  #handBack(): void {
    this.#isOver = true;
    this.#request.pause();
    this.#stopReading?.();
    this.#connection.close();
    this.#listener.onDeclined(this.#kept ?? []);
  }

  #awaitCaller(): void {
    const { socket } = this.#connection;
    socket.pause();
    this.#response.once("drain", () => this.#isOver || socket.resume());
  }

  #finish(): void {
    this.#stop();
    this.#response.end();
    this.#listener.onReplied(this.#status, this.#isSent && this.#parser.keepsAlive);
  }

  #break(cause: string): void {
    this.cancel();
    this.#listener.onBroken(cause);
  }

  #stop(): void {
    this.#isOver = true;
    // The rest of the body is dropped, so that the caller's connection can carry its next call.
    if (!this.#isSent) this.#request.resume();
  }
}
