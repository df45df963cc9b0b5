import { Agent, type RequestOptions, request } from "node:http";
import type { Socket } from "node:net";
import type { Address } from "../../util/address.ts";
import { pause, withDeadline } from "../../util/async.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { Connection } from "./connection.ts";
import { isDeclined } from "./relay.ts";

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
/** A function that does not listen yet is asked again after this long, twice as long each time. */
const STARTING_SECONDS = { min: 0.05, max: 1 };
/** A watchdog passes this on to its function, and by HTTP's rules it changes nothing there. */
const LISTENING = { method: "OPTIONS", path: "/_/listening", agent: false };

interface Answer {
  readonly status: number;
  readonly rawHeaders: readonly string[];
  readonly socket: Socket | null;
}
const TIMED_OUT: Answer = { status: 504, rawHeaders: [], socket: null };

/** Null if the connection fails. */
function ask({ host, port }: Address, options: RequestOptions, parent: AbortSignal): Promise<Answer | null> {
  const send = (signal: AbortSignal) =>
    new Promise<Answer | null>((resolve) => {
      // A request that still waits for the agent's connection reports no error.
      signal.addEventListener("abort", () => resolve(TIMED_OUT));
      request({ host, port, ...options, signal })
        .on("response", (reply) => {
          const { statusCode: status = 500, socket, rawHeaders } = reply.resume();
          resolve({ status, socket, rawHeaders });
        })
        .on("error", () => resolve(null))
        .end();
    });
  return withDeadline(PROBE_SECONDS, parent, send);
}

/** Null without an answer, and for a status of 500 or more. A 404 shows that a replica with no such route listens. */
async function askHealth(endpoint: ReplicaEndpoint, agent: Agent, signal: AbortSignal): Promise<Socket | null> {
  const answer = await ask(endpoint, { path: endpoint.healthPath, agent }, signal);
  return answer && answer.status < 500 ? answer.socket : null;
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
  #start: Promise<boolean> | undefined;

  constructor(endpoint: ReplicaEndpoint, onReady: () => void) {
    this.endpoint = endpoint;
    this.#onReady = onReady;
    void this.#probe();
  }

  get isReady(): boolean {
    return this.#isReady;
  }

  get hasRoom(): boolean {
    return this.#isReady && !this.#start && this.inFlight < (this.endpoint.concurrency ?? Infinity);
  }

  /** A replica that fails at once is never busy, and would otherwise draw all the calls. */
  get isResting(): boolean {
    return this.#rest !== undefined;
  }

  get isFailing(): boolean {
    return this.#errors >= MAX_ERRORS;
  }

  /**
   * For a replica that has declined a call: it gets no other until its function listens, or `seconds` are over. True if
   * the function was seen to begin listening, and so cannot have had the call.
   */
  awaitStart(seconds: number): Promise<boolean> {
    this.#start ??= this.#watchStart(monotonicSeconds() + seconds).finally(() => {
      this.#start = undefined;
      if (this.#isReady) this.#onReady();
    });
    return this.#start;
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

  async #watchStart(end: number): Promise<boolean> {
    const { signal } = this.#retirement;
    let wasDown = false;
    for (let tries = 0; monotonicSeconds() < end && !signal.aborted; tries++) {
      const answer = await ask(this.endpoint, LISTENING, signal);
      if (!answer) break;
      if (isDeclined(answer.status, answer.rawHeaders)) wasDown = true;
      // The watchdog's own limit says nothing of its function.
      else if (answer.status !== 429) {
        this.hasServed = true;
        return wasDown;
      }
      await pause(Math.min(STARTING_SECONDS.min * 2 ** tries, STARTING_SECONDS.max), signal);
    }
    return false;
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
