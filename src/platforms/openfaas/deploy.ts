import { createHash } from "node:crypto";
import { UnknownFunction } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import type { FunctionSpec } from "./spec.ts";
import type { DeployedFunction } from "./status.ts";

/** A status shows too little of a deployment to compare it (no environment, no limits), but annotations come back. */
const DIGEST_ANNOTATION = "fuzzyscale.digest";

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Changing how this is computed would restart every deployed function once. */
function digestOf(spec: FunctionSpec): string {
  return `v1:${createHash("sha256").update(JSON.stringify(spec, sortKeys)).digest("hex")}`;
}

async function find(gateway: Gateway, name: string, signal: AbortSignal): Promise<DeployedFunction | null> {
  try {
    return await gateway.describe(name, signal);
  } catch (error) {
    if (error instanceof UnknownFunction) return null;
    throw error;
  }
}

/**
 * Makes the platform run `spec`. An unchanged function is left alone, and a changed one keeps its replica count.
 * Our own provider has then only accepted the update, and `describe` tells how it goes.
 */
export async function ensureDeployed(
  gateway: Gateway,
  spec: FunctionSpec,
  signal: AbortSignal,
): Promise<"created" | "updated" | "unchanged"> {
  const client = spec.namespace ? gateway.inNamespace(spec.namespace) : gateway;
  const digest = digestOf(spec);
  const stamped = { ...spec, annotations: { ...spec.annotations, [DIGEST_ANNOTATION]: digest } };
  const isCurrent = (found: DeployedFunction | null): boolean => found?.annotations[DIGEST_ANNOTATION] === digest;

  const before = await find(client, spec.service, signal);
  // The status shows what runs, which an update on trial is about to replace. Ours supersedes that, or a failed one.
  if (isCurrent(before) && (before?.update?.state ?? "rolling") === "rolling") return "unchanged";
  if (before) {
    await client.update(stamped, signal);
    if (before.provider !== "fuzzyscale") await client.scale(spec.service, before.status.replicas, signal);
    return "updated";
  }
  try {
    await client.deploy(stamped, signal);
  } catch (error) {
    // When the first try arrived and only its reply was lost, the second is refused as a duplicate.
    if (!isCurrent(await find(client, spec.service, signal).catch(() => null))) throw error;
  }
  return "created";
}
