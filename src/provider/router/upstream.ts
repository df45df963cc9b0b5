import { Agent, request } from "node:http";
import type { Socket } from "node:net";
import type { Address } from "../../util/address.ts";
import { pause, withDeadline } from "../../util/async.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { Connection } from "./connection.ts";

export interface ReplicaEndpoint extends Address {
  /** The calls that it takes at once, if its function says so. */
  readonly concurrency: number | null;
  readonly healthPath: string;
}

/** A replica on a Pi that has just started may be this slow. */
const PROBE_SECONDS = 5;
/** After this many errors in a row a replica rests, twice as long with each further one. */
const MAX_ERRORS = 3;
const REST_SECONDS = { min: 0.25, max: 4 };
/** A replica whose function does not listen yet gets no call for this long, twice as long each time. */
const STARTING_SECONDS = { min: 0.05, max: 1 };

/** Null without an answer, and for a status of 500 or more. A 404 shows that a replica with no such route listens. */
function askHealth(endpoint: ReplicaEndpoint, agent: Agent, parent: AbortSignal): Promise<Socket | null> {
  const { host, port, healthPath: path } = endpoint;
  const ask = (signal: AbortSignal) =>
    new Promise<Socket | null>((resolve) => {
      // A request that still waits for the agent's connection reports no error.
      signal.addEventListener("abort", () => resolve(null));
      request({ host, port, path, agent, signal })
        .on("response", (reply) => resolve((reply.resume().statusCode ?? 500) < 500 ? reply.socket : null))
        .on("error", () => resolve(null))
        .end();
    });
  return withDeadline(PROBE_SECONDS, parent, ask);
}

/**
 * Null if it is not healthy. Some servers, such as BusyBox's, close a connection after each reply without saying so,
 * and a call that was sent on it is lost. So a replica must show that it answers twice on one connection.
 */
async function probe(endpoint: ReplicaEndpoint, signal: AbortSignal): Promise<{ keepsAlive: boolean } | null> {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  try {
    const socket = await askHealth(endpoint, agent, signal);
    return socket && { keepsAlive: socket === (await askHealth(endpoint, agent, signal)) };
  } finally {
    agent.destroy();
  }
}

/** One replica as the router sees it: whether it is ready, how busy it is, and the open connections to it. */
export class Upstream {
  readonly endpoint: ReplicaEndpoint;
  /** The calls that it was given and has not answered. */
  inFlight = 0;
  /** Whether its function has ever answered a call. */
  hasServed = false;
  readonly #onReady: () => void;
  readonly #retirement = new AbortController();
  /** The last one is used first: a watchdog may count a call as running until it reads on from that connection. */
  readonly #idle: Connection[] = [];
  #isReady = false;
  #keepsAlive = false;
  #errors = 0;
  #rest: NodeJS.Timeout | undefined;
  #startingWaits = 0;
  #isStarting = false;

  constructor(endpoint: ReplicaEndpoint, onReady: () => void) {
    this.endpoint = endpoint;
    this.#onReady = onReady;
    void this.#probe();
  }

  get isReady(): boolean {
    return this.#isReady;
  }

  get hasRoom(): boolean {
    return this.#isReady && !this.#isStarting && this.inFlight < (this.endpoint.concurrency ?? Infinity);
  }

  /** A replica that fails at once is never busy, and would otherwise draw all the calls. */
  get isResting(): boolean {
    return this.#rest !== undefined;
  }

  get isFailing(): boolean {
    return this.#errors >= MAX_ERRORS;
  }

  noteDeclined(): void {
    if (this.#isStarting) return;
    this.#isStarting = true;
    const seconds = Math.min(STARTING_SECONDS.min * 2 ** this.#startingWaits++, STARTING_SECONDS.max);
    setTimeout(() => {
      this.#isStarting = false;
      if (this.#isReady) this.#onReady();
    }, seconds * 1000).unref();
  }

  noteReply(status: number): void {
    this.hasServed ||= status < 500;
    this.#errors = status >= 500 ? this.#errors + 1 : 0;
    clearTimeout(this.#rest);
    this.#rest = undefined;
    if (!this.isFailing) return;
    const seconds = Math.min(REST_SECONDS.min * 2 ** (this.#errors - MAX_ERRORS), REST_SECONDS.max);
    this.#rest = setTimeout(() => {
      this.#rest = undefined;
      if (this.#isReady) this.#onReady();
    }, seconds * 1000).unref();
  }

  takeIdle(): Connection | undefined {
    let connection = this.#idle.pop();
    while (connection?.socket.destroyed) connection = this.#idle.pop();
    return connection;
  }

  /** Gives null if the replica cannot be reached. It is then not ready until it passes a probe again. */
  connect(onSettled: (connection: Connection | null) => void): void {
    const connection: Connection = new Connection(
      this.endpoint,
      (isOpen) => {
        if (!isOpen) this.suspect();
        onSettled(isOpen ? connection : null);
      },
      () => {
        const index = this.#idle.indexOf(connection);
        if (index >= 0) this.#idle.splice(index, 1);
      },
    );
  }

  keep(connection: Connection): void {
    if (this.#isReady && this.#keepsAlive) {
      connection.idle();
      this.#idle.push(connection);
    } else connection.close();
  }

  /** It gets no call until it passes a probe again. */
  suspect(): void {
    if (!this.#isReady) return;
    this.#stopCalls();
    void this.#probe();
  }

  retire(): void {
    this.#retirement.abort();
    this.#stopCalls();
  }

  #stopCalls(): void {
    this.#isReady = false;
    // An idle connection would also keep some servers from closing.
    for (const connection of this.#idle.splice(0)) connection.close();
  }

  async #probe(): Promise<void> {
    const { signal } = this.#retirement;
    const began = monotonicSeconds();
    let found = await probe(this.endpoint, signal);
    while (!found && !signal.aborted) {
      // Notices readiness at most a twentieth late, without polling a stuck replica hard for ever.
      await pause(Math.min(0.02 + (monotonicSeconds() - began) / 20, 1), signal);
      found = await probe(this.endpoint, signal);
    }
    if (!found || signal.aborted) return;
    this.#keepsAlive = found.keepsAlive;
    this.#isReady = true;
    this.#onReady();
  }
}
