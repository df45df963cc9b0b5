import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/files.js";
import { fakeCluster, released, runDaemon, target } from "./support.js";

const DAY = "2026-12-29.v1.jsonl";
const RATES = released(`history/app/${DAY}`);

test("the scrape history of a target that is forgotten goes too, but for a later release's files", async () => {
  const { app } = JSON.parse(released("knowledge.json")).targets;
  const targets = { app, away: app, gone: app, newer: app };
  const goneFor = { away: 29 * 86400, gone: 30 * 86400, newer: 30 * 86400 };
  const directory = scratch({
    "knowledge.json": JSON.stringify({ version: 1, targets, goneFor }),
    ...Object.fromEntries(Object.keys(targets).map((name) => [`history/${name}/${DAY}`, RATES])),
    "history/newer/2026-01-05.v2.jsonl": "",
  });
  const { config } = await fakeCluster();
  const daemon = await runDaemon(directory, {
    ...config,
    monitor: { ...config.monitor, type: "scrape" },
    targets: [{ ...target("app"), metrics: {} }],
    state: { directory },
  });
  expect((await daemon.stop()).exitCode).toBe(0);
  expect(readdirSync(join(directory, "history"), { recursive: true }).sort()).toEqual([
    "app",
    `app/${DAY}`,
    "away",
    `away/${DAY}`,
    "newer",
    "newer/2026-01-05.v2.jsonl",
  ]);
});
