// A queue of async calls for each function. It hands them to the router as fast as the replicas have room.
import { pause } from "../../util/async.ts";
import { causeOf } from "../../util/errors.ts";
import { countOf, formatBytes } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";
import type { Logger } from "../../util/log.ts";
import { monotonicSeconds, SYSTEM_CLOCK } from "../../util/time.ts";
import { shownUrl } from "../../util/url.ts";
import { noSuchFunction } from "../backend.ts";
import type { Route } from "../router/route.ts";
import type { Router } from "../router/router.ts";
import { type Courier, callBack, callbackOf, startCourier } from "./courier.ts";
import { mayTryAgain, setbackOf, type Tries } from "./retries.ts";
import { CallStore, callSchema, type Entry, MAX_CALL_BYTES } from "./store.ts";

export interface QueueLimits {
  /** Of each function, so that one's flood costs another nothing. */
  readonly calls: number;
  readonly bytes: number;
  /** Seconds until a call that was refused is sent again. */
  readonly retryAfter: number;
}

export const QUEUE_LIMITS: QueueLimits = { calls: 10_000, bytes: 64 * 2 ** 20, retryAfter: 1 };

/** Calls that wait for another try are overtaken, but only so many for each slot: if all are refused, the rest wait. */
const OVERTAKEN = 8;
/** Of all functions' running calls, which are in memory about twice. Each function may run one regardless. */
const MAX_RUNNING_BYTES = 8 * 2 ** 20;
/** Calls of one function whose replies may still be on their way to a slow callback. */
const MAX_CALLBACKS = 32;
/** Seconds for which calls wait for a function that was removed, as it is by `faas-cli deploy --replace`. */
const KEPT_WHEN_GONE = 3600;
/** Seconds between looks for replicas that have become ready, and for the lock. */
const TICK = 0.2;

interface Queued extends Entry, Tries {
  notBefore?: number;
}

/** One function's calls. */
interface Lane {
  waiting: Queued[];
  /** Those at the router, and those plus the ones that await their callback. */
  running: number;
  open: number;
  /** Of all that are stored. */
  calls: number;
  bytes: number;
  deployedAt: number;
}

export interface QueueParts {
  readonly directory: string;
  readonly router: Router;
  readonly log: Logger;
  readonly limits?: Partial<QueueLimits>;
}

export class AsyncQueue {
  readonly #router: Router;
  readonly #log: Logger;
  readonly #limits: QueueLimits;
  readonly #store: CallStore;
  readonly #courier: Courier;
  readonly #lanes = new Map<string, Lane>();
  readonly #files = new Set<string>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();
  #unlock: (() => void) | null = null;
  #runningBytes = 0;

  private constructor({ router, log, limits }: QueueParts, store: CallStore, courier: Courier) {
    this.#router = router;
    this.#log = log;
    this.#limits = { ...QUEUE_LIMITS, ...limits };
    this.#store = store;
    this.#courier = courier;
  }

  static async open(parts: QueueParts): Promise<AsyncQueue> {
    const queue = new AsyncQueue(parts, await CallStore.open(parts.directory), await startCourier());
    await queue.#tick();
    void queue.#track(queue.#run());
    return queue;
  }

  /** Resolves once the call is on disk. A refusal is an `HttpError`. */
  async accept(offered: unknown): Promise<void> {
    const call = callSchema.safeParse(offered).data;
    if (!call) throw new HttpError(400, "the call's name, path or headers are not valid in HTTP");
    if (callbackOf(call) === undefined) throw new HttpError(400, "X-Callback-Url must be an http or https URL");
    const route = this.#router.routeOf(call.name);
    if (!route) throw noSuchFunction(call.name);
    if (this.#closing.signal.aborted) throw new HttpError(503, "the queue is restarting; try again");
    const { entry, write } = this.#store.prepare(call);
    if (entry.bytes > MAX_CALL_BYTES)
      throw new HttpError(413, `the call is larger than ${formatBytes(MAX_CALL_BYTES)} with its body in base64`);

    const lane = this.#laneOf(call.name);
    const refuse = (cause: string): never => {
      route.countArrival();
      route.countEnd({ outcome: "refused", status: 503, waitSeconds: 0, serviceSeconds: null });
      throw new HttpError(503, cause);
    };
    if (lane.calls >= this.#limits.calls || lane.bytes + entry.bytes > this.#limits.bytes)
      refuse(`the queue of ${call.name} is full; try again later`);
    this.#hold(entry);
    await this.#track(write()).catch(async (error: unknown) => {
      await this.#drop(entry);
      refuse(`the call could not be stored: ${causeOf(error)}`);
    });
    route.countArrival();
    lane.waiting.push(entry);
    this.#pump(call.name, lane);
  }

  /** Lets the running calls finish. The others stay on disk. */
  async close(): Promise<void> {
    this.#closing.abort();
    while (this.#work.size > 0) await Promise.allSettled(this.#work);
    this.#unlock?.();
    await this.#courier.close();
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#work.add(work);
    return work.finally(() => this.#work.delete(work));
  }

  #laneOf(name: string): Lane {
    const empty = { waiting: [], running: 0, open: 0, calls: 0, bytes: 0 };
    const lane = this.#lanes.get(name) ?? { ...empty, deployedAt: monotonicSeconds() };
    this.#lanes.set(name, lane);
    return lane;
  }

  #hold({ file, name, bytes }: Entry): void {
    const lane = this.#laneOf(name);
    this.#files.add(file);
    lane.calls++;
    lane.bytes += bytes;
  }

