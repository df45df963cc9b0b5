import { existsSync, readFileSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { adoptHistory } from "../../../src/core/knowledge.ts";
import { POLICY_NAMES } from "../../../src/core/settings.ts";
import { decode, encode, rounded } from "../../../src/daemon/journal/records.ts";
import { replayJournal } from "../../../src/daemon/journal/replay.ts";
import { lastEntries, recordsAround } from "../../../src/daemon/journal/search.ts";
import { readParts, recordsIn } from "../../../src/daemon/journal/segments.ts";
import { reload } from "../../../src/daemon/reload.ts";
import { scratch } from "../../support/files.js";
import { RELEASE, recording, START, settingsOf, target } from "./support.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, writeFile: vi.fn(real.writeFile) };
});

const replayOf = ({ directory }) => replayJournal(directory, RELEASE);
const exact = (decisions) => ({ decisions, different: 0, differences: [], gaps: [] });
const everything = ({ directory }) => lastEntries(directory, { all: true, last: 1e5 });

function history(minutes) {
  const times = Float64Array.from({ length: minutes }, (_, i) => START - 60 * (minutes - i));
  return { times, rates: times.map((time) => 20 + 15 * Math.sin(time / 600)), step: 60 };
}

test("every policy replays exactly from a snapshot taken in mid-rehearsal, with all before it gone", async () => {
  const targets = [
    ...POLICY_NAMES.map((policy) => target(policy, { policy, routing: "random", fuzzy: { calmPeriod: "never" } })),
    { name: "member", replicas: { max: 4 }, group: { leader: "fuzzy" } },
  ];
  const run = recording(scratch(), { targets, served: true, limits: { age: 8 * 20 } });
  adoptHistory(run.knowledge, "predictive", history(400));
  await run.runAndFlush(4);
  expect(run.knowledge.targets.get("predictive").recent.policies.predictive.warmStart.ticks).toBeGreaterThan(0);
  await run.runAndFlush(1);
  run.limits.age = 86400;
  await run.runAndFlush(11);
  expect(run.files()).toHaveLength(2);
  rmSync(run.files()[0]);
  expect(await replayOf(run)).toEqual(exact(12 * targets.length));
});

test("a record keeps six digits of a decision, and numbers that JSON lacks", () => {
  const record = { time: 0, never: Infinity, list: rounded([1 / 3, -2e-7 / 3, 1234567.8, 12345678, -Infinity, null]) };
  expect(decode(encode(record))).toEqual({
    time: 0,
    never: Infinity,
    list: [0.333333, -6.66667e-8, 1234568, 12345678, -Infinity, null],
  });
});

test("a replay follows a reload, a calibration, and a target that is forgotten and comes back", async () => {
  const run = recording(scratch());
  run.run(10);
  run.settings = settingsOf([target("app", { replicas: { max: 9 } }), target("new")], { window: 10 });
  run.run(10);
  adoptHistory(run.knowledge, "app", history(100));
  run.journal.amend("app");
  run.run(10);
  run.knowledge.targets.delete("new");
  await run.runAndFlush(10);
  expect(await replayOf(run)).toEqual(exact(70));
});

test("a replay reports the decisions that came from something the journal was not told", async () => {
  const run = recording(scratch());
  run.run(10);
  adoptHistory(run.knowledge, "app", history(100));
  await run.runAndFlush(30);
  const { different, differences } = await replayOf(run);
  expect([different, differences.length]).toEqual([30, 20]);
  expect(differences[0]).toMatchObject({
    time: START + 55,
    recorded: { proposal: { provisional: false } },
    replayed: { proposal: { provisional: true } },
  });
});

test("the journal never passes its size, keeps the newest, and still replays", async () => {
  const run = recording(scratch(), { limits: { size: 20_000 } });
  const sizes = [];
  for (let batch = 0; batch < 20; batch++) {
    await run.runAndFlush(30);
    sizes.push(run.bytes());
  }
  expect(Math.max(...sizes)).toBeLessThanOrEqual(20_000);
  expect(sizes.at(-1)).toBeGreaterThan(12_000);
  const { entries } = await everything(run);
  expect(entries[0].time).toBeGreaterThan(START + 5);
  expect(entries.at(-1).time).toBe(run.time());
  expect(await replayOf(run)).toEqual(exact(entries.length));
});

test("a segment goes once its last write is older than the age", async () => {
  const run = recording(scratch(), { limits: { age: 8 * 50 } });
  await run.runAndFlush(30);
  const [old, ...young] = run.files();
  utimesSync(old, run.time() - 400, run.time() - 400);
  await run.runAndFlush(1);
  expect(run.files()).toEqual([...young, expect.any(String)]);
});

