import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, test } from "vitest";
import { KnowledgeFile } from "../../src/daemon/state/knowledge-file.ts";
import { scratch } from "../support/files.js";
import { fakeCluster, released, runDaemon, target } from "./support.js";

const V1 = String(released("knowledge.json"));
const load = (file, readOnly = false) => file.load(pino({ level: "silent" }), { readOnly });

test("a restart keeps the calibration and the shift, even when the history is gone", async () => {
  const cluster = await fakeCluster({ latency: 9 });
  const directory = scratch();
  const first = await runDaemon(directory, {
    ...cluster.config,
    targets: [{ ...target("app"), fuzzy: { adjustmentFactor: 1 } }],
  });
  await expect.poll(() => cluster.replicas.app).toBe(21);
  await first.stop();

  Object.assign(cluster, { history: false, latency: 0.1, rate: 40, writes: [] });
  // The model would slow the way down by as much as it happened to see of the slow spell.
  const targets = [{ ...target("app"), fuzzy: { adjustmentFactor: 0, checkStepDown: false } }];
  const second = await runDaemon(directory, { ...cluster.config, targets });
  await expect.poll(() => cluster.writes).toEqual([14]);
  await expect
    .poll(async () => (await second.status()).targets.app.decision.proposal)
    .toMatchObject({ shift: -2, provisional: false });
});

test("the file is not written again while nothing changes", async () => {
  const file = new KnowledgeFile(scratch({ "knowledge.json": V1 }));
  const knowledge = await load(file);
  await file.save(knowledge);
  const { ino } = statSync(file.path);
  await file.save(knowledge);
  expect(statSync(file.path).ino).toBe(ino);

  knowledge.targets.get("app").learned.policies.fuzzy.shift = 1;
  await file.save(knowledge);
  expect((await load(new KnowledgeFile(join(file.path, "..")))).targets).toEqual(knowledge.targets);
});

test.for([V1.slice(0, 100), "", V1.replace('"stddev":8', '"stddev":0')])(
  "a damaged file is set aside, not overwritten: %#",
  async (text) => {
    const directory = scratch({ "knowledge.json": text });
    await load(new KnowledgeFile(directory), true);
    expect(readdirSync(directory)).toEqual(["knowledge.json"]);
    expect((await load(new KnowledgeFile(directory))).targets.size).toBe(0);
    const [aside] = readdirSync(directory);
    expect(aside).toMatch(/^knowledge\.json\.damaged/);
    expect(readFileSync(join(directory, aside), "utf8")).toBe(text);
  },
);

test("a file from a newer release is refused and left alone", async () => {
  const directory = scratch({ "knowledge.json": '{"version":999}' });
  await expect(load(new KnowledgeFile(directory))).rejects.toThrow("format version 999 is from a newer fuzzyscale");
  expect(readdirSync(directory)).toEqual(["knowledge.json"]);
});
