// The management routes of an OpenFaaS provider, under /system/.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { type Handler, HttpError, pathOf, readJson, sendJson } from "../../support/http-server.ts";
import { FUNCTION_NAME, FUNCTION_NAME_HINT, type FunctionSpec } from "../openfaas/spec.ts";
import type { Deployment, Deployments } from "./deployments.ts";

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

/** Reads answer with what they return; writes with 202, because replicas take time to start and to leave. */
type Action = (request: IncomingMessage, name: string) => unknown;

// Go clients send null for an empty map.
const textMap = z
  .record(z.string(), z.string().regex(/^[^\0]*$/, "must not hold a NUL character"))
  .nullish()
  .transform((map) => map ?? {});
/** Limits, constraints, secrets, namespaces and `envProcess` have no meaning for a plain process, and are dropped. */
const specSchema: z.ZodType<FunctionSpec> = z.object({
  service: z.string().regex(FUNCTION_NAME, `expected ${FUNCTION_NAME_HINT}`),
  image: z.string().min(1),
  envVars: textMap,
  labels: textMap,
  annotations: textMap,
});
const scaleSchema = z.object({ replicas: z.number() });
const removalSchema = z.object({ functionName: z.string() });

const INFO = { provider: "fuzzyscale-local", orchestration: "processes", version: { release: manifest.version } };

async function bodyOf<T>(request: IncomingMessage, schema: z.ZodType<T>): Promise<T> {
  const { data, error } = schema.safeParse(await readJson(request));
  if (!error) return data;
  throw new HttpError(
    400,
    error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`).join("; "),
  );
}

function statusOf({ spec, pool }: Deployment): object {
  const { service: name, image, labels, annotations } = spec;
  const { replicas, ready } = pool.status;
  return { name, image, replicas, availableReplicas: ready, labels, annotations };
}

function isLoggedIn(request: IncomingMessage, { user, password }: Credentials): boolean {
  const offered = Buffer.from(/^basic +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "", "base64");
  // Hashes are of equal length, so the comparison gives away neither the password nor its size.
  const hash = (value: Buffer | string): Buffer => createHash("sha256").update(value).digest();
  return timingSafeEqual(hash(offered), hash(`${user}:${password}`));
}

export function providerRoutes(deployments: Deployments, credentials: Credentials): Handler {
  const routes: readonly [RegExp, Readonly<Record<string, Action>>][] = [
    [/^\/system\/info$/, { GET: () => INFO }],
    [/^\/system\/namespaces$/, { GET: () => [] }],
    [
      /^\/system\/functions$/,
      {
        GET: () => deployments.all().map(statusOf),
        POST: async (request) => deployments.create(await bodyOf(request, specSchema)),
        PUT: async (request) => deployments.update(await bodyOf(request, specSchema)),
        DELETE: async (request) => deployments.remove((await bodyOf(request, removalSchema)).functionName),
      },
    ],
    [/^\/system\/function\/([^/]+)$/, { GET: (_, name) => statusOf(deployments.get(name)) }],
    [
      /^\/system\/scale-function\/([^/]+)$/,
      { POST: async (request, name) => deployments.scale(name, (await bodyOf(request, scaleSchema)).replicas) },
    ],
  ];

  return async (request, response) => {
    if (!isLoggedIn(request, credentials)) {
      response.setHeader("www-authenticate", 'Basic realm="fuzzyscale"');
      throw new HttpError(401, "invalid credentials");
    }
    for (const [pattern, actions] of routes) {
      const match = pattern.exec(pathOf(request));
      if (!match) continue;
      const action = actions[request.method ?? ""];
      if (!action) {
        response.setHeader("allow", Object.keys(actions).join(", "));
        throw new HttpError(405, "method not allowed");
      }
      const result = await action(request, match[1] ?? "");
      if (request.method === "GET") sendJson(response, 200, result);
      else response.writeHead(202).end();
      return;
    }
    throw new HttpError(404, "404 page not found");
  };
}