test("nothing is written between flushes, and nothing at all in a dry run", async () => {
  const [real, dry] = [recording(scratch()), recording(scratch(), { dryRun: true })];
  real.run(200);
  await dry.runAndFlush(200);
  expect([existsSync(real.directory), existsSync(dry.directory)]).toEqual([false, false]);
  expect((await dry.journal.latest("app", Infinity)).decision.time).toBe(dry.time());
});

test("a tail that is torn anywhere loses only its batch, and the next daemon goes on", async () => {
  const state = scratch();
  const run = recording(state);
  await run.runAndFlush(10);
  const [path] = run.files();
  const whole = statSync(path).size;
  await run.runAndFlush(10);
  await recording(state).runAndFlush(5);
  for (const size of [statSync(path).size - 1, whole + 100, whole + 24, whole + 1]) {
    truncateSync(path, size);
    const gaps = [`${path}: is cut off or damaged from byte ${whole} on`];
    expect(await replayOf(run)).toEqual({ ...exact(15), gaps });
  }
});

test("a flipped bit is named, and what follows it is still listed", async () => {
  const run = recording(scratch());
  await run.runAndFlush(10);
  const [path] = run.files();
  const first = statSync(path).size;
  await run.runAndFlush(7);
  const bytes = readFileSync(path);
  bytes[first - 50] ^= 1;
  writeFileSync(path, bytes);
  const { entries, gaps } = await everything(run);
  expect([entries.length, gaps]).toEqual([7, [`${path}: some records are damaged`]]);
});

test("a disk that fills in mid-write loses that batch alone, and leaves no torn tail", async () => {
  const run = recording(scratch());
  await run.runAndFlush(10);
  for (let failure = 0; failure < 2; failure++) {
    writeFile.mockImplementationOnce(async (file, [header]) => {
      await file.write(header);
      throw Object.assign(new Error("write failed"), { code: "ENOSPC" });
    });
    await run.runAndFlush(3);
    expect(run.faults).toEqual([expect.stringContaining("the disk is full; scaling goes on")]);
  }
  await run.runAndFlush(10);
  expect(run.faults).toEqual([]);
  expect(await replayOf(run)).toEqual(exact(20));
});

test("a batch that cannot fit is refused, and costs nothing that is written", async () => {
  const run = recording(scratch());
  await run.runAndFlush(10);
  run.limits.size = run.bytes() + 10;
  await run.runAndFlush(1);
  expect(run.faults).toEqual([expect.stringMatching(/cannot write the journal: `journal.size` is too small.*goes on/)]);
  run.limits.size = 2 ** 24;
  await run.runAndFlush(10);
  expect(run.faults).toEqual([]);
  expect(await replayOf(run)).toEqual(exact(20));
});

test("no address, notice or refused config reaches the journal", async () => {
  const metrics = { url: "http://app.invalid/metrics?token=hush-hush" };
  const run = recording(scratch(), { targets: [target("app", { metrics })] });
  run.settings = { ...run.settings, monitor: { url: "http://prometheus.invalid/hush-hush" } };
  run.run(1);
  reload({ journal: run.journal, faults: { current: () => [], set() {} } }, () => {
    throw new Error("line 3: password hush-hush");
  });
  await run.runAndFlush(2);
  const records = [];
  for await (const part of readParts(run.files()[0])) records.push(...recordsIn(part, ""));
  expect(records.map(({ kind }) => kind)).toEqual(expect.arrayContaining(["settings", "decision", "event"]));
  expect(JSON.stringify(records)).not.toContain("hush-hush");
});

test("a target's records around a time come from the files and from memory, each once", async () => {
  const run = recording(scratch(), { targets: [target("app"), target("app2")] });
  await run.runAndFlush(10);
  run.journal.note({ event: "pin", target: "app2", text: "another's" });
  run.journal.note({ event: "reload", text: "everyone's" });
  run.run(10);
  const question = { target: "app", time: START + 45, after: 16 };
  const seconds = ({ later }) => later.map(({ time }) => time - START);
  expect(seconds(await recordsAround(run.directory, question))).toEqual([50]);
  const [before, , after] = await Promise.all([
    run.journal.around(question),
    run.journal.flush(),
    run.journal.around(question),
  ]);
  expect(seconds(before)).toEqual([50, 55, 60]);
  expect(before.nodes).toMatchObject([{ name: "pi" }]);
  expect(before.events.map(({ text }) => text)).toEqual(["everyone's"]);
  expect(after).toEqual(before);
});
