// Reads a replica's HTTP/1.x reply from a socket's bytes (RFC 9112). Node's own client costs more CPU than all the rest
// of the router together, and undici's parser takes 40 MB. Requests, which anyone may send, are left to Node's parser.

/** These describe one connection, or how a body is framed on it. Each side of the router has its own. */
const HOP_BY_HOP = new Set([
  "connection",
  "content-length",
  "expect",
  "keep-alive",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** Whether a header is passed on. `name` is in lower case. */
export function isEndToEnd(name: string): boolean {
  return !HOP_BY_HOP.has(name);
}

export interface ReplyListener {
  /** `headers` has names and values in turn: the end-to-end ones, and the body's length if that is known. */
  onHead(status: number, headers: string[]): void;
  onBody(chunk: Buffer): void;
}

type State = "status" | "headers" | "sized" | "chunk size" | "chunk" | "chunk end" | "trailers" | "to close" | "done";

/** For the head, and for the lines between two pieces of a body. */
const MAX_LINE_BYTES = 64 * 1024;
const STATUS_LINE = /^HTTP\/1\.([01]) ([1-9]\d\d)(?: |$)/;
const CHUNK_SIZE = /^([\da-f]{1,12})[ \t]*(?:;|$)/i;
const LINE_FEED = 10;

export class ReplyParser {
  readonly #listener: ReplyListener;
  readonly #answersHead: boolean;
  #state: State = "status";
  #unfinishedLine = "";
  #lineBytes = 0;
  #status = 0;
  #headers: string[] = [];
  #length: number | null = null;
  #isChunked = false;
  #keepsAlive = false;
  /** Of the body or of the chunk. */
  #bytesLeft = 0;

  constructor(method: string, listener: ReplyListener) {
    this.#answersHead = method === "HEAD";
    this.#listener = listener;
  }

  get isComplete(): boolean {
    return this.#state === "done";
  }

  /** Whether the end of the connection would be the end of the body, and no break. */
  get endsAtClose(): boolean {
    return this.#state === "to close";
  }

  /** Whether the connection can carry another call. */
  get keepsAlive(): boolean {
    return this.#keepsAlive && this.isComplete;
  }

  /** Throws if the bytes are no HTTP. */
  push(bytes: Buffer): void {
    let at = 0;
    while (at < bytes.length && this.#state !== "done") {
      const isBody = this.#state === "sized" || this.#state === "chunk" || this.#state === "to close";
      at = isBody ? this.#readBody(bytes, at) : this.#readLine(bytes, at);
    }
    // The next caller must not get these for an answer.
    if (at < bytes.length) this.#keepsAlive = false;
  }

  #readBody(bytes: Buffer, at: number): number {
    const end = Math.min(bytes.length, at + this.#bytesLeft);
    this.#bytesLeft -= end - at;
    this.#lineBytes = 0;
    if (this.#bytesLeft === 0) this.#state = this.#state === "chunk" ? "chunk end" : "done";
    this.#listener.onBody(bytes.subarray(at, end));
    return end;
  }

  #readLine(bytes: Buffer, at: number): number {
    const feed = bytes.indexOf(LINE_FEED, at);
    const end = feed < 0 ? bytes.length : feed;
    this.#lineBytes += end - at + 1;
    if (this.#lineBytes > MAX_LINE_BYTES) throw new Error(`its headers are larger than ${MAX_LINE_BYTES} bytes`);
    const line = this.#unfinishedLine + bytes.toString("latin1", at, end);
    this.#unfinishedLine = feed < 0 ? line : "";
    if (feed >= 0) this.#takeLine(line.endsWith("\r") ? line.slice(0, -1) : line);
    return end + (feed < 0 ? 0 : 1);
  }

  #takeLine(line: string): void {
    if (this.#state === "status") this.#takeStatus(line);
    else if (this.#state === "headers" && line !== "") this.#takeHeader(line);
    else if (this.#state === "headers") this.#endHead();
    else if (this.#state === "chunk size") this.#takeChunkSize(line);
    else if (line === "") this.#state = this.#state === "chunk end" ? "chunk size" : "done";
    else if (this.#state === "chunk end") throw new Error("a chunk of its reply is longer than it said");
  }

  #takeStatus(line: string): void {
    const match = STATUS_LINE.exec(line);
    if (!match) throw new Error("its reply is not HTTP");
    this.#keepsAlive = match[1] === "1";
    this.#status = Number(match[2]);
    this.#headers = [];
    this.#length = null;
    this.#isChunked = false;
    this.#state = "headers";
  }

  #takeHeader(line: string): void {
    const colon = line.indexOf(":");
    if (colon < 1) throw new Error("a header of its reply has no name");
    const name = line.slice(0, colon);
    const value = line.slice(colon + 1).replace(/^[ \t]+/, "");
    const known = name.toLowerCase();
    if (isEndToEnd(known)) this.#headers.push(name, value);
    else if (known === "connection") this.#keepsAlive &&= !/close/i.test(value);
    else if (known === "transfer-encoding") this.#isChunked = /chunked\s*$/i.test(value);
    else if (known === "content-length") {
      const isClear = /^\d{1,15}\s*$/.test(value) && (this.#length ?? Number(value)) === Number(value);
      if (!isClear) throw new Error("its reply has an invalid Content-Length");
      this.#length = Number(value);
    }
  }

  #endHead(): void {
    // An interim reply, such as 103 Early Hints, comes before the real one.
    if (this.#status < 200) {
      this.#state = "status";
      return;
    }
    const length = this.#isChunked ? null : this.#length;
    if (length !== null) this.#headers.push("Content-Length", String(length));
    this.#bytesLeft = length ?? Infinity;
    if (this.#answersHead || this.#status === 204 || this.#status === 304 || length === 0) this.#state = "done";
    else if (this.#isChunked) this.#state = "chunk size";
    else this.#state = length === null ? "to close" : "sized";
    this.#listener.onHead(this.#status, this.#headers);
  }

  #takeChunkSize(line: string): void {
    const size = CHUNK_SIZE.exec(line)?.[1];
    if (size === undefined) throw new Error("a chunk of its reply has no size");
    this.#bytesLeft = Number.parseInt(size, 16);
    this.#state = this.#bytesLeft === 0 ? "trailers" : "chunk";
  }
}
