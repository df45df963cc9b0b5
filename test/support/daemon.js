import { createInterface } from "node:readline";
import { expect } from "vitest";
import { fuzzyscale } from "./cli.js";

/** Starts `fuzzyscale run` and waits until it serves. `log` goes on collecting its lines; `options` are execa's. */
export async function spawnDaemon(configFile, { flags = [], ...options } = {}) {
  const child = fuzzyscale(["run", "--config", configFile, ...flags], options);
  const log = [];
  createInterface({ input: child.stderr }).on("line", (line) =>
    log.push(line.startsWith("{") ? JSON.parse(line) : { level: "error", msg: line }),
  );
  const served = () => log.find(({ url }) => url);
  // With the whole log as the other value, a failure shows why it did not start.
  await expect.poll(() => served() ?? log, { timeout: 45_000 }).toHaveProperty("url");
  return { child, log, url: served().url };
}
