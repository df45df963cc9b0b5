import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { RateHistory, RateTally } from "../../../src/adapters/monitors/scrape/rate-history.ts";
import { calibrate } from "../../../src/core/calibration.ts";
import { seededRandom } from "../../../src/util/random.ts";
import { scratch } from "../../support/files.js";
import { DAY, MIDNIGHT, manualClock, near, never } from "./support.js";

const disk = vi.hoisted(() => ({ appends: 0, isFull: false }));

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  const appendFile = async (path, text) => {
    disk.appends++;
    await real.appendFile(path, disk.isFull ? text.slice(0, 10) : text);
    if (disk.isFull) throw Object.assign(new Error("full"), { code: "ENOSPC" });
  };
  return { ...real, appendFile };
});

const TODAY = "2026-01-05.v1.jsonl";
const line = (start, rates) => `${JSON.stringify({ start, step: 20, rates })}\n`;

function setUp(files = {}) {
  Object.assign(disk, { appends: 0, isFull: false });
  const directory = scratch(files);
  const clock = manualClock(MIDNIGHT + 3600);
  const history = new RateHistory(directory, 20, clock);
  return {
    directory,
    clock,
    history,
    record(rates) {
      for (const rate of rates) {
        clock.advance(20);
        history.record(rate);
      }
    },
    /** As another process finds it. */
    saved: (seconds = 90 * DAY) => new RateHistory(directory, 20, clock).calibrate(seconds, never),
    contents: () =>
      Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "utf8")])),
  };
}

test("a tally gives the statistics of the rates that went into it", () => {
  const rates = fc.array(fc.nat(40).map((quarters) => quarters / 4));
  fc.assert(
    fc.property(rates, (all) => {
      const tally = new RateTally();
      for (const rate of all) tally.add(rate, 20);
      expect(tally.calibration()).toEqual(all.length === 0 ? null : near(calibrate(all, 20)));
    }),
  );
});

test("rates from a longer window weigh more", () => {
  const tally = new RateTally();
  for (const rate of [1, 1, 1]) tally.add(rate, 10);
  tally.add(5, 90);
  expect(tally.calibration()).toMatchObject({ samples: 4, step: 30, median: 5 });
});

test("the files hold the rates with their times, and a gap or a new day starts a new line", async () => {
  const { history, clock, record, contents } = setUp();
  record([1, 2.123456]);
  clock.advance(100);
  record([3]);
  clock.jump(MIDNIGHT + DAY - 20 - clock.wall());
  record([4, 5]);
  await history.save();
  expect(contents()).toEqual({
    [TODAY]: line(MIDNIGHT + 3600, [1, 2.123]) + line(MIDNIGHT + 3740, [3]) + line(MIDNIGHT + DAY - 20, [4]),
    "2026-01-06.v1.jsonl": line(MIDNIGHT + DAY, [5]),
  });
});

test("95 days take a write an hour and under 3 MB, and calibrate like the last 90 days' rates", async () => {
  const { history, record, saved, directory } = setUp();
  const random = seededRandom(1);
  const rates = Array.from({ length: (95 * DAY) / 20 }, (_, i) => (1.1 + Math.sin(i / 687)) * 20 * (0.5 + random()));
  for (let first = 0; first < rates.length; first += 180) {
    record(rates.slice(first, first + 180));
    // Takes its turn after any save under way.
    await history.calibrate(-DAY, never);
  }
  await history.save();
  expect(await saved()).toEqual(near(calibrate(rates.slice((5 * DAY) / 20), 20), 0.001));
  expect(disk.appends).toBeGreaterThan(95 * 23);
  expect(disk.appends).toBeLessThanOrEqual(95 * 25 + 1);
  const sizes = readdirSync(directory).map((name) => statSync(join(directory, name)).size);
  expect(sizes).toHaveLength(91);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThan(3e6);
}, 120_000);

test("unsaved rates count, older ones than asked for do not, and calibrating writes nothing", async () => {
  const files = { [TODAY]: `${line(MIDNIGHT, [99])}garbage\n${line(MIDNIGHT + 3000, [1])}{"sta` };
  const { history, record, contents } = setUp(files);
  record([2, 3]);
  expect(await history.calibrate(1000, never)).toMatchObject({ samples: 3, median: 2, max: 3 });
  expect(history.notices).toEqual([expect.stringContaining(`${TODAY} is damaged`)]);
  expect(contents()).toEqual(files);
});

test("a write cut at any byte costs only its own line", async () => {
  const whole = line(MIDNIGHT, [1, 2]);
  const cut = line(MIDNIGHT + 40, [3.5, 1e-7]);
  for (const tail of [...Array.from(cut, (_, length) => cut.slice(0, length)), "\0\0\0", '{"st\0\0']) {
    const { history, record, contents } = setUp({ [TODAY]: whole + tail });
    record([7]);
    await history.save();
    expect(contents()).toEqual({ [TODAY]: whole + line(MIDNIGHT + 3600, [7]) });
  }
});

