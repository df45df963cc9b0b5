import * as z from "zod";
import { ROUTINGS } from "../../../core/settings.ts";
import { quote } from "../../../util/format.ts";
import { type ReplicaStatus, unplacedNotice } from "../platform.ts";

export interface Resources {
  readonly memory?: string;
  readonly cpu?: string;
}

/** A function to deploy, in the field names of the OpenFaaS API. */
export interface FunctionSpec {
  /** The function's name. */
  readonly service: string;
  readonly image: string;
  readonly namespace?: string;
  readonly envProcess?: string;
  readonly envVars?: Readonly<Record<string, string>>;
  readonly secrets?: readonly string[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly constraints?: readonly string[];
  readonly limits?: Resources;
  readonly requests?: Resources;
  readonly readOnlyRootFilesystem?: boolean;
}

/** The gateway's routes allow a dot too, but take what follows it for a namespace. */
export const FUNCTION_NAME = /^[\w-]+$/;
export const FUNCTION_NAME_HINT = "a function name of letters, digits, - and _";

// A function's status, as any provider gives it, with what our own provider adds.

/** An update by our own provider. One that has failed shows until the next. */
export interface UpdateState {
  readonly state: "trying" | "rolling" | "failed";
  readonly message: string;
}

export interface DeployedFunction {
  readonly name: string;
  readonly provider: "fuzzyscale" | "faas-swarm" | "other";
  readonly status: ReplicaStatus;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly update: UpdateState | null;
}

/** The provider is upgraded apart from the daemon, so a value that we cannot read is unknown, and stops no scaling. */
function ifKnown<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

const amount = ifKnown(z.number().min(0));
const extensionSchema = z.object({
  routing: ifKnown(z.enum(ROUTINGS)),
  concurrency: ifKnown(z.int().min(1)),
  objective: amount,
  update: ifKnown(z.object({ state: z.enum(["trying", "rolling", "failed"]), message: z.string() })),
  unplaced: ifKnown(z.string()),
  reservation: ifKnown(z.object({ memory: amount, cpu: amount })),
  stopGrace: amount,
  async: ifKnown(z.boolean()),
});

// Go leaves out a count of zero, so the name is what tells a status from any other JSON object.
const count = z.int().min(0).default(0);
const texts = z.record(z.string(), z.string()).nullish();
const replySchema = z.object({
  name: z.string().min(1),
  replicas: count,
  availableReplicas: count,
  labels: texts,
  annotations: texts,
  fuzzyscale: extensionSchema.nullish(),
});

export function failedUpdateNotice(name: string, { message }: UpdateState): string {
  return `the last update of ${name} failed: ${quote(message, 300)}; correct the function and deploy it again`;
}

function extensionOf(name: string, extension: z.infer<typeof extensionSchema>): Partial<ReplicaStatus> {
  const { update, unplaced, objective = null, async, ...terms } = extension;
  return {
    ...terms,
    objective,
    ...(async && { queuesAsync: true }),
    // A trial runs beside the function, and disturbs none of its replicas.
    rollout: update?.state === "rolling",
    unplaced: unplaced !== undefined,
    notices: [
      ...(unplaced === undefined ? [] : [unplacedNotice(name, unplaced)]),
      ...(update?.state === "failed" ? [failedUpdateNotice(name, update)] : []),
    ],
  };
}

export const statusSchema: z.ZodType<DeployedFunction> = replySchema.transform((reply) => {
  const { name, replicas, availableReplicas: ready, fuzzyscale } = reply;
  const labels = reply.labels ?? {};
  return {
    name,
    // No other provider puts this label on its functions.
    provider: fuzzyscale ? "fuzzyscale" : labels["com.openfaas.function"] === name ? "faas-swarm" : "other",
    status: { replicas, ready, ...(fuzzyscale && extensionOf(name, fuzzyscale)) },
    labels,
    annotations: reply.annotations ?? {},
    update: fuzzyscale?.update ?? null,
  };
});
