import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DailyTotals, readDays } from "../../src/daemon/report/daily-totals.ts";
import { pageOf } from "../../src/daemon/report/page.ts";
import { periodOf, reportOf } from "../../src/daemon/report/report.ts";
import { limitLines, summaryOf, targetTable, targetText } from "../../src/daemon/report/words.ts";
import { scratch } from "../support/files.js";

const INTERVAL = 5;
const NOON = Date.UTC(2026, 11, 25, 12) / 1000;
const ALWAYS = { from: "1970-01-01", to: "9999-12-31" };
const log = { warn() {} };

/** A function whose calls are counted whether or not a daemon looks. */
function site({ dryRun = false, start = NOON } = {}) {
  const directory = scratch();
  const counters = { source: "gateway", ended: 0, refused: 0, failed: 0, slow: 0 };
  let totals = null;
  const self = {
    directory,
    counters,
    time: start,
    async start() {
      totals = new DailyTotals(dryRun ? null : directory, INTERVAL, log);
      await totals.load(self.time);
    },
    save: (isStopping = false) => totals.save({ isStopping }),
    crash() {
      totals = null;
    },
    /** The figures are for each round. */
    run(
      seconds,
      {
        calls = 100,
        slow = 0,
        failed = 0,
        replicas = 2,
        decided = replicas,
        guards = [],
        isCounted = true,
        monitor = "exact",
      } = {},
    ) {
      for (let passed = 0; passed < seconds; passed += INTERVAL) {
        self.time += INTERVAL;
        Object.assign(counters, {
          ended: counters.ended + calls,
          slow: counters.slow + slow,
          failed: counters.failed + failed,
        });
        const traffic = {
          throughput: calls / INTERVAL,
          lateShare: (slow + failed) / calls || null,
          failedShare: failed / calls || 0,
        };
        const app = {
          settings: { slo: { latency: 1, attainment: 0.99 }, replicas: { min: 1, max: 8 } },
          replicas,
          ready: replicas,
          reason: `<b>${slow} slow`,
          decision: {
            replicas: decided,
            traffic: monitor === "away" ? null : traffic,
            guards,
            proposal: { kind: "predictive" },
          },
        };
        const shown = { ...counters, ...(monitor === "estimating" && { slow: null }) };
        const observed = { rate: calls / INTERVAL, counters: isCounted ? shown : undefined };
        const seen = new Map([["app", monitor === "away" ? {} : observed]]);
        totals?.noteRound({ time: self.time, targets: { app } }, seen);
      }
    },
    report: async () => reportOf(ALWAYS, await totals.read(ALWAYS), dryRun),
  };
  return self;
}

test("no call is lost or counted twice, however the daemon stops and starts", async () => {
  const event = fc.record({
    calls: fc.nat(500),
    slow: fc.nat(5),
    seconds: fc.constantFrom(5, 60, 150),
    next: fc.constantFrom("save", "restart", "power cut"),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(event, { minLength: 1, maxLength: 4 }), async (events) => {
      const app = site({ start: NOON + 43_000 });
      await app.start();
      app.run(INTERVAL);
      await app.save();
      for (const { calls, slow, seconds, next } of events) {
        const load = { calls: calls + slow + 1, slow, failed: 1 };
        app.run(seconds, load);
        if (next !== "power cut") await app.save(next === "restart");
        if (next === "save") continue;
        app.crash();
        app.run(30, load);
        await app.start();
      }
      app.run(INTERVAL);
      const { requests, slow, failed, hours } = (await app.report()).targets.app;
      expect({ ended: requests, slow, failed }).toEqual({ ...app.counters, source: undefined, refused: undefined });
      expect(3600 * hours).toBeCloseTo(app.time - NOON - 43_000);
    }),
    { numRuns: 15 },
  );
});

test("an estimate of the slow calls covers a restart, which is named as what limited it", async () => {
  const app = site();
  const load = { slow: 3, monitor: "estimating" };
  await app.start();
  app.run(100, load);
  await app.save(true);
  app.crash();
  app.run(600, load);
  await app.start();
  app.run(100, load);
  const target = (await app.report()).targets.app;
  expect(target).toMatchObject({ requests: 16_000, slow: 480, held: false, uncountedHours: 0 });
  expect(target.limits).toMatchObject([{ code: "no-data", seconds: 605, late: 363 }]);
});

test("the calls of a monitor's short outage are counted afterwards, and a long one is named", async () => {
  const app = site();
  await app.start();
  app.run(60);
  app.run(120, { failed: 50, monitor: "away" });
  app.run(60);
  expect((await app.report()).targets.app).toMatchObject({ requests: 4800, failed: 1200, uncountedHours: 0 });
  app.run(3600, { monitor: "away" });
  app.run(60);
  expect(targetText((await app.report()).targets.app, false)).toMatch(/The requests of (60 min|1 h) are unknown/);
});

test("a file that cannot be read stops neither the daemon nor the report", async () => {
  const app = site();
  mkdirSync(join(app.directory, "totals", "2026-12-25.json.gz"), { recursive: true });
  await app.start();
  app.run(60, { replicas: 0 });
  const report = await app.report();
  expect(report.gaps).toEqual(["the totals of 2026-12-25 are unreadable, and left out"]);
  expect(summaryOf(report)[1]).toBe("The targets used 0 replica-hours.");
});

