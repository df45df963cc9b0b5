import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../../src/config/config.ts";
import { PASSWORD } from "../../adapters/platforms/support.js";
import { faultsBy } from "../../config/schemas.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { server } from "../../support/servers.js";

export const env = { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD };

/** Runs `init` in a folder of its own, and demands a file that loads and is valid for editors. */
export async function init(args, { files, env } = {}) {
  const cwd = scratch(files);
  const { exitCode, stdout, stderr } = await fuzzyscale(["init", ...args], { cwd, env });
  expect({ exitCode, stdout }, stderr).toEqual({ exitCode: 0, stdout: "" });
  const file = join(cwd, "fuzzyscale.yml");
  const text = readFileSync(file, "utf8");
  expect(faultsBy("config", parse(text))).toEqual([]);
  return { cwd, file, text, stderr, config: loadConfig(file) };
}

/** Runs the daemon on a written file, with only a free port and a quicker pace added. */
export function runOn(file) {
  appendFileSync(file, "api: { listen: 0 }\ninterval: 100ms\n");
  const child = fuzzyscale(["run", "--config", file]);
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  return { child, log: () => log };
}

/** A gateway of a release that clamps, with no metrics beside it. */
export function gatewayWith(functions, { takesAsync } = {}) {
  return server((request, response) => {
    const reply = (body) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body));
    if (request.url.startsWith("/async-function/")) return response.writeHead(takesAsync ? 405 : 404).end();
    if (request.headers.authorization !== `Basic ${btoa(`admin:${PASSWORD}`)}`) return response.writeHead(401).end();
    const [path] = request.url.split("?");
    if (path === "/system/info") return reply({ provider: {}, version: { release: "0.27.0" } });
    if (path === "/system/functions") return reply(functions);
    return reply(functions.find(({ name }) => path === `/system/function/${name}`));
  });
}
