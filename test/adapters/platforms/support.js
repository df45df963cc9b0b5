import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { Gateway } from "../../../src/adapters/platforms/openfaas/gateway.ts";
import { startLocalPlatform } from "../../../src/provider/local/platform.ts";
import { scratch, scratchFile } from "../../support/files.js";
import { LOOPBACK, server } from "../../support/servers.js";

export const PASSWORD = "correct: horse";
export const TINY_FUNCTION = fileURLToPath(new URL("tiny-function.mjs", import.meta.url));

export const soon = () => AbortSignal.timeout(15_000);

export function clientOf(url, settings = {}) {
  const password = { file: scratchFile("password", `${PASSWORD}\n`) };
  return new Gateway({ type: "openfaas", url, user: "admin", password, ...settings });
}

/** A server that gives `replies` ([status, body], "drop" or "hang") in turn, the last for ever, and a client of it. */
export async function scripted(replies, settings) {
  const requests = [];
  const running = await server(async (request, response) => {
    const reply = replies[Math.min(requests.length, replies.length - 1)];
    const body = await text(request);
    const { method, url, headers } = request;
    requests.push({ method, url, authorization: headers.authorization, body: body ? JSON.parse(body) : null });
    if (reply === "drop") response.destroy();
    else if (reply !== "hang") {
      const [status, content = ""] = typeof reply === "function" ? reply(requests) : reply;
      response.writeHead(status).end(typeof content === "string" ? content : JSON.stringify(content));
    }
  });
  return { gateway: clientOf(running.url, settings), requests, url: running.url };
}

/** The folder through which a test watches and steers the replicas of tiny-function.mjs. */
export function tinyFolder() {
  const dir = scratch();
  const diary = join(dir, "diary");
  return {
    spec: (envVars = {}, more = {}) => ({ service: "tiny", image: "tiny", envVars: { dir, ...envVars }, ...more }),
    touch: (file) => writeFileSync(join(dir, file), ""),
    remove: (file) => rmSync(join(dir, file)),
    /** The processes that have recorded `event`. */
    pids: (event) =>
      (existsSync(diary) ? readFileSync(diary, "utf8").split("\n") : [])
        .filter((line) => line.startsWith(`${event} `))
        .map((line) => Number(line.split(" ")[1])),
  };
}

/** A local platform that runs the image "tiny", with a client. */
export async function localPlatform(options = {}) {
  const folder = tinyFolder();
  const warnings = [];
  const platform = await startLocalPlatform({
    address: LOOPBACK,
    credentials: { user: "admin", password: PASSWORD },
    commandFor: ({ image }) => (image === "tiny" ? [process.execPath, TINY_FUNCTION] : null),
    log: { warn: (_fields, message) => warnings.push(message) },
    ...options,
  });
  onTestFinished(() => platform.close());
  const gateway = clientOf(platform.url);
  const call = (path = "", init = {}) => fetch(`${platform.url}/function/tiny${path}`, init);
  const ready = (count) => expect.poll(() => platform.replicas("tiny").ready).toBe(count);
  return {
    ...folder,
    platform,
    gateway,
    warnings,
    call,
    ready,
    ask: async (path, init) => (await call(path, init)).json(),
    scale: (count) => gateway.scale("tiny", count, soon()),
    async start(count, envVars) {
      await gateway.deploy(folder.spec(envVars, { labels: { "com.openfaas.scale.min": String(count) } }), soon());
      await ready(count);
    },
  };
}

/** A zombie counts as gone: in a container, nothing may be there to reap it. */
export function isRunning(pid) {
  if (!existsSync("/proc/self")) return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`]).stdout);
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
