import { monotonicSeconds } from "../../support/clock.ts";
import { causeOf } from "../../support/errors.ts";
import { formatDuration } from "../../support/format.ts";
import { freePort } from "../../support/free-port.ts";
import type { Logger } from "../../support/log.ts";
import { aborted, pause, withDeadline } from "../../support/signals.ts";
import { type Exit, type Launch, startTethered, type TetheredProcess } from "../../support/tethered.ts";
import { REPLICA_HOST, Upstream } from "./upstream.ts";

export interface ReplicaOptions {
  readonly name: string;
  readonly launch: Launch;
  /** How long running calls may take to finish, and then the process to exit. */
  readonly graceSeconds: number;
  readonly log: Logger;
  onReady(): void;
}

const RESTART = { firstSeconds: 0.25, longestSeconds: 30, forgottenAfterSeconds: 30 };
const SLOW_START_SECONDS = 30;

/** A port looks free until its replica has started, so it could be handed out twice. */
const promisedPorts = new Set<number>();

async function promisePort(): Promise<number> {
  let port = await freePort();
  while (promisedPorts.has(port)) port = await freePort();
  promisedPorts.add(port);
  return port;
}

/** One requested replica: a process that is started again whenever it ends, until `stop`. */
export class Replica {
  readonly #options: ReplicaOptions;
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  /** Ends the current process's turn: at its exit, or at `stop`. */
  #turn = new AbortController();
  #upstream: Upstream | null = null;
  #runningSince: number | null = null;
  #earlierSeconds = 0;

  constructor(options: ReplicaOptions) {
    this.#options = options;
    this.#ended = this.#supervise();
  }

  /** Null unless it is ready for calls. */
  get upstream(): Upstream | null {
    return this.#turn.signal.aborted ? null : this.#upstream;
  }

  /** For how long it has had a process, whether starting, ready or draining. */
  get seconds(): number {
    return this.#earlierSeconds + (this.#runningSince === null ? 0 : monotonicSeconds() - this.#runningSince);
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    this.#turn.abort();
    return this.#ended;
  }

  async #supervise(): Promise<void> {
    const { name, log } = this.#options;
    const { signal } = this.#stopping;
    let delay = RESTART.firstSeconds;
    while (!signal.aborted) {
      const began = monotonicSeconds();
      const exit = await this.#runOnce().catch((error): Exit => ({ cause: causeOf(error), stderr: "" }));
      if (!exit || signal.aborted) return;
      if (monotonicSeconds() - began > RESTART.forgottenAfterSeconds) delay = RESTART.firstSeconds;
      const lastWords = exit.stderr ? `. Its stderr ended with:\n${exit.stderr}` : "";
      log.warn(
        { function: name },
        `a replica of ${name} ended (${exit.cause}); restarting it in ${formatDuration(delay)}${lastWords}`,
      );
      await pause(delay, signal);
      delay = Math.min(2 * delay, RESTART.longestSeconds);
    }
  }

  /** Null if it was stopped before it had a process. */
  async #runOnce(): Promise<Exit | null> {
    const port = await promisePort();
    const upstream = new Upstream(port);
    try {
      if (this.#stopping.signal.aborted) return null;
      const { argv, environment } = this.#options.launch;
      const child = startTethered({ argv, environment: { ...environment, port: String(port), host: REPLICA_HOST } });
      const turn = new AbortController();
      this.#turn = turn;
      this.#runningSince = monotonicSeconds();
      const exited = child.exited.finally(() => turn.abort());

      if (await this.#becomesHealthy(upstream, turn.signal)) {
        this.#upstream = upstream;
        this.#options.onReady();
      }
      await aborted(turn.signal);
      if (this.#stopping.signal.aborted) await this.#drain(child, upstream);
      return await exited;
    } finally {
      this.#earlierSeconds = this.seconds;
      this.#runningSince = null;
      this.#upstream = null;
      promisedPorts.delete(port);
    }
  }

  async #becomesHealthy(upstream: Upstream, signal: AbortSignal): Promise<boolean> {
    const { name, log } = this.#options;
    const began = monotonicSeconds();
    const warning = setTimeout(() => {
      log.warn(
        { function: name },
        `a replica of ${name} is not ready after ${formatDuration(SLOW_START_SECONDS)}; ` +
          "it must answer GET /_/health with 200 on the port in its variable `port`",
      );
    }, SLOW_START_SECONDS * 1000);
    while (!signal.aborted && !(await withDeadline(2, signal, (deadline) => upstream.isHealthy(deadline)))) {
      // Notices readiness at most a twentieth late, without polling a stuck replica hard for ever.
      await pause(Math.min(0.02 + (monotonicSeconds() - began) / 20, 1), signal);
    }
    clearTimeout(warning);
    return !signal.aborted;
  }

  async #drain(child: TetheredProcess, upstream: Upstream): Promise<void> {
    const { name, graceSeconds, log } = this.#options;
    await withDeadline(graceSeconds, undefined, (deadline) => upstream.finish(deadline));
    upstream.disconnect();
    child.kill("SIGTERM");
    const timer = setTimeout(() => {
      log.warn({ function: name }, `killing a replica of ${name}, ${formatDuration(graceSeconds)} after SIGTERM`);
      child.kill("SIGKILL");
    }, graceSeconds * 1000);
    await child.exited;
    clearTimeout(timer);
  }
}
