import { isRunning } from "../../adapters/platforms/swarm/records.ts";
import { Upstream } from "../router/upstream.ts";
import type { Service, Task } from "./docker.ts";
import type { TrialView } from "./rollout.ts";
import { revisionOf } from "./service-spec.ts";
import { endpointOf, Stopwatch, unplacedOf } from "./tasks.ts";

const ENDED = ["failed", "rejected", "complete"];

/** Watches the first replica of an update. Its service holds the whole update, so a provider that restarts goes on. */
export class Trial {
  readonly service: Service;
  readonly #port: number;
  readonly #stopwatches = {
    age: new Stopwatch(),
    unplaced: new Stopwatch(),
    running: new Stopwatch(),
    ready: new Stopwatch(),
  };
  /** By task. Swarm may keep fewer ended tasks than we count. */
  readonly #failures = new Map<string, string>();
  #probe: { readonly task: string; readonly upstream: Upstream } | undefined;
  #isPromoted = false;

  constructor(service: Service, port: number) {
    this.service = service;
    this.#port = port;
  }

  /** `revision` is that of the function's service. A rollback does not undo a promotion. */
  isPromoted(revision: string): boolean {
    return this.#isPromoted || revision === revisionOf(this.service.Spec.TaskTemplate);
  }

  observe(tasks: readonly Task[], revision: string): TrialView {
    this.#isPromoted = this.isPromoted(revision);
    for (const { ID, Status } of tasks)
      if (ENDED.includes(Status.State)) this.#failures.set(ID, Status.Err ?? "exit 0");
    const running = tasks.find(isRunning);
    if (running?.ID !== this.#probe?.task) {
      this.close();
      const endpoint = running && endpointOf(running, this.#port);
      if (endpoint) this.#probe = { task: running.ID, upstream: new Upstream(endpoint, () => {}) };
    }
    const stopwatches = this.#stopwatches;
    return {
      isPromoted: this.#isPromoted,
      seconds: stopwatches.age.secondsAt(this.service.ID),
      failures: [...this.#failures.values()],
      unplaced: unplacedOf(this.service, tasks, stopwatches.unplaced),
      runningSeconds: stopwatches.running.secondsAt(running?.ID ?? null),
      readySeconds: stopwatches.ready.secondsAt(this.#probe?.upstream.isReady ? this.#probe.task : null),
    };
  }

  close(): void {
    this.#probe?.upstream.retire();
    this.#probe = undefined;
  }
}
