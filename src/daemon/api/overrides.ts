// The routes that change something: POST /targets/NAME/pause, /pin and /resume.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import { NEW_TOKEN } from "../../config/config.ts";
import { duration } from "../../config/values.ts";
import { HttpError, readJson } from "../../util/http-server.ts";
import { problemsOf } from "../../util/problems.ts";
import { readSecret, type SecretSource } from "../../util/secret.ts";
import type { Context } from "../context.ts";
import { describeOverride, type Override } from "../state/overrides.ts";
import { saveOverrides } from "../state/state.ts";
import { knownTarget } from "./targets.ts";

export interface OverrideReply {
  readonly target: string;
  readonly override: Override | null;
  readonly message: string;
  /** Why the request may not do all that is expected of it. */
  readonly warning: string | null;
}

const MAX_BYTES = 1024;
const lasting = { for: duration(0.001, 366 * 86400).optional() };
const BODIES = {
  pause: z.strictObject(lasting),
  pin: z.strictObject({ ...lasting, replicas: z.int() }),
  resume: z.strictObject({}),
};

/** Digests have one length, so that not even the token's shows in the time taken. */
const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Whoever sends a token has one already, and most likely lacks only the reload. */
function howToTurnOn({ headers }: IncomingMessage): string {
  const reload = `reload the daemon with \`systemctl reload fuzzyscale\`, or with \`kill -HUP ${process.pid}\` on its host or in its container`;
  return headers.authorization
    ? `the config that the daemon last loaded has no \`api.token\`; once the file has it, ${reload}`
    : `in the folder of the daemon's config, run \`${NEW_TOKEN.command}\`; put \`${NEW_TOKEN.line}\` under \`api:\` in the config; then ${reload}`;
}

function authorise(request: IncomingMessage, source: SecretSource | undefined): void {
  if (!source) throw new HttpError(403, `pause, pin and resume are off: ${howToTurnOn(request)}`);
  let token: string;
  try {
    token = readSecret(source);
  } catch {
    throw new HttpError(503, "the daemon cannot read its `api.token`; check that the file is there and not empty");
  }
  const given = /^Bearer (.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "";
  if (!timingSafeEqual(digestOf(given), digestOf(token)))
    throw new HttpError(401, "the token is missing or wrong; send the one in the daemon's `api.token`");
}

async function bodyOf<Body>(request: IncomingMessage, schema: z.ZodType<Body>): Promise<Body> {
  const hasBody = request.headers["transfer-encoding"] || Number(request.headers["content-length"]);
  const result = schema.safeParse(hasBody ? await readJson(request, MAX_BYTES) : {}, { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf);
  throw new HttpError(400, problems.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`).join("; "));
}

async function overrideIn(request: IncomingMessage, kind: string): Promise<Override | null> {
  if (kind === "pause") return { kind, seconds: (await bodyOf(request, BODIES.pause)).for ?? null };
  if (kind === "pin") {
    const { replicas, for: seconds = null } = await bodyOf(request, BODIES.pin);
    return { kind, replicas, seconds };
  }
  await bodyOf(request, BODIES.resume);
  return null;
}

function check(context: Context, name: string, override: Override | null): void {
  // One that has left the config can still be resumed.
  if (!override && context.overrides.get(name)) return;
  const { min, max } = knownTarget(context, name).replicas;
  if (override?.kind !== "pin") return;
  if (override.replicas < min || override.replicas > max)
    throw new HttpError(
      400,
      `${name} may have ${min} to ${max} replicas; pin it within that, or widen its \`replicas\``,
    );
}

export async function applyOverride(
  context: Context,
  request: IncomingMessage,
  target: string,
  kind: string,
): Promise<OverrideReply> {
  const { overrides, conflicts, journal, log } = context;
  authorise(request, context.config.api.token);
  const override = await overrideIn(request, kind);
  check(context, target, override);
  const wasInConflict = conflicts.clear(target);
  const wasHeld = overrides.observe(target).overrideLost;
  overrides.settle(target, [...context.targets.keys()]);
  let message = `${target} is scaled by its policy`;
  if (override) {
    overrides.set(target, override);
    message = describeOverride(target, override);
    journal.note({ event: override.kind, target, text: describeOverride(target, override, "was") });
  } else if (overrides.delete(target) || wasInConflict || wasHeld) {
    message += " again";
    journal.note({ event: "resume", target, text: `${target} was resumed` });
  }
  log.info({ target }, message);
  const warning = context.dryRun ? "this is a dry run, so nothing is scaled or saved" : await saveOverrides(context);
  return { target, override, message, warning };
}

export function expireOverrides(context: Context): void {
  context.faults.set("lost-overrides", ...context.overrides.checkLoss());
  for (const target of context.overrides.expire()) {
    context.log.info({ target }, `${target} is scaled by its policy again; the time of its pause or pin is up`);
    context.journal.note({ event: "resume", target, text: `${target} was resumed, as its time was up` });
  }
}
