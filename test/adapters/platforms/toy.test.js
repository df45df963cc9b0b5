import { readFileSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { monitorFor } from "../../../src/adapters/monitors/create-monitor.ts";
import { createPlatform, PLATFORMS } from "../../../src/adapters/platforms/platforms.ts";
import { loadConfig } from "../../../src/config/config.ts";
import { startDaemon } from "../../../src/daemon/daemon.ts";
import { fakeCluster } from "../../daemon/support.js";
import { scratch } from "../../support/files.js";
import { toy } from "./toy-platform.js";

PLATFORMS.toy = toy;

const platform = { type: "toy", folder: "." };

function load(config) {
  return loadConfig(join(scratch({ "c.yml": stringify(config), app: "1" }), "c.yml"));
}

test("the daemon scales through a platform that is one file and one line in the table", async () => {
  const cluster = await fakeCluster({ rate: 90 });
  const config = load({ ...cluster.config, platform, interval: "100ms", window: "400ms", api: { listen: 0 } });
  const stop = new AbortController();
  const daemon = await startDaemon(
    {
      config,
      monitor: monitorFor(config, config.monitor),
      platform: await createPlatform(config.platform),
      log: pino({ level: "silent" }),
    },
    stop.signal,
  );
  onTestFinished(() => {
    stop.abort();
    return daemon.stopped;
  });
  await expect.poll(() => Number(readFileSync(join(config.platform.folder, "app"), "utf8"))).toBeGreaterThan(1);
  expect(cluster.writes).toEqual([]);
});

test.for([
  [{ platform: { type: "toy", foldr: "." } }, 'did you mean "folder"?'],
  [{ platform: { type: "other" } }, "expected the type openfaas or swarm or toy"],
  [{ platform, deploy: { stack: "stack.yml" } }, "functions can only be deployed on"],
])("the config is checked against its keys and capabilities: %j", ([config, message]) => {
  expect(() => load({ discovery: {}, ...config })).toThrow(message);
});
