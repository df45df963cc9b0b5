// The management routes of an OpenFaaS provider, under /system/.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { type Handler, HttpError, pathOf, readJson, sendJson } from "../util/http-server.ts";
import { type Backend, type Deployment, type FunctionState, noSuchFunction } from "./backend.ts";
import * as requests from "./requests.ts";
import { checkTerms, concurrencyOf } from "./terms.ts";

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

/** Reads answer with what they return; writes with 202, because replicas take time to start and to leave. */
type Action = (request: IncomingMessage, name: string) => unknown;

async function bodyOf<T>(request: IncomingMessage, schema: z.ZodType<T>): Promise<T> {
  return requests.parsed(schema, await readJson(request));
}

async function deploymentOf(request: IncomingMessage): Promise<Deployment> {
  const deployment = await bodyOf(request, requests.deploymentSchema);
  checkTerms(deployment);
  return deployment;
}

function statusOf({ spec, route, replicas, createdAt, ...more }: FunctionState, hasQueue: boolean): object {
  const { service: name, image, envProcess, envVars, constraints, secrets, limits, requests } = spec;
  const { labels = {}, annotations = {}, readOnlyRootFilesystem } = spec;
  const concurrency = concurrencyOf(spec);
  const routing = concurrency === null ? "least-busy" : "shared-queue";
  return {
    ...{ name, image, replicas, availableReplicas: route.ready, labels, annotations, createdAt },
    ...{ envProcess, envVars, constraints, secrets, limits, requests, readOnlyRootFilesystem },
    fuzzyscale: { routing, concurrency, objective: route.objective, async: hasQueue, ...more },
  };
}

/** A gateway asks for the provider's part, and wraps it. faas-cli, when it calls us itself, needs it wrapped. */
function infoFor(request: IncomingMessage, { identity }: Backend): object {
  const version = { release: manifest.version, sha: "" };
  const own = { ...identity, version };
  const isCli = request.headers["user-agent"]?.startsWith("faas-cli") && !request.headers["x-forwarded-host"];
  return isCli ? { provider: own, version, arch: process.arch } : own;
}

function isLoggedIn(request: IncomingMessage, { user, password }: Credentials): boolean {
  const offered = Buffer.from(/^basic +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "", "base64");
  // Hashes are of equal length, so the comparison gives away neither the password nor its size.
  const hash = (value: Buffer | string): Buffer => createHash("sha256").update(value).digest();
  return timingSafeEqual(hash(offered), hash(`${user}:${password}`));
}

async function sendLogs(
  backend: Backend,
  request: IncomingMessage,
  response: ServerResponse,
  closing: AbortSignal,
): Promise<void> {
  const { searchParams } = new URL(request.url ?? "", "http://provider");
  const query = requests.parsed(requests.logQuerySchema, Object.fromEntries(searchParams));
  const reader = new AbortController();
  const stop = (): void => reader.abort();
  // A reader that follows would keep the server from closing.
  closing.addEventListener("abort", stop, { signal: reader.signal });
  response.once("close", stop);
  const lines = await backend.logs(query, reader.signal);
  response.writeHead(200, { "content-type": "application/x-ndjson" }).flushHeaders();
  await pipeline(async function* () {
    for await (const line of lines) yield `${JSON.stringify({ name: query.name, ...line })}\n`;
  }, response);
}

function routesOf(backend: Backend, hasQueue: boolean): [RegExp, Readonly<Record<string, Action>>][] {
  const { secrets } = backend;
  const find = async (name: string): Promise<FunctionState> => {
    const found = (await backend.list()).find(({ spec }) => spec.service === name);
    if (!found) throw noSuchFunction(name);
    return found;
  };
  const storeSecret =
    (how: "create" | "update"): Action =>
    async (request) => {
      const { name, value } = await bodyOf(request, requests.secretSchema);
      await secrets[how](name, value);
    };
  const setObjective: Action = async (request, name) => {
    const { seconds } = await bodyOf(request, requests.objectiveSchema);
    (await find(name)).route.objectives.sent = seconds;
  };
  return [
    [/^\/system\/info$/, { GET: (request) => infoFor(request, backend) }],
    [/^\/system\/nodes$/, { GET: () => backend.nodes?.() ?? [] }],
    [/^\/system\/namespaces$/, { GET: () => [] }],
    [
      /^\/system\/functions$/,
      {
        GET: async () => (await backend.list()).map((one) => statusOf(one, hasQueue)),
        POST: async (request) => backend.create(await deploymentOf(request)),
        PUT: async (request) => backend.update(await deploymentOf(request)),
        DELETE: async (request) => backend.remove((await bodyOf(request, requests.removalSchema)).functionName),
      },
    ],
    [/^\/system\/function\/([^/.]+)[^/]*$/, { GET: async (_, name) => statusOf(await find(name), hasQueue) }],
    [
      /^\/system\/scale-function\/([^/.]+)[^/]*$/,
      { POST: async (request, name) => backend.scale(name, (await bodyOf(request, requests.scaleSchema)).replicas) },
    ],
    [/^\/system\/objective\/([^/.]+)[^/]*$/, { PUT: setObjective }],
    [
      /^\/system\/secrets$/,
      {
        GET: async () => (await secrets.names()).map((name) => ({ name })),
        POST: storeSecret("create"),
        PUT: storeSecret("update"),
        DELETE: async (request) => secrets.remove((await bodyOf(request, requests.secretNameSchema)).name),
      },
    ],
  ];
}

export function managementRoutes(
  backend: Backend,
  credentials: Credentials,
  closing: AbortSignal,
  hasQueue: boolean,
): Handler {
  const routes = routesOf(backend, hasQueue);
  return async (request, response) => {
    if (!isLoggedIn(request, credentials)) {
      response.setHeader("www-authenticate", 'Basic realm="fuzzyscale"');
      throw new HttpError(401, "invalid credentials");
    }
    if (pathOf(request) === "/system/logs") return sendLogs(backend, request, response, closing);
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
