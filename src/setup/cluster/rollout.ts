// Follows a function from its deployment until it answers.

import { UnknownFunction } from "../../adapters/platforms/openfaas/faults.ts";
import type { Gateway } from "../../adapters/platforms/openfaas/gateway.ts";
import { pause, withDeadline } from "../../util/async.ts";
import { Failure, messageOf } from "../../util/errors.ts";
import { formatDuration, quote } from "../../util/format.ts";
import { exchange, type HttpReply } from "../../util/http-client.ts";
import { monotonicSeconds } from "../../util/time.ts";
import type { Remote } from "./remote.ts";

export function replyText({ status, text }: HttpReply): string {
  return text.trim() ? `status ${status}, ${quote(text.trim(), 200)}` : `status ${status}`;
}

/**
 * Why a function does not answer through the gateway, or null if it does. The router does not count this call, and
 * takes a replica for ready by the same rule: a function need not have the route, so any status below 500 will do.
 */
export async function whyNoAnswer(gatewayUrl: string, name: string, signal: AbortSignal): Promise<string | null> {
  try {
    const reply = await exchange("the gateway", { url: gatewayUrl }, { path: `/function/${name}/_/health`, signal });
    return reply.status < 500 ? null : `GET /function/${name}/_/health got ${replyText(reply)}`;
  } catch (error) {
    return signal.aborted ? `GET /function/${name}/_/health got no answer in time` : messageOf(error);
  }
}

export interface Route {
  readonly manager: Remote;
  readonly gateway: Gateway;
  readonly gatewayUrl: string;
}

/** A worker may have to pull a large image over Wi-Fi, onto an SD card. */
const WAIT_SECONDS = 15 * 60;
const ANSWER_SECONDS = 60;
/** Swarm tries for good, and one failure may be the registry restarting. */
const MAX_FAILED_TASKS = 3;
/** A node that has just come back, or a replica that is still stopping, may make room. */
const UNPLACED_SECONDS = 90;

interface TaskError {
  readonly id: string;
  readonly error: string;
}

/** Newest first. The provider's status does not say why a replica does not start. */
async function taskErrors(manager: Remote, name: string): Promise<TaskError[]> {
  const command = ["docker", "service", "ps", "--no-trunc", "--format", "{{.ID}} {{.Error}}", name];
  const listing = await manager.run(`list the replicas of ${name}`, command);
  return Array.from(listing.matchAll(/^(\S+) "(.+)"$/gm), ([, id = "", error = ""]) => ({ id, error }));
}

type Progress =
  | { readonly kind: "done" }
  | { readonly kind: "failed" | "waiting"; readonly cause: string }
  | { readonly kind: "no replica"; readonly unplaced: boolean };

async function progressOf({ gateway, gatewayUrl }: Route, name: string, signal: AbortSignal): Promise<Progress> {
  const { status, update } = await gateway.describe(name, signal);
  if (update?.state === "failed") return { kind: "failed", cause: `the update failed: ${update.message}` };
  if (update) return { kind: "waiting", cause: update.message || `the update is ${update.state}` };
  // A call would wake it.
  if (status.replicas === 0) return { kind: "done" };
  if (status.ready === 0) return { kind: "no replica", unplaced: status.unplaced === true };
  const cause = await whyNoAnswer(gatewayUrl, name, signal);
  return cause ? { kind: "waiting", cause } : { kind: "done" };
}

/** Returns once the function answers through the gateway, and throws the cause if it will not. */
export async function awaitFunction(route: Route, name: string, say: (step: string) => void): Promise<void> {
  const start = monotonicSeconds();
  const failure = (cause: string): Failure => new Failure(`${name}: ${cause}`);
  /** Failures from before this deployment say nothing about it. */
  let earlier: ReadonlySet<string> | undefined;
  let said: string | undefined;
  for (let seconds = 0.1; ; seconds = Math.min(seconds * 2, 3)) {
    // The gateway or the provider may be restarting.
    const progress = await withDeadline(ANSWER_SECONDS, undefined, (signal) => progressOf(route, name, signal)).catch(
      (error: unknown): Progress => {
        if (!(error instanceof Failure) || error instanceof UnknownFunction) throw error;
        return { kind: "waiting", cause: messageOf(error) };
      },
    );
    if (progress.kind === "done") return;
    if (progress.kind === "failed") throw failure(progress.cause);

    const waited = monotonicSeconds() - start;
    let cause: string;
    if (progress.kind === "no replica") {
      const errors = await taskErrors(route.manager, name);
      earlier ??= new Set(errors.map(({ id }) => id));
      const fresh = errors.filter(({ id }) => !earlier?.has(id));
      cause = errors[0] ? `no replica starts: ${errors[0].error}` : "no replica answers on port 8080 yet";
      if (progress.unplaced ? waited >= UNPLACED_SECONDS : fresh.length >= MAX_FAILED_TASKS)
        throw failure(`${cause}; see \`fuzzyscale cluster logs ${name}\``);
    } else cause = progress.cause;
    if (waited >= WAIT_SECONDS) throw failure(`gave up after ${formatDuration(WAIT_SECONDS)}: ${cause}`);
    if (cause !== said) say(`Waiting for ${name}: ${cause}`);
    said = cause;
    await pause(seconds);
  }
}
