import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { adoptCalibration } from "../../../src/core/knowledge.ts";
import { lastEntries } from "../../../src/daemon/journal/search.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { fakeCluster, runDaemon, target } from "../support.js";
import { recording } from "./support.js";

const journal = (directory, ...flags) => fuzzyscale(["journal", "--config", join(directory, "config.yml"), ...flags]);
const site = () => scratch({ "config.yml": JSON.stringify({ state: { directory: "." }, targets: [target("app")] }) });

function released() {
  const directory = site();
  cpSync("test/fixtures/released/state/journal", join(directory, "journal"), { recursive: true });
  return directory;
}

test("a daemon's journal lists its changes and replays to the same decisions", async () => {
  const [cluster, directory] = [await fakeCluster({ latency: null }), scratch()];
  const targets = [target("app"), { ...target("other"), policy: "predictive" }];
  cluster.replicas.other = 1;
  const daemon = await runDaemon(directory, { ...cluster.config, targets });
  await expect.poll(() => cluster.replicas.app).toBe(11);
  await daemon.turns(4);
  await daemon.stop();
  const [listed, replayed] = await Promise.all([journal(directory, "--target", "app"), journal(directory, "--replay")]);
  expect(listed.stdout).toMatch(/^\d{4}-.*Z {2}app 1 → 11: 50\/s is average load/);
  expect(replayed).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^replayed \d+ decisions: all came out the same$/),
  });
});

test("a daemon that cannot write its journal says so once, and still saves its knowledge", async () => {
  const [cluster, directory] = [await fakeCluster(), scratch({ "fuzzyscale-state/journal": "in the way" })];
  const daemon = await runDaemon(directory, cluster.config);
  await expect.poll(() => cluster.replicas.app).toBe(11);
  expect((await daemon.stop()).exitCode).toBe(0);
  expect(daemon.said(/cannot write the journal/)).toHaveLength(1);
  expect(existsSync(join(directory, "fuzzyscale-state/knowledge.json"))).toBe(true);
});

test("a replay that differs exits with 1", async () => {
  const directory = site();
  const run = recording(directory);
  run.run(3);
  adoptCalibration(run.knowledge, "app", { median: 50, stddev: 10, max: 100, samples: 1e4, step: 20 });
  await run.runAndFlush(2);
  const { exitCode, stdout } = await journal(directory, "--replay", "--json");
  expect([exitCode, JSON.parse(stdout)]).toMatchObject([1, { decisions: 5, different: 2 }]);
});

test("a journal from another release is listed, and its replay is declined", async () => {
  const directory = site();
  await recording(directory, { release: "0.0.0" }).runAndFlush(3);
  const [listed, replayed] = await Promise.all([journal(directory, "--all", "--json"), journal(directory, "--replay")]);
  const { entries, gaps } = JSON.parse(listed.stdout);
  expect([entries.length, gaps]).toEqual([3, []]);
  expect(entries[0]).toMatchObject({ time: 1704067205, target: "app", reason: expect.stringContaining("/s is") });
  expect(replayed).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringContaining('only release "0.0.0"') });
});

test("a newer format is named, and the rest is listed", async () => {
  const directory = join(released(), "journal");
  writeFileSync(join(directory, "0000000003.fsj"), readFileSync(join(directory, "0000000001.fsj")).fill(2, 3, 4));
  const { entries, gaps } = await lastEntries(directory, { all: true, last: 5 });
  expect([entries.length, gaps]).toEqual([5, [expect.stringContaining("format 2 is from a newer fuzzyscale")]]);
});