test.for([
  ["a line of noise", "\x01\x02noise\n"],
  ["a rate that is no number", line(MIDNIGHT, ["x"])],
  ["someone's note at its end", "my notes"],
])("a file with %s is set aside whole, and its good lines stay in use", async ([, damage]) => {
  const damaged = line(MIDNIGHT, [1, 2]) + damage;
  const { history, record, contents, saved } = setUp({ [TODAY]: damaged });
  record([3]);
  await history.save();
  const [aside, content] = Object.entries(contents()).find(([name]) => name !== TODAY);
  expect(content).toBe(damaged);
  expect(history.notices).toEqual([expect.stringContaining(aside)]);
  expect(await saved()).toMatchObject({ samples: 3, median: 2 });
});

test("a full disk is reported, and what waited is saved once there is room", async () => {
  const { history, record, saved, contents } = setUp();
  disk.isFull = true;
  record(Array(400).fill(5));
  await expect(history.save()).rejects.toThrow(/cannot save the load history.*the disk is full/);
  expect(history.notices).toEqual([expect.stringContaining("the disk is full")]);
  disk.isFull = false;
  record([6]);
  await history.save();
  expect(history.notices).toEqual([]);
  expect(await saved()).toMatchObject({ samples: 401, max: 6 });
  expect(Object.keys(contents())).toEqual([TODAY]);
});

test("while nothing can be saved, only the last two days wait in memory", async () => {
  const { history, record, directory } = setUp();
  rmSync(directory, { recursive: true });
  writeFileSync(directory, "");
  record([...Array(DAY / 20).fill(9), ...Array((2 * DAY) / 20).fill(1)]);
  await expect(history.save()).rejects.toThrow(/cannot save/);
  rmSync(directory);
  mkdirSync(directory);
  expect(await history.calibrate(90 * DAY, never)).toMatchObject({ samples: (2 * DAY) / 20, max: 1 });
});

test.for([
  ["two weeks behind", -14 * DAY],
  ["back in 1970", -MIDNIGHT - 3700],
  ["ten years ahead", 3650 * DAY],
])("a clock that is %s for a while loses nothing", async ([, jump]) => {
  const { history, record, saved, clock } = setUp();
  record([1, 2, 3]);
  await history.save();
  clock.jump(jump);
  record([2]);
  await history.save();
  if (jump < 0) expect(await saved()).toMatchObject({ samples: 4 });
  clock.jump(-jump);
  expect(await saved()).toMatchObject({ median: 2, max: 3 });
});

test("the files of a later version are neither read nor touched", async () => {
  const { history, record, saved, contents } = setUp({ "2026-01-05.v2.jsonl": "later" });
  record([1]);
  await history.save();
  expect(await saved()).toMatchObject({ samples: 1 });
  expect(contents()["2026-01-05.v2.jsonl"]).toBe("later");
});

test("a calibration over more than 90 days keeps that many", async () => {
  const { history, record, clock, contents } = setUp();
  await history.calibrate(100 * DAY, never);
  for (let day = 0; day < 105; day++) {
    clock.jump(DAY);
    record([1]);
  }
  await history.save();
  expect(Object.keys(contents())).toHaveLength(101);
});

const listed = ({ times, rates, step }) => ({
  step,
  rows: Array.from(times, (time, i) => [time - MIDNIGHT, rates[i]]),
});

test("a long range gives each minute's mean, saved or not, with idle as 0 and gaps left out", async () => {
  const { history, record } = setUp({ [TODAY]: line(MIDNIGHT + 600, [0, 0, 0, 6]) + line(MIDNIGHT, [1, 1, 100]) });
  record([2, 3, 4]);
  const trace = await history.trace({ from: MIDNIGHT - 14 * DAY, to: MIDNIGHT + DAY }, never);
  expect(listed(trace)).toEqual({
    step: 60,
    rows: [
      [0, 34],
      [600, 0],
      [660, 6],
      [3600, 3],
    ],
  });
});

test("a short range gives the rates as they were measured, and only the whole steps inside it", async () => {
  const { history } = setUp({ [TODAY]: line(MIDNIGHT, [1, 2, 3, 4]) });
  const trace = await history.trace({ from: MIDNIGHT + 1, to: MIDNIGHT + 79 }, never);
  expect(listed(trace)).toEqual({
    step: 20,
    rows: [
      [20, 2],
      [40, 3],
    ],
  });
  expect(await history.trace({ from: 0, to: MIDNIGHT }, never)).toBeNull();
});

test("rates from another window are shared among the steps that they cover", async () => {
  const { history } = setUp({ [TODAY]: `${JSON.stringify({ start: MIDNIGHT, step: 90, rates: [2, 4] })}\n` });
  const trace = await history.trace({ from: 0, to: MIDNIGHT + DAY }, never);
  expect(listed(trace).rows).toEqual([
    [0, 2],
    [60, 3],
    [120, 4],
  ]);
});

test("a day file of the last release opens whole", async () => {
  const start = 1798556044;
  const history = new RateHistory("test/fixtures/released/state/history/app", 2, manualClock(start + 60));
  const { rates } = await history.trace({ from: start, to: start + 4 }, never);
  expect([...rates]).toEqual([expect.closeTo(39.98, 10), expect.closeTo(40.7, 10)]);
  expect(await history.calibrate(DAY, never)).toMatchObject({ samples: 2, step: 2, max: 40.7 });
  expect(history.notices).toEqual([]);
});
