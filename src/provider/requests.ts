// The bodies and queries of the management routes.
import * as z from "zod";
import { FUNCTION_NAME, FUNCTION_NAME_HINT } from "../adapters/platforms/openfaas/function.ts";
import { HttpError } from "../util/http-server.ts";
import { optional } from "../util/values.ts";
import type { Deployment, LogQuery } from "./backend.ts";

const text = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");
const textMap = optional(z.record(z.string(), text));
const resources = optional(z.object({ memory: optional(text), cpu: optional(text) }));
const secretName = z
  .string()
  .regex(/^[a-z\d]([\w.-]{0,62}[a-z\d])?$/i, "expected up to 64 letters, digits, -, _ and .");

export const deploymentSchema: z.ZodType<Deployment> = z.object({
  service: z.string().regex(FUNCTION_NAME, `expected ${FUNCTION_NAME_HINT}`),
  image: z.string().min(1),
  envProcess: optional(text),
  envVars: textMap,
  labels: textMap,
  annotations: textMap,
  secrets: optional(z.array(secretName)),
  constraints: optional(z.array(text)),
  limits: resources,
  requests: resources,
  readOnlyRootFilesystem: optional(z.boolean()),
  network: optional(text),
  registryAuth: optional(text),
});
export const scaleSchema = z.object({ replicas: z.number() });
export const removalSchema = z.object({ functionName: z.string() });
export const objectiveSchema = z.object({ seconds: z.number().positive() });
export const secretNameSchema = z.object({ name: secretName });

/** From a file, faas-cli sends both, and only `rawValue` is exact. */
export const secretSchema = secretNameSchema
  .extend({ value: optional(z.string()), rawValue: optional(z.base64()) })
  .transform(({ name, value = "", rawValue }) => ({
    name,
    value: rawValue ? Buffer.from(rawValue, "base64") : Buffer.from(value),
  }))
  .refine(({ value }) => value.length > 0, { path: ["value"], message: "must not be empty" });

export const logQuerySchema: z.ZodType<LogQuery> = z.object({
  name: z.string(),
  since: optional(z.iso.datetime({ offset: true }).transform((time) => new Date(time))),
  // faas-cli asks for all lines with -1.
  tail: optional(z.coerce.number().int()).transform((count = 0) => (count > 0 ? count : undefined)),
  follow: z.stringbool().default(false),
});

export function parsed<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new HttpError(400, problems.join("; "));
}