  async #drop(entry: Entry): Promise<void> {
    await this.#store.remove(entry).catch((error: unknown) => {
      this.#log.warn(
        `cannot remove ${entry.file} from the queue: ${causeOf(error)}; it will run again after a restart`,
      );
    });
    const lane = this.#laneOf(entry.name);
    this.#files.delete(entry.file);
    lane.calls--;
    lane.bytes -= entry.bytes;
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const hasFailed = await this.#tick().catch((error: unknown) => {
        this.#log.warn(`cannot read the queue's directory: ${causeOf(error)}; async calls wait meanwhile`);
        return true;
      });
      await pause(hasFailed ? 60 : TICK, signal);
    }
  }

  async #tick(): Promise<void> {
    if (!this.#unlock) await this.#takeOver();
    for (const [name, lane] of this.#lanes) {
      if (this.#router.routeOf(name)) lane.deployedAt = monotonicSeconds();
      else if (monotonicSeconds() - lane.deployedAt > KEPT_WHEN_GONE && lane.waiting.length > 0) {
        this.#log.warn(`${name} has been gone for an hour; dropping its ${countOf(lane.waiting.length, "async call")}`);
        for (const entry of lane.waiting.splice(0)) await this.#drop(entry);
      }
      this.#pump(name, lane);
    }
  }

  /** A successor accepts calls at once, but runs none until the provider before it has finished its own. */
  async #takeOver(): Promise<void> {
    const unlock = await this.#store.lock();
    if (!unlock) return;
    const found = await this.#store
      .list((file) => this.#files.has(file))
      .catch((error: unknown) => {
        unlock();
        throw error;
      });
    for (const entry of found) {
      this.#hold(entry);
      this.#laneOf(entry.name).waiting.push(entry);
    }
    for (const { waiting } of this.#lanes.values()) waiting.sort((a, b) => (a.file < b.file ? -1 : 1));
    this.#unlock = unlock;
  }

  #pump(name: string, lane: Lane): void {
    const route = this.#router.routeOf(name);
    if (!route) return;
    const now = monotonicSeconds();
    // With no replica ready, one call waits at the router, which wakes the function for it.
    const slots = this.#unlock && !this.#closing.signal.aborted ? Math.max(1, route.slots) : 0;
    while (lane.running < slots && lane.open < slots + MAX_CALLBACKS) {
      const next = lane.waiting.slice(0, OVERTAKEN * slots).findIndex(({ notBefore = 0 }) => notBefore <= now);
      const entry = lane.waiting[next];
      if (!entry || (lane.running > 0 && this.#runningBytes + entry.bytes > MAX_RUNNING_BYTES)) break;
      lane.waiting.splice(next, 1);
      void this.#track(this.#runCall(route, lane, entry));
    }
    route.backlog = lane.waiting.length;
  }

  async #runCall(route: Route, lane: Lane, entry: Queued): Promise<void> {
    lane.running++;
    lane.open++;
    this.#runningBytes += entry.bytes;
    let isRunning = true;
    const release = (): void => {
      if (isRunning) {
        lane.running--;
        this.#runningBytes -= entry.bytes;
      }
      isRunning = false;
      this.#pump(entry.name, lane);
    };
    const isDone = await this.#deliver(route, entry, release).catch((error: unknown) => {
      this.#log.warn(`an async call to ${entry.name} could not be sent: ${causeOf(error)}`);
      return !mayTryAgain(entry, "broken");
    });
    if (isDone) await this.#drop(entry);
    else {
      entry.notBefore = monotonicSeconds() + this.#limits.retryAfter;
      lane.waiting.unshift(entry);
    }
    lane.open--;
    release();
  }

  /** False if the call must be sent again. `release` is called once it takes no room on a replica. */
  async #deliver(route: Route, entry: Queued, release: () => void): Promise<boolean> {
    const call = await this.#store.read(entry);
    if (!call) return true;
    const [queuedFor, began] = [Math.max(0, SYSTEM_CLOCK.wall() - entry.acceptedAt), monotonicSeconds()];
    const delivery = await this.#courier.send(route, call);
    // It need not stay in memory while a callback is slow.
    call.body = "";
    const { reply, ended } = delivery;
    const setback = setbackOf(delivery, route.timeouts);
    const isRetried = setback !== null && mayTryAgain(entry, setback);
    const callback = callbackOf(call);
    if (isRetried || !callback) reply.on("error", () => {}).resume();
    if (isRetried) return ended.then(() => false);

    const counted = ended.then((record) => {
      if (setback || record.outcome === "failed")
        this.#log.warn(`an async call to ${call.name} has failed for good, with HTTP ${record.status}`);
      route.countEnd({ ...record, waitSeconds: queuedFor + record.waitSeconds });
      release();
    });
    if (callback) {
      await callBack(callback, call, { reply, seconds: monotonicSeconds() - began }).catch((error: unknown) => {
        this.#log.warn(`the result of ${call.name} did not reach ${shownUrl(callback.href)}: ${causeOf(error)}`);
      });
    }
    await counted;
    return true;
  }
}
