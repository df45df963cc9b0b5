import { createHash } from "node:crypto";
import { pause } from "../../../util/async.ts";
import type { Platform } from "../platform.ts";
import { UPDATE_LABEL } from "./faas-swarm.ts";
import { UnknownFunction } from "./faults.ts";
import type { DeployedFunction, FunctionSpec } from "./function.ts";
import type { Gateway } from "./gateway.ts";

/** A status shows too little of a deployment to compare it (no environment, no limits), but annotations come back. */
const DIGEST_ANNOTATION = "fuzzyscale.digest";
const MINIMUM_LABEL = "com.openfaas.scale.min";
/** Seconds between two looks at a rollout. */
const POLL = 0.5;

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Changing how this is computed would restart every deployed function once. */
function digestOf(spec: FunctionSpec): string {
  return `v1:${createHash("sha256").update(JSON.stringify(spec, sortKeys)).digest("hex")}`;
}

/** True of every platform that states the capability `gateway`. */
export function canDeploy(platform: Platform): platform is Gateway {
  return "deploy" in platform;
}

function clientFor(gateway: Gateway, { namespace }: FunctionSpec): Gateway {
  return namespace ? gateway.inNamespace(namespace) : gateway;
}

export async function findDeployed(
  gateway: Gateway,
  spec: FunctionSpec,
  signal: AbortSignal,
): Promise<DeployedFunction | null> {
  try {
    return await clientFor(gateway, spec).describe(spec.service, signal);
  } catch (error) {
    if (error instanceof UnknownFunction) return null;
    throw error;
  }
}

export function deployedDigest(found: DeployedFunction | null): string | undefined {
  return found?.annotations[DIGEST_ANNOTATION];
}

export function runs(found: DeployedFunction | null, spec: FunctionSpec): boolean {
  return deployedDigest(found) === digestOf(spec);
}

/** Until faas-swarm has updated a function once, scaling it stops its replicas. */
function isStopFirst(found: DeployedFunction | null): boolean {
  return found?.provider === "faas-swarm" && found.labels[UPDATE_LABEL] === undefined;
}

/**
 * faas-swarm sets the count to the minimum label. Setting it back at once would make the new version the one to roll
 * back to, so that a bad image would replace every replica. If `signal` ends the wait, the count is left to the scaler.
 */
async function updateOnFaasSwarm(
  client: Gateway,
  spec: FunctionSpec,
  replicas: number,
  signal: AbortSignal,
): Promise<void> {
  const stated = Number(spec.labels?.[MINIMUM_LABEL] ?? 1);
  const keepsNone = replicas > 0 && !(stated >= 1);
  await client.update(keepsNone ? { ...spec, labels: { ...spec.labels, [MINIMUM_LABEL]: "1" } } : spec, signal);
  if (replicas === (keepsNone ? 1 : stated)) return;
  while (!signal.aborted) {
    const found = await client.describe(spec.service, signal).catch(() => null);
    if (found && !found.status.rollout) {
      // A rollback has brought the count back by itself.
      if (found.status.replicas !== replicas) await client.scale(spec.service, replicas, signal);
      return;
    }
    await pause(POLL, signal);
  }
}

/**
 * Makes the platform run `spec`. An unchanged function is left alone, and a changed one keeps its replica count.
 * The platform may then only have accepted the update, and `findDeployed` tells how it goes.
 */
export async function ensureDeployed(
  gateway: Gateway,
  spec: FunctionSpec,
  signal: AbortSignal,
): Promise<"created" | "updated" | "unchanged"> {
  const client = clientFor(gateway, spec);
  const stamped = { ...spec, annotations: { ...spec.annotations, [DIGEST_ANNOTATION]: digestOf(spec) } };

  const before = await findDeployed(gateway, spec, signal);
  // The status shows what runs, which an update on trial is about to replace. Ours supersedes that, or a failed one.
  if (runs(before, spec) && (before?.update?.state ?? "rolling") === "rolling" && !isStopFirst(before))
    return "unchanged";
  if (before) {
    const { provider, status } = before;
    if (provider === "faas-swarm") await updateOnFaasSwarm(client, stamped, status.replicas, signal);
    else await client.update(stamped, signal);
    if (provider === "other") await client.scale(spec.service, status.replicas, signal);
    return "updated";
  }
  const created = (): Promise<DeployedFunction | null> => findDeployed(gateway, spec, signal).catch(() => null);
  try {
    await client.deploy(stamped, signal);
  } catch (error) {
    // When the first try arrived and only its reply was lost, the second is refused as a duplicate.
    if (!runs(await created(), spec)) throw error;
  }
  if (isStopFirst(await created())) await client.update(stamped, signal);
  return "created";
}
