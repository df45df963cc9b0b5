import { OutOfSequence } from "../../adapters/platforms/swarm/engine.ts";
import { createMutex, pause } from "../../util/async.ts";
import { messageOf } from "../../util/errors.ts";
import { monotonicSeconds } from "../../util/time.ts";
import type { Router } from "../router/router.ts";
import type { Service } from "./docker.ts";
import { type FunctionOptions, type Listing, SwarmFunction } from "./function.ts";
import { Secrets } from "./secrets.ts";
import { isFunction, trialName } from "./service-spec.ts";

/** Swarm has no events for tasks, so we ask. It leaves 2 s between marking a task for its end and sending SIGTERM. */
const POLL_SECONDS = { changing: 0.5, busy: 1, idle: 5 };
/** More changes tend to follow one within this time. */
const CHANGING_SECONDS = 5;

/** Keeps up with the swarm's functions. Reads and writes take turns, so each write rests on the last reading. */
export class Watcher {
  readonly functions = new Map<string, SwarmFunction>();
  /** Why the last round failed. Calls then go on to the replicas that were known. */
  fault: string | null = null;
  readonly #options: FunctionOptions;
  readonly #router: Router;
  readonly #inTurn = createMutex();
  /** Trials without a function, or that a newer one has replaced. */
  #strays: Service[] = [];
  #mayPrune = true;
  #readAt = 0;
  #arrivals = 0;
  #alarm = new AbortController();

  constructor(options: FunctionOptions, router: Router) {
    this.#options = options;
    this.#router = router;
  }

  /** Runs `work` on a fresh reading, and returns once its effect shows. */
  change(work: () => Promise<unknown>): Promise<void> {
    return this.#inTurn(async () => {
      await this.#read();
      await work();
      this.#mayPrune = true;
      // The work is done, whatever comes of this.
      await this.#read().catch(() => undefined);
      this.#alarm.abort();
    });
  }

  /** Reads the swarm, and makes the writes that are due. Throws only if it cannot read. */
  round(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#read();
      const wrote = await Promise.all(Array.from(this.functions.values(), (one) => this.#attempt(() => one.act())));
      await this.#attempt(() => this.#tidy());
      if (wrote.includes(true)) await this.#read();
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#alarm.abort());
    while (!signal.aborted) {
      this.#alarm = new AbortController();
      // The swarm may get busy during a long wait.
      while (!this.#alarm.signal.aborted && monotonicSeconds() - this.#readAt < this.#interval) {
        await pause(POLL_SECONDS.changing, this.#alarm.signal);
      }
      if (signal.aborted) break;
      await this.round().catch((error: unknown) => {
        if (this.fault === null) this.#options.log.warn({}, `cannot read the swarm: ${messageOf(error)}`);
        this.fault = messageOf(error);
      });
    }
    await this.#inTurn(async () => {
      for (const one of this.functions.values()) one.close();
    });
  }

  get #interval(): number {
    const all = [...this.functions.values()];
    if (this.fault) return POLL_SECONDS.busy;
    if (all.some(({ unchangedSeconds }) => unchangedSeconds < CHANGING_SECONDS)) return POLL_SECONDS.changing;
    const hasCalls =
      this.#router.arrivals > this.#arrivals || all.some(({ route }) => route.queued + route.inFlight > 0);
    return hasCalls || all.some(({ isUpdating }) => isUpdating) ? POLL_SECONDS.busy : POLL_SECONDS.idle;
  }

  async #attempt<T>(write: () => Promise<T>): Promise<T | undefined> {
    try {
      return await write();
    } catch (error) {
      // Swarm itself writes to a service during an update. The next round tries again.
      if (!(error instanceof OutOfSequence)) this.#options.log.warn({}, messageOf(error));
      return undefined;
    }
  }

  async #read(): Promise<void> {
    const { docker } = this.#options;
    this.#arrivals = this.#router.arrivals;
    try {
      const services = await docker.services();
      const functions = services.filter(isFunction);
      const trials = services.filter(trialName).sort((a, b) => b.Version.Index - a.Version.Index);
      const tasks = (await Promise.all([docker.liveTasks(functions), docker.allTasks(trials)])).flat();
      const listingOf = (service: Service): Listing => ({
        service,
        tasks: tasks.filter(({ ServiceID }) => ServiceID === service.ID),
      });
      const strays = new Set(trials);
      for (const [name, one] of this.functions) if (!functions.some(({ Spec }) => Spec.Name === name)) this.#drop(one);
      for (const service of functions) {
        const trial = trials.find((one) => trialName(one) === service.Spec.Name);
        if (trial) strays.delete(trial);
        this.#observe(listingOf(service), trial && listingOf(trial));
      }
      this.#strays = [...strays];
      this.fault = null;
    } finally {
      this.#readAt = monotonicSeconds();
    }
  }

  #observe(listing: Listing, trial: Listing | undefined): void {
    const name = listing.service.Spec.Name;
    const known = this.functions.get(name);
    if (known) {
      known.observe(listing, trial);
      return;
    }
    const route = this.#router.open(name, () => {
      if (this.functions.get(name)?.wake()) this.#alarm.abort();
    });
    this.functions.set(name, new SwarmFunction(this.#options, route, listing, trial));
  }

  #drop(one: SwarmFunction): void {
    this.#router.close(one.route);
    one.close();
    this.functions.delete(one.route.name);
  }

  async #tidy(): Promise<void> {
    const { docker } = this.#options;
    for (const stray of this.#strays.splice(0)) await docker.remove("services", stray);
    // A rollback may need a secret's older value.
    if (!this.#mayPrune || [...this.functions.values()].some(({ isUpdating }) => isUpdating)) return;
    this.#mayPrune = false;
    await (await Secrets.read(docker)).prune();
  }
}