test("a long absence is left out, and counters that were reset give way to the rate", async () => {
  const app = site();
  await app.start();
  app.run(60);
  await app.save(true);
  app.crash();
  app.run(3600);
  await app.start();
  app.run(60);
  app.counters.ended = 0;
  app.run(60);
  expect((await app.report()).targets.app).toMatchObject({ requests: 3600, hours: 180 / 3600 });
});

test("a report has the attainment, the saving, the worst spells and the limits", async () => {
  const app = site();
  await app.start();
  app.run(1200);
  app.run(30, { slow: 10 });
  await app.save();
  app.run(30);
  app.run(30, { slow: 20, failed: 5, replicas: 8, guards: [{ code: "cluster-full" }] });
  app.run(1200);
  app.run(10, { failed: 50 });
  app.run(1100);
  const report = await app.report();
  const target = report.targets.app;
  expect(target).toMatchObject({
    requests: 72_000,
    slow: 180,
    failed: 130,
    held: true,
    peakReplicas: 8,
    replicaHoursAtPeak: 8,
  });
  expect(target.spells).toMatchObject([
    { from: NOON + 1200, to: NOON + 1290, at: NOON + 1265, requests: 1800, late: 210, reason: "<b>20 slow" },
    { late: 100, failed: 100 },
  ]);
  expect(targetTable(report)[1]).toEqual(["app", "99.56 %", "74 %", "2.05", "8", "72000", "180", "0", "130"]);
  expect(targetText(target, false)).toBe(
    "It held its objective of 99 % within 1 s: 310 of 72000 requests were late (180 slow, 130 failed). In the 1 h that are covered, it used 2.05 replica-hours, 74 % less than the 8 of running its peak of 8 throughout.",
  );
  expect(limitLines(target)).toEqual([
    "the cluster was full for 30 s, with 150 late",
    "nothing limited it when the other 160 were late",
  ]);
  const page = pageOf(report, "./");
  expect(page).toContain(`<a href="./#target=app&#38;at=${NOON + 1265}">`);
  expect(page).not.toContain("<b>");
});

test("without counters the rates are added up, and marked as an estimate", async () => {
  const app = site();
  await app.start();
  app.run(60, { slow: 2, isCounted: false });
  const report = await app.report();
  expect(report.targets.app).toMatchObject({ requests: 1200, slow: 24, held: false, isEstimated: true });
  expect(summaryOf(report)[0]).toBe("0 of 1 objective held; app missed.");
});

test("a dry run writes nothing, and tells what it would have used", async () => {
  const app = site({ dryRun: true });
  await app.start();
  app.run(1800, { replicas: 6, decided: 1 });
  app.run(1800, { replicas: 6, decided: 3 });
  await app.save(true);
  expect(readdirSync(app.directory)).toEqual([]);
  expect(summaryOf(await app.report())[1]).toMatch(
    /would have used 2 replica-hours, where 6 ran, and 33 % less than the 3 /,
  );
});

test("an idle day is seldom written, and a failed write loses nothing", async () => {
  const app = site();
  await app.start();
  app.run(900, { calls: 0 });
  await app.save();
  expect(readdirSync(app.directory)).toEqual([]);
  app.run(60);
  const obstacle = join(app.directory, "totals", "2026-12-25.json.gz.tmp");
  mkdirSync(obstacle, { recursive: true });
  await expect(app.save()).rejects.toThrow(/cannot save the daily totals/);
  rmSync(obstacle, { recursive: true });
  await app.save();
  writeFileSync(join(app.directory, "totals", "2026-12-24.json.gz"), "torn");
  expect(reportOf(ALWAYS, await readDays(app.directory, ALWAYS), false)).toMatchObject({
    targets: { app: { requests: 1200, hours: 960 / 3600 } },
    gaps: ["the totals of 2026-12-24 are damaged, and left out"],
  });
});

test("totals that were stored in version 1 are read", async () => {
  const { targets } = reportOf(ALWAYS, await readDays("test/fixtures/totals-v1", ALWAYS), false);
  expect(targets.app).toMatchObject({ requests: 100, slow: 7, failed: 3, peakReplicas: 2, spells: [{ late: 10 }] });
});

test.for([
  [{}, "2026-12-19", "2026-12-25"],
  [{ days: "1" }, "2026-12-25", "2026-12-25"],
  [{ from: "2026-11-01" }, "2026-11-01", "2026-12-25"],
  [{ from: "2026-11-01", days: "30" }, "2026-11-01", "2026-11-30"],
  [{ to: "2026-11-30" }, "2026-11-24", "2026-11-30"],
])("the period of %o", ([query, from, to]) => {
  expect(periodOf(query, NOON)).toEqual({ from, to });
});

test.for([
  [{ from: "2026-02-30" }, "--from: expected a date"],
  [{ to: "25.12.2026" }, "--to: expected a date"],
  [{ days: "7d" }, "--days: expected a whole number"],
  [{ from: "2026-12-26" }, "lies after"],
  [{ from: "2026-12-01", to: "2026-12-02", days: "3" }, "give two of"],
])("%o is refused", ([query, message]) => {
  expect(() => periodOf(query, NOON, "--")).toThrow(message);
});
