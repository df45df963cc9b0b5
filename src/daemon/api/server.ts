// The daemon's routes. See docs/reference.md.
import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import type { Registry } from "prom-client";
import type { Knowledge } from "../../core/knowledge.ts";
import { packagePath } from "../../util/files.ts";
import {
  type Handler,
  HttpError,
  type HttpServer,
  pathOf,
  rateLimited,
  sendJson,
  sendText,
  serve,
} from "../../util/http-server.ts";
import { hostRefusal } from "../../util/own-names.ts";
import type { Context } from "../context.ts";
import type { DailyTotals } from "../report/daily-totals.ts";
import { pageOf } from "../report/page.ts";
import type { Health } from "../status.ts";
import type { History } from "./history.ts";
import { createLoadRoute } from "./load.ts";
import { applyOverride } from "./overrides.ts";
import { reportFor } from "./report.ts";
import { createExplainer, createWhatIf, knownTarget, type TargetRoute } from "./targets.ts";

export interface PageFile {
  readonly name: string;
  readonly type: string;
}

export const PAGE_FILES: ReadonlyMap<string, PageFile> = new Map([
  ["/", { name: "index.html", type: "text/html" }],
  ["/dashboard.js", { name: "dashboard.js", type: "text/javascript" }],
  ["/dashboard.css", { name: "dashboard.css", type: "text/css" }],
]);

/** The browser itself then refuses any request to another host, and any script that a name might smuggle in. */
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

export async function sendPageFile(response: ServerResponse, { name, type }: PageFile): Promise<void> {
  const text = await readFile(packagePath("dist", "dashboard", name), "utf8");
  response.setHeader("content-security-policy", POLICY).setHeader("cache-control", "no-cache");
  sendText(response, 200, text, `${type}; charset=utf-8`);
}

const REQUESTS_PER_SECOND = 100;
const TARGET_PATH = /^\/targets\/([^/]+)\/([^/]+)$/;
const OVERRIDE_ROUTES: readonly string[] = ["pause", "pin", "resume"];

interface ApiSources {
  readonly knowledge: Knowledge;
  readonly health: Health;
  readonly history: History;
  readonly totals: DailyTotals;
  readonly registry: Registry;
}

function nameIn(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw new HttpError(400, "the target's name is not properly percent-encoded");
  }
}

export function serveApi(context: Context, sources: ApiSources): Promise<HttpServer> {
  const { knowledge, health, history, totals, registry } = sources;
  const readRoutes = new Map<string, TargetRoute>([
    ["explain", createExplainer(context)],
    ["history", (name, query) => history.of(knownTarget(context, name).name, query)],
    ["load", createLoadRoute(context)],
    ["what-if", createWhatIf(context, knowledge)],
  ]);
  const routes: Handler = async (request, response) => {
    const path = pathOf(request);
    const [, name = "", kind = ""] = TARGET_PATH.exec(path) ?? [];
    if (OVERRIDE_ROUTES.includes(kind)) {
      if (request.method !== "POST") throw new HttpError(405, "only POST is served here");
      response.setHeader("www-authenticate", "Bearer");
      return sendJson(response, 200, await applyOverride(context, request, nameIn(name), kind));
    }
    if (request.method !== "GET" && request.method !== "HEAD") throw new HttpError(405, "only GET is served here");
    const route = readRoutes.get(kind);
    const query = new URLSearchParams(request.url?.slice(path.length));
    if (route) {
      const wanted = new AbortController();
      response.once("close", () => wanted.abort());
      return sendJson(response, 200, await route(nameIn(name), query, wanted.signal));
    }
    const file = PAGE_FILES.get(path);
    if (file) return sendPageFile(response, file);
    switch (path) {
      case "/healthz":
        // A fault outside does not count: restarting the daemon would not mend it.
        return health.status().stalled
          ? sendText(response, 503, "the control loop has stalled\n")
          : sendText(response, 200, "ok\n");
      case "/metrics":
        return sendText(response, 200, await registry.metrics(), registry.contentType);
      case "/status":
        return sendJson(response, 200, health.status());
      case "/report":
        return sendJson(response, 200, await reportFor(totals, context.dryRun, query));
      case "/report.html": {
        const page = pageOf(await reportFor(totals, context.dryRun, query), "./");
        response.setHeader("content-security-policy", "default-src 'none'; style-src 'unsafe-inline'");
        return sendText(response, 200, page, "text/html; charset=utf-8");
      }
      default: {
        const kinds = [...readRoutes.keys(), ...OVERRIDE_ROUTES].join(", ");
        throw new HttpError(
          404,
          `no such route; there are /, /status, /report, /metrics, /healthz and /targets/NAME/${kinds}`,
        );
      }
    }
  };
  const limited = rateLimited(REQUESTS_PER_SECOND, routes);
  return serve(context.config.api.listen, (request, response) => {
    const { listen, hosts } = context.config.api;
    const refusal = hostRefusal(request.headers.host, listen.host, hosts);
    if (refusal) throw new HttpError(403, `${refusal}, or add the name to \`api.hosts\` in the daemon's config`);
    return (pathOf(request) === "/healthz" ? routes : limited)(request, response);
  });
}
