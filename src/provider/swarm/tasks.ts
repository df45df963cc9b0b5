// Where a function's tasks are, what state they are in, and for how long they have been.
import { networkInterfaces } from "node:os";
import { whyUnplaced } from "../../adapters/platforms/swarm/records.ts";
import { isWithin } from "../../util/address.ts";
import { HttpError } from "../../util/http-server.ts";
import { monotonicSeconds } from "../../util/time.ts";
import type { ReplicaEndpoint } from "../router/upstream.ts";
import { routingOf } from "../terms.ts";
import type { Docker, Network, Service, Task } from "./docker.ts";
import type { Unplaced } from "./rollout.ts";
import { functionSpecOf, revisionOf } from "./service-spec.ts";

const LABEL = "openfaas";

/** A swarm may have several labelled networks, such as one that an older stack left behind. */
function isJoined(cidr = ""): boolean {
  return Object.values(networkInterfaces()).some((list) => list?.some((own) => isWithin(own.address, cidr)));
}

export async function functionNetwork(docker: Docker): Promise<Network> {
  const networks = await docker.networks(`${LABEL}=true`);
  const network = networks.find(({ IPAM }) => IPAM?.Config?.some(({ Subnet }) => isJoined(Subnet))) ?? networks[0];
  if (network) return network;
  throw new HttpError(
    500,
    `no overlay network has the label ${LABEL}=true; give it to the one that the provider is on`,
  );
}

/** Null for a task that is on no network of ours. */
function addressOf({ NetworksAttachments }: Task): string | null {
  const attachments = NetworksAttachments ?? [];
  const attachment =
    attachments.find(({ Addresses }) => isJoined(Addresses?.[0])) ??
    attachments.find(({ Network }) => Network.Spec.Labels?.[LABEL] === "true");
  return attachment?.Addresses?.[0]?.split("/")[0] ?? null;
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

/** Of the service's present version. An older task that found no room stays until its successor runs. */
export function unplacedOf({ Spec }: Service, tasks: readonly Task[], stopwatch: Stopwatch): Unplaced | null {
  const revision = revisionOf(Spec.TaskTemplate);
  const [reason] = whyUnplaced(tasks.filter((task) => revisionOf(task.Spec) === revision));
  const seconds = stopwatch.secondsAt(reason ? revision : null);
  return reason ? { reason, seconds } : null;
}
