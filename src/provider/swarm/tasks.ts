// What the engine's list of tasks says, and for how long it has said so.
import { monotonicSeconds } from "../../util/time.ts";
import type { ReplicaEndpoint } from "../router/upstream.ts";
import { routingOf } from "../terms.ts";
import type { Task } from "./docker.ts";
import { addressOf } from "./network.ts";
import type { Unplaced } from "./rollout.ts";
import { functionSpecOf } from "./service-spec.ts";

/** A task that is being stopped is still in the state `running`. Swarm sends it SIGTERM 2 s after it says so here. */
export function isRunning({ DesiredState, Status }: Task): boolean {
  return DesiredState === "running" && Status.State === "running";
}

/** By the task's own version, since old and new replicas may differ in their limit. */
export function endpointOf(task: Task, port: number): ReplicaEndpoint | null {
  const host = addressOf(task);
  return host ? { host, port, ...routingOf(functionSpecOf("", task.Spec)) } : null;
}

/** How long something has been as it is. */
export class Stopwatch {
  #value: string | null = null;
  #since = 0;

  /** Zero for null. */
  secondsAt(value: string | null): number {
    const now = monotonicSeconds();
    if (value !== this.#value) this.#since = now;
    this.#value = value;
    return value === null ? 0 : now - this.#since;
  }
}

export function unplacedOf(tasks: readonly Task[], stopwatch: Stopwatch): Unplaced | null {
  const reason = tasks.find(
    ({ DesiredState, Status }) => DesiredState === "running" && Status.State === "pending" && Status.Err,
  )?.Status.Err;
  const seconds = stopwatch.secondsAt(reason ? "unplaced" : null);
  return reason ? { reason, seconds } : null;
}
