import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../../src/util/address.ts";
import { stderrOf } from "../support/cli.js";

/** Runs a function's bundle. `health()` gives the status of its health check, or null while it does not listen. */
export async function spawnFunction(name, settings = {}) {
  const port = await freePort();
  const child = execa(process.execPath, [fileURLToPath(new URL(`../../dist/functions/${name}.mjs`, import.meta.url))], {
    env: { host: "127.0.0.1", port: String(port), ...settings },
    extendEnv: false,
    reject: false,
  });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await child;
  });
  const url = `http://127.0.0.1:${port}`;
  const health = async () => (await fetch(`${url}/_/health`).catch(() => null))?.status ?? null;
  const stop = () => {
    // execa's own kill follows up with SIGKILL after 5 s.
    process.kill(child.pid, "SIGTERM");
    return child;
  };
  return { url, health, stop, exited: () => child, stderr: stderrOf(child) };
}

export async function startFunction(name, settings) {
  const replica = await spawnFunction(name, settings);
  await expect.poll(replica.health).toBe(200);
  return replica;
}

/** The series of an exposition, as `{ 'name{labels}': value }`. */
export function seriesOf(text) {
  const lines = text.split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(lines.map((line) => /^(.*) (\S+)$/.exec(line)).map(([, name, value]) => [name, +value]));
}

export async function scrape({ url }) {
  return seriesOf(await (await fetch(`${url}/appmetrics`)).text());
}
