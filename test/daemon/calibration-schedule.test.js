import { expect, onTestFinished, test, vi } from "vitest";
import { createKnowledge } from "../../src/core/knowledge.ts";
import { startCalibrating } from "../../src/daemon/calibrator.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { target } from "./support.js";

const HOUR = 3600_000;

/** Starts ten minutes after midnight, by a clock that the test moves. */
async function calibrating(schedule, now = new Date(2026, 1, 20, 0, 10)) {
  vi.useFakeTimers({ now, toFake: ["Date", "setTimeout", "clearTimeout"] });
  const stop = new AbortController();
  const log = { info() {}, warn: vi.fn() };
  const calibrate = vi.fn(async () => null);
  const context = {
    config: { interval: 5, calibration: { history: 86400, minimum: 0, schedule } },
    targets: new Map([["app", target("app")]]),
    monitor: { calibrate },
    log,
    faults: new Faults(log, () => 0),
    stopping: stop.signal,
  };
  const { firstPass, stopped } = startCalibrating(context, createKnowledge());
  function end() {
    stop.abort();
    return stopped;
  }
  onTestFinished(() => end().finally(() => vi.useRealTimers()));
  await firstPass;
  return { calibrate, log, end };
}

test("it calibrates at each scheduled time, and leaves no timer when it stops", async () => {
  const { calibrate, end } = await calibrating("0 * * * *");
  await vi.advanceTimersByTimeAsync(2 * HOUR);
  expect(calibrate).toHaveBeenCalledTimes(3);
  await end();
  expect(vi.getTimerCount()).toBe(0);
});

test("the times that the clock jumps over are made up for, once", async () => {
  const { calibrate } = await calibrating("0 * * * *");
  vi.setSystemTime(Date.now() + 240.5 * HOUR);
  await vi.advanceTimersByTimeAsync(HOUR / 4);
  expect(calibrate).toHaveBeenCalledTimes(2);
});

test("after a jump from 1970 it looks up the next time only, and goes on when the clock is set back", async () => {
  const { calibrate } = await calibrating("17 3 * * *", new Date(1970, 0, 2));
  // The library formats a few dates for each time that it looks up.
  const formats = vi.spyOn(Intl.DateTimeFormat.prototype, "formatToParts");
  onTestFinished(() => formats.mockRestore());
  vi.setSystemTime(new Date(2026, 1, 20, 0, 10));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(calibrate).toHaveBeenCalledTimes(2);
  expect(formats.mock.calls.length).toBeGreaterThan(0);
  expect(formats.mock.calls.length).toBeLessThan(100);

  vi.setSystemTime(new Date(2020, 1, 20, 3, 10));
  await vi.advanceTimersByTimeAsync(HOUR / 6);
  expect(calibrate).toHaveBeenCalledTimes(3);
});

test("a schedule that never comes due is a warning, and the first calibration is made", async () => {
  const { calibrate, log } = await calibrating("0 0 31W 2 *");
  expect(calibrate).toHaveBeenCalledOnce();
  expect(log.warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("`calibration.schedule` never comes due"));
});
