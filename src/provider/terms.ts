// What a function states about itself, in its labels, annotations and environment.
import type { FunctionSpec } from "../adapters/platforms/openfaas/function.ts";
import { HttpError } from "../util/http-server.ts";
import { parseDuration } from "../util/time.ts";
import type { ReplicaEndpoint } from "./router/upstream.ts";

type Stated = Pick<FunctionSpec, "labels" | "annotations" | "envVars">;

const MIN_LABEL = "com.openfaas.scale.min";
const CONCURRENCY_LABEL = "fuzzyscale.concurrency";
const OBJECTIVE_LABEL = "fuzzyscale.slo.latency";
/** OpenFaaS's own, in the order in which they count. */
const PATH_ANNOTATIONS = ["com.openfaas.ready.http.path", "com.openfaas.health.http.path"];
const PATH = /^\/[!-~]*$/;

function wholeNumber(text: string | undefined): number | null {
  return text !== undefined && /^\d{1,9}$/.test(text.trim()) ? Number(text) : null;
}

/** The count that a function starts with. */
export function minReplicas({ labels }: Stated): number {
  return wholeNumber(labels?.[MIN_LABEL]) ?? 1;
}

/** The calls that a replica takes at once. To the watchdogs, a `max_inflight` of 0 means no limit. */
export function concurrencyOf({ labels, envVars }: Stated): number | null {
  const limits = [labels?.[CONCURRENCY_LABEL], envVars?.max_inflight].flatMap((text) => wholeNumber(text) || []);
  return limits.length > 0 ? Math.min(...limits) : null;
}

export function objectiveOf({ labels }: Stated): number | null {
  return parseDuration(labels?.[OBJECTIVE_LABEL] ?? "") || null;
}

export function routingOf(stated: Stated): Pick<ReplicaEndpoint, "concurrency" | "healthPath"> {
  const annotated = PATH_ANNOTATIONS.map((key) => stated.annotations?.[key] ?? "").find((path) => PATH.test(path));
  // The watchdog's /_/health answers before its child listens. /_/ready asks the child, once `ready_path` is set.
  const healthPath = annotated ?? (stated.envVars?.ready_path ? "/_/ready" : "/_/health");
  return { concurrency: concurrencyOf(stated), healthPath };
}

/** Refuses in a new deployment what the readers above pass over in one that is running already. */
export function checkTerms({ labels = {}, annotations = {} }: Stated): void {
  const refuse = (message: string): never => {
    throw new HttpError(400, message);
  };
  if (labels[MIN_LABEL] && wholeNumber(labels[MIN_LABEL]) === null) {
    refuse(`the label ${MIN_LABEL} must be a whole number`);
  }
  if (labels[CONCURRENCY_LABEL] && !wholeNumber(labels[CONCURRENCY_LABEL])) {
    refuse(`the label ${CONCURRENCY_LABEL} must be a whole number above zero`);
  }
  for (const key of PATH_ANNOTATIONS) {
    if (annotations[key] && !PATH.test(annotations[key])) refuse(`the annotation ${key} must be a path such as /ready`);
  }
}

export function checkCount(count: number, max: number, what = "replicas"): number {
  if (Number.isInteger(count) && count >= 0 && count <= max) return count;
  throw new HttpError(400, `${what} must be a whole number from 0 to ${max}`);
}

export function firstCount(stated: Stated, max: number): number {
  return checkCount(minReplicas(stated), max, `the label ${MIN_LABEL}`);
}
