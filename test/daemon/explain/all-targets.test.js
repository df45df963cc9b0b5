import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { overviewOf } from "../../../src/cli/explain-all.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { recording, target } from "../journal/support.js";

/** `journal` has each target's rounds, oldest first, as [time, previous, replicas]. */
async function overview(journal, span) {
  const find = async (target, until = Infinity) => {
    const rounds = journal[target].filter(([time]) => time <= until);
    if (rounds.length === 0) return null;
    const [time, previous, replicas] = rounds.at(-1);
    const change = rounds.findLast(([, from, to]) => from !== to);
    return { target, time, decision: { previous, replicas }, lastChange: change && { time: change[0] }, gaps: [] };
  };
  const { changes, unchanged, omitted } = await overviewOf(Object.keys(journal), span, find);
  const brief = (some) => some.map(({ target, time }) => `${target} ${time}`);
  return [brief(changes), brief(unchanged), omitted.map(({ target }) => target)];
}

// biome-ignore format: a row for each target
const JOURNAL = {
  quiet: [[605, 1, 1], [655, 1, 1]],
  earlier: [[500, 1, 2], [655, 2, 2]],
  twice: [[590, 1, 2], [605, 2, 3], [650, 3, 2], [655, 2, 2], [700, 2, 1]],
  repeated: [[610, 1, 4], [615, 1, 4], [620, 1, 4], [655, 1, 1]],
  removed: [[100, 1, 2]],
  later: [[700, 1, 2]],
};

test("a minute has each of its changes in order, then the targets that held, and no older decision", async () => {
  expect(await overview(JOURNAL, { from: 600, to: 659.9995 })).toEqual([
    ["twice 605", "repeated 620", "twice 650"],
    ["earlier 655", "quiet 655"],
    ["removed", "later"],
  ]);
});

test("an instant, or no time at all, stands for the last round", async () => {
  const { quiet, twice } = JOURNAL;
  expect(await overview({ quiet, twice }, { from: 607, to: 607 })).toEqual([["twice 605"], ["quiet 605"], []]);
  expect(await overview({ quiet, twice })).toEqual([["twice 700"], ["quiet 655"], []]);
});

test("of very many changes it shows the last, and says that there are more", async () => {
  const busy = Array.from({ length: 30 }, (_, round) => [round + 1, round, round + 1]);
  const [changes, , omitted] = await overview({ busy }, { from: 0, to: 100 });
  expect([changes.length, changes.at(-1), omitted]).toEqual([12, "busy 30", ["busy"]]);
});

test("from the disk, it has the targets of that time, whatever the config has now", async () => {
  const directory = scratch();
  const targets = [target("fixed", { replicas: { max: 1 } }), target("former")];
  await recording(directory, { targets }).runAndFlush(18);
  const config = join(directory, "config.yml");
  writeFileSync(
    config,
    JSON.stringify({ targets: [targets[0], target("new")], state: { directory }, api: { listen: 0 } }),
  );
  const at = (time) => fuzzyscale(["explain", "--at", time, "--config", config], { env: { TZ: "UTC" } });
  const [minute, before] = await Promise.all([at("2024-01-01 00:00"), at("2023-01-01 00:00")]);
  expect(minute.stdout).toMatch(
    /^Changes\n {2}2024-01-01 00:00:\d\d .*former.*\nUnchanged\n {2}2024-01-01 00:00:55 .*fixed.*\nNot shown\n {2}new: /s,
  );
  expect(before).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("no decision") });
});
