import type { IncomingMessage, ServerResponse } from "node:http";
import { formatDuration } from "../../util/format.ts";
import { sendText } from "../../util/http-server.ts";
import { monotonicSeconds } from "../../util/time.ts";
import type { Connection } from "./connection.ts";
import { Relay, type RelayListener } from "./relay.ts";
import type { Upstream } from "./upstream.ts";

export const OUTCOMES = ["ok", "error", "refused", "failed", "abandoned"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface CallRecord {
  readonly outcome: Outcome;
  /** As the gateway would count it. */
  readonly status: number;
  readonly waitSeconds: number;
  /** Null if it reached no replica. */
  readonly serviceSeconds: number | null;
}

export interface Timeouts {
  /** For a replica with room. */
  readonly waitSeconds: number;
  /** For that replica's whole reply. */
  readonly callSeconds: number;
}

/** What a call needs of its function's route. */
export interface CallOwner {
  readonly name: string;
  readonly timeouts: Timeouts;
  /** It has not reached the function, and needs a replica again. */
  retry(call: Call): void;
  /** It no longer takes room on that replica. */
  release(upstream: Upstream): void;
  /** The caller has an answer, or has left. */
  end(call: Call, record: CallRecord): void;
}

export interface Invocation {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** What the replica is asked for, with the query. */
  readonly path: string;
  /** Given for one try of an async call, which its queue counts. */
  readonly onEnd?: (record: CallRecord) => void;
}

function outcomeOf(status: number): Outcome {
  if (status === 429 || status === 503) return "refused";
  return status < 500 ? "ok" : "error";
}

const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];
const HEALTH_CHECK = /^\/_\/(health|ready)(\?|$)/;

/** One call, from its arrival to its one outcome. */
export class Call implements RelayListener {
  readonly invocation: Invocation;
  /** False for a check of the function's health, which is in no figure and wakes nothing. */
  readonly isLoad: boolean;
  readonly #owner: CallOwner;
  readonly #arrivedAt = monotonicSeconds();
  #sentAt: number | null = null;
  #timer: NodeJS.Timeout | undefined;
  #sending: { readonly upstream: Upstream; readonly connection: Connection; readonly relay: Relay } | null = null;
  #hasEnded = false;
  /** As much of the body as a replica that declined the call had been sent. */
  #body: readonly Buffer[] | undefined;

  constructor(owner: CallOwner, invocation: Invocation) {
    this.#owner = owner;
    this.invocation = invocation;
    this.isLoad = invocation.onEnd !== undefined || !HEALTH_CHECK.test(invocation.path);
    invocation.response.on("close", () => this.#onCallerGone());
  }

  /** The replica that has it. */
  get upstream(): Upstream | undefined {
    return this.#sending?.upstream;
  }

  /** Starts the limit on its wait, which a retry does not renew. */
  wait(): void {
    const { name, timeouts } = this.#owner;
    this.#timer ??= setTimeout(
      () => this.refuse(`no replica of ${name} had room within ${formatDuration(timeouts.waitSeconds)}`),
      Math.max(0, this.#arrivedAt + timeouts.waitSeconds - monotonicSeconds()) * 1000,
    );
  }

  /** The owner has taken room for it on `upstream`. */
  sendTo(upstream: Upstream): void {
    const idle = upstream.takeIdle();
    if (idle) {
      this.#send(upstream, idle);
      return;
    }
    this.wait();
    upstream.connect((connection) => {
      if (connection && upstream.isReady && !this.#hasEnded) return this.#send(upstream, connection);
      if (connection) upstream.keep(connection);
      if (!this.#hasEnded) this.#owner.retry(this);
      this.#owner.release(upstream);
    });
  }

  /** Only for a call that has not been sent. */
  refuse(cause: string): void {
    clearTimeout(this.#timer);
    if (this.#body) this.invocation.request.resume();
    this.invocation.response.setHeader("retry-after", "1");
    sendText(this.invocation.response, 503, `${cause}\n`);
    this.#end("refused", 503);
  }

  onReplied(status: number, isReusable: boolean): void {
    // A watchdog answers a check by itself, whatever its function does.
    if (this.isLoad) this.#sending?.upstream.noteReply(status);
    if (isReusable) this.#sending?.upstream.keep(this.#sending.connection);
    else this.#sending?.connection.close();
    this.#end(outcomeOf(status), status);
    this.#release();
  }

  onBroken(cause: string): void {
    const { response } = this.invocation;
    if (!this.#hasEnded) {
      this.#sending?.upstream.noteReply(502);
      this.#sending?.upstream.suspect();
      // Ending the reply in good order would make half of it look whole.
      if (response.headersSent) response.destroy();
      else sendText(response, 502, `a replica of ${this.#owner.name} failed: ${cause}\n`);
    }
    this.#end("failed", 502);
    this.#release();
  }

  onDeclined(body: readonly Buffer[]): void {
    if (!this.#sending) return;
    const { upstream } = this.#sending;
    clearTimeout(this.#timer);
    [this.#body, this.#sending, this.#sentAt, this.#timer] = [body, null, null, undefined];
    const start = upstream.awaitStart(this.#owner.timeouts.waitSeconds);
    if (!this.#hasEnded) {
      this.wait();
      if (SAFE_METHODS.includes(this.invocation.request.method ?? "")) this.#owner.retry(this);
      else void start.then((hasStarted) => this.#afterStart(upstream, hasStarted));
    }
    this.#owner.release(upstream);
  }

  /** A call that the function may have had must not run again. */
  #afterStart(upstream: Upstream, hasStarted: boolean): void {
    if (this.#hasEnded) return;
    if (hasStarted) {
      this.#owner.retry(this);
      return;
    }
    clearTimeout(this.#timer);
    upstream.noteReply(500);
    this.invocation.request.resume();
    sendText(this.invocation.response, 500, `the watchdog of ${this.#owner.name} got no answer from its function\n`);
    this.#end("error", 500);
  }

  #send(upstream: Upstream, connection: Connection): void {
    const { request, response, path } = this.invocation;
    const relay = new Relay(request, response, connection, this);
    this.#sending = { upstream, connection, relay };
    this.#sentAt = monotonicSeconds();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      relay.cancel();
      this.onBroken("no answer in time");
    }, this.#owner.timeouts.callSeconds * 1000);
    relay.send(path, this.#body, !upstream.hasServed);
  }

  #onCallerGone(): void {
    if (this.#hasEnded) return;
    this.#end("abandoned", 502);
    // Most functions work on when their caller leaves. One with a limit would refuse the next call meanwhile.
    if (this.#sending?.relay.awaitsReply && this.#sending.upstream.endpoint.concurrency !== null) return;
    this.#sending?.relay.cancel();
    this.#release();
  }

  #end(outcome: Outcome, status: number): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const now = monotonicSeconds();
    const waitSeconds = (this.#sentAt ?? now) - this.#arrivedAt;
    const serviceSeconds = this.#sentAt === null ? null : now - this.#sentAt;
    this.#owner.end(this, { outcome, status, waitSeconds, serviceSeconds });
  }

  #release(): void {
    clearTimeout(this.#timer);
    if (this.#sending) this.#owner.release(this.#sending.upstream);
  }
}
