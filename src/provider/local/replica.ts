import { EventEmitter, once } from "node:events";
import type { FunctionSpec } from "../../adapters/platforms/openfaas/function.ts";
import { freePort } from "../../util/address.ts";
import { aborted, pause, withDeadline } from "../../util/async.ts";
import { causeOf } from "../../util/errors.ts";
import { formatDuration } from "../../util/format.ts";
import type { Logger } from "../../util/log.ts";
import { type Exit, type Launch, type SupervisedProcess, startSupervised } from "../../util/processes.ts";
import { monotonicSeconds } from "../../util/time.ts";
import type { LogLine, LogQuery } from "../backend.ts";
import type { Route } from "../router/route.ts";
import type { Upstream } from "../router/upstream.ts";
import { routingOf } from "../terms.ts";

const MAX_LINES = 1000;

/** The last lines that a function's processes wrote. */
export class Output {
  readonly #lines: LogLine[] = [];
  readonly #news = new EventEmitter().setMaxListeners(0);
  #written = 0;

  add(instance: string, text: string): void {
    this.#lines.push({ instance, timestamp: new Date().toISOString(), text });
    if (this.#lines.length > MAX_LINES) this.#lines.shift();
    this.#written++;
    this.#news.emit("line");
  }

  /** A reader that falls behind misses lines, and holds none of its own. */
  async *read({ since, tail, follow }: LogQuery, signal: AbortSignal): AsyncGenerator<LogLine> {
    let seen = this.#written;
    const wanted = this.#lines.filter(({ timestamp }) => !since || new Date(timestamp) >= since);
    yield* wanted.slice(-(tail ?? MAX_LINES));
    while (follow) {
      if (seen === this.#written) await once(this.#news, "line", { signal });
      const unseen = this.#lines.slice(seen - this.#written);
      seen = this.#written;
      yield* unseen;
    }
  }
}

/** One deployment of a function, and the command that stands for it. */
export interface Version {
  readonly spec: FunctionSpec;
  readonly launch: Launch;
}

export interface ReplicaOptions {
  readonly version: Version;
  readonly route: Route;
  readonly output: Output;
  /** How long running calls may take to finish, and then the process to exit. */
  readonly graceSeconds: number;
  readonly log: Logger;
  onReady(): void;
  /** Its process ended by itself, with a cause such as "exit code 1". */
  onExit(cause: string): void;
}

const HOST = "127.0.0.1";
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
  #upstream: Upstream | null = null;
  #callsEnded: Promise<void> = Promise.resolve();
  #runningSince: number | null = null;
  #earlierSeconds = 0;

  constructor(options: ReplicaOptions) {
    this.#options = options;
    this.#ended = this.#supervise();
  }

  get isReady(): boolean {
    return this.#upstream?.isReady ?? false;
  }

  /** For how long it has had a process, whether starting, ready or draining. */
  get seconds(): number {
    return this.#earlierSeconds + (this.#runningSince === null ? 0 : monotonicSeconds() - this.#runningSince);
  }

  stop(): Promise<void> {
    this.#leaveRoute();
    this.#stopping.abort();
    return this.#ended;
  }

  async #supervise(): Promise<void> {
    const { route, log, onExit } = this.#options;
    const { signal } = this.#stopping;
    let delay = RESTART.firstSeconds;
    while (!signal.aborted) {
      const began = monotonicSeconds();
      const exit = await this.#runOnce().catch((error): Exit => ({ cause: causeOf(error), stderr: "" }));
      if (!exit || signal.aborted) return;
      onExit(exit.cause);
      if (signal.aborted) return;
      if (monotonicSeconds() - began > RESTART.forgottenAfterSeconds) delay = RESTART.firstSeconds;
      const lastWords = exit.stderr ? `. Its stderr ended with:\n${exit.stderr}` : "";
      log.warn(
        { function: route.name },
        `a replica of ${route.name} ended (${exit.cause}); restarting it in ${formatDuration(delay)}${lastWords}`,
      );
      await pause(delay, signal);
      delay = Math.min(2 * delay, RESTART.longestSeconds);
    }
  }

  /** Null if it was stopped before it had a process. */
  async #runOnce(): Promise<Exit | null> {
    const { version, output } = this.#options;
    const { signal } = this.#stopping;
    const port = await promisePort();
    let drain = (): void => {};
    try {
      if (signal.aborted) return null;
      const { argv, environment } = version.launch;
      const child = startSupervised({ argv, environment: { ...environment, port: String(port), host: HOST } }, (line) =>
        output.add(`port-${port}`, line),
      );
      this.#runningSince = monotonicSeconds();
      const warning = this.#joinRoute(port);
      drain = () => void this.#drain(child);
      signal.addEventListener("abort", drain);
      return await child.exited.finally(() => clearTimeout(warning));
    } finally {
      signal.removeEventListener("abort", drain);
      this.#leaveRoute();
      this.#earlierSeconds = this.seconds;
      this.#runningSince = null;
      promisedPorts.delete(port);
    }
  }

  /** Returns the timer of the warning about a slow start. */
  #joinRoute(port: number): NodeJS.Timeout {
    const { version, route, log, onReady } = this.#options;
    const routing = routingOf(version.spec);
    const warning = setTimeout(() => {
      log.warn(
        { function: route.name },
        `a replica of ${route.name} is not ready after ${formatDuration(SLOW_START_SECONDS)}; ` +
          `it must answer GET ${routing.healthPath} on the port in its variable \`port\``,
      );
    }, SLOW_START_SECONDS * 1000);
    this.#upstream = route.add({ host: HOST, port, ...routing }, () => {
      clearTimeout(warning);
      onReady();
    });
    return warning;
  }

  #leaveRoute(): void {
    if (this.#upstream) this.#callsEnded = this.#options.route.retire(this.#upstream);
    this.#upstream = null;
  }

  async #drain(child: SupervisedProcess): Promise<void> {
    const { route, graceSeconds, log } = this.#options;
    await withDeadline(graceSeconds, undefined, (deadline) => Promise.race([this.#callsEnded, aborted(deadline)]));
    child.kill("SIGTERM");
    const timer = setTimeout(() => {
      log.warn(
        { function: route.name },
        `killing a replica of ${route.name}, ${formatDuration(graceSeconds)} after SIGTERM`,
      );
      child.kill("SIGKILL");
    }, graceSeconds * 1000);
    await child.exited;
    clearTimeout(timer);
  }
}
