import { Call, type CallOwner, type CallRecord, type Invocation, type Timeouts } from "./call.ts";
import type { Capacity, Ticket } from "./capacity.ts";
import { type ReplicaEndpoint, Upstream } from "./upstream.ts";

/** Counts the calls of one function. */
export interface CallCounter {
  arrived(): void;
  ended(record: CallRecord): void;
  /** The function is gone. */
  remove(): void;
}

export interface RouteOptions {
  readonly name: string;
  readonly timeouts: Timeouts;
  readonly capacity: Capacity;
  /** Calls are waiting, and no replica is ready. */
  onStarved(): void;
  countersFor(route: Route): readonly CallCounter[];
}

/** The replicas of one function, and the one queue before them. */
export class Route implements CallOwner {
  readonly name: string;
  readonly timeouts: Timeouts;
  /** The latency objective in seconds that the function's label states, and the one that a daemon has sent. */
  readonly objectives: { labelled: number | null; sent: number | null } = { labelled: null, sent: null };
  /** The async calls that wait on disk. Null until the function has had one. */
  backlog: number | null = null;
  readonly #options: RouteOptions;
  readonly #counters: readonly CallCounter[];
  readonly #upstreams: Upstream[] = [];
  readonly #queue: Call[] = [];
  /** The calls whose callers are waiting, queued or not. */
  readonly #open = new Map<Call, Ticket>();
  /** Retired replicas that still have such calls. */
  readonly #draining = new Map<Upstream, () => void>();
  #turn = 0;
  #refusal: string | null = null;
  #isClosed = false;

  constructor(options: RouteOptions) {
    this.name = options.name;
    this.timeouts = options.timeouts;
    this.#options = options;
    this.#counters = options.countersFor(this);
  }

  get objective(): number | null {
    return this.objectives.sent ?? this.objectives.labelled;
  }

  get ready(): number {
    return this.#upstreams.filter(({ isReady }) => isReady).length;
  }

  /** The async calls that may run at once. A replica that states no limit gets one, which any can serve. */
  get slots(): number {
    return this.#upstreams.reduce((sum, { isReady, endpoint }) => sum + (isReady ? (endpoint.concurrency ?? 1) : 0), 0);
  }

  get queued(): number {
    return this.#queue.filter(({ isLoad }) => isLoad).length;
  }

  get inFlight(): number {
    return [...this.#open.keys()].filter(({ isLoad }) => isLoad).length - this.queued;
  }

  /** The replica gets calls from when it passes a probe. */
  add(endpoint: ReplicaEndpoint, onReady?: () => void): Upstream {
    const upstream = new Upstream(endpoint, () => {
      onReady?.();
      this.#dispatch();
    });
    this.#upstreams.push(upstream);
    return upstream;
  }

  /** The replica gets no new call. Resolves when no caller waits for it. */
  retire(upstream: Upstream): Promise<void> {
    upstream.retire();
    remove(this.#upstreams, upstream);
    this.#checkStarved();
    return new Promise((resolve) => (this.#isAwaited(upstream) ? this.#draining.set(upstream, resolve) : resolve()));
  }

  take(invocation: Invocation): void {
    const call = new Call(this, invocation);
    if (call.isLoad && !invocation.onEnd) this.countArrival();
    if (!call.isLoad && this.ready === 0) {
      call.refuse(`no replica of ${this.name} is ready`);
      return;
    }
    const ticket = this.#refusal ? null : this.#options.capacity.admit(this.name, invocation.request);
    if (!ticket) {
      call.refuse(this.#refusal ?? `too many calls to ${this.name} are open`);
      return;
    }
    this.#open.set(call, ticket);
    // Behind a backlog, a check would make a busy function look dead.
    if (call.isLoad) this.#queue.push(call);
    else this.#queue.unshift(call);
    this.#dispatch();
    if (this.#queue.at(call.isLoad ? -1 : 0) !== call) return;
    call.wait();
    this.#checkStarved();
  }

  countArrival(): void {
    if (!this.#isClosed) for (const counter of this.#counters) counter.arrived();
  }

  countEnd(record: CallRecord): void {
    if (!this.#isClosed) for (const counter of this.#counters) counter.ended(record);
  }

  /** Refuses the queued calls and all later ones. Those in flight run on. */
  refuseAll(cause: string): void {
    this.#refusal = cause;
    for (const call of [...this.#queue]) call.refuse(cause);
  }

  /** The replies that have not begun will tell their callers that the connection ends. */
  endKeepAlive(): void {
    for (const { invocation } of this.#open.keys()) invocation.response.shouldKeepAlive = false;
  }

  close(): void {
    this.refuseAll(`${this.name} was removed`);
    this.#isClosed = true;
    for (const counter of this.#counters) counter.remove();
  }

  retry(call: Call): void {
    if (this.#refusal) {
      call.refuse(this.#refusal);
      return;
    }
    this.#queue.unshift(call);
    this.#dispatch();
    this.#checkStarved();
  }

  release(upstream: Upstream): void {
    upstream.inFlight--;
    this.#checkDrained(upstream);
    this.#dispatch();
  }

  end(call: Call, record: CallRecord): void {
    const ticket = this.#open.get(call);
    if (ticket) this.#options.capacity.release(ticket);
    this.#open.delete(call);
    if (call.invocation.onEnd) call.invocation.onEnd(record);
    else if (call.isLoad) this.countEnd(record);
    const { upstream } = call;
    if (!upstream) remove(this.#queue, call);
    else this.#checkDrained(upstream);
  }

  #checkDrained(upstream: Upstream): void {
    if (!this.#draining.has(upstream) || this.#isAwaited(upstream)) return;
    this.#draining.get(upstream)?.();
    this.#draining.delete(upstream);
  }

  #dispatch(): void {
    while (this.#queue.length > 0) {
      const upstream = this.#leastBusy();
      if (!upstream) return;
      upstream.inFlight++;
      this.#queue.shift()?.sendTo(upstream);
    }
  }

  /** Among equals it takes each in turn, so that a light load reaches every replica too. */
  #leastBusy(): Upstream | undefined {
    const upstreams = this.#upstreams;
    const first = this.#turn;
    let best: Upstream | undefined;
    for (let offset = 0; offset < upstreams.length; offset++) {
      const index = (first + offset) % upstreams.length;
      const upstream = upstreams[index];
      if (!upstream?.hasRoom || upstream.inFlight >= (best?.inFlight ?? Infinity)) continue;
      // If all of them fail, the fault is not this one's.
      if (upstream.isResting && upstreams.some((other) => other.isReady && !other.isFailing)) continue;
      best = upstream;
      this.#turn = index + 1;
    }
    return best;
  }

  #isAwaited(upstream: Upstream): boolean {
    return upstream.inFlight > 0 && [...this.#open.keys()].some((call) => call.upstream === upstream);
  }

  #checkStarved(): void {
    // Later, since the back end may be in the middle of scaling.
    if (this.ready === 0 && this.#queue.some(({ isLoad }) => isLoad))
      queueMicrotask(() => this.#refusal ?? this.#options.onStarved());
  }
}

function remove<T>(list: T[], item: T): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}
